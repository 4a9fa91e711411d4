import shlex

import pytest
import typer
from typer.core import TyperGroup

from slicefleet.commands.app import COMMANDS, build_app, commands_in
from slicefleet.commands.examples import examples_of
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("args", "said"),
    [
        (["check"], "STACK"),
        (["up", "dev", "--batch", "many"], "--batch"),
        (["job", "list", "dev", "--all"], "--all"),
        (["chekc", "dev"], "chekc"),
    ],
)
def test_misuse_is_reported_in_json_too(slicefleet, args, said):
    outcome = slicefleet(*args, "--json")
    assert (outcome.code, outcome.json["ok"]) == (2, False)
    assert said in outcome.json["error"]["message"]
    assert slicefleet(*args).out == ""


def test_the_shell_completes_commands(slicefleet, monkeypatch):
    monkeypatch.setenv("_SLICEFLEET_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "slicefleet job su")
    monkeypatch.setenv("COMP_CWORD", "2")
    assert slicefleet().out.split() == ["submit"]


@pytest.mark.parametrize("command", ["up", "job submit"])
def test_the_shell_completes_the_projects_stacks(slicefleet, monkeypatch, command):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("_SLICEFLEET_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"slicefleet {command} pr")
    monkeypatch.setenv("COMP_CWORD", str(len(command.split()) + 1))
    assert slicefleet().out.split() == ["prod"]


@pytest.fixture(scope="module")
def commands():
    """Every command that does something, by name."""
    found = commands_in(typer.main.get_command(build_app(COMMANDS)))
    return {name: each for name, each in found if not isinstance(each, TyperGroup)}


def test_every_command_has_an_example(commands):
    assert {"check", "job submit", "sandbox reset"} <= commands.keys()
    assert [name for name in commands if not examples_of(name)] == [], "see commands/examples.py"


def test_every_example_parses_and_fits_a_terminal(commands):
    for name, command in commands.items():
        for line in examples_of(name):
            assert f"{line} ".startswith(f"slicefleet {name} ")
            command.make_context(name, shlex.split(line)[1 + len(name.split()) :])
            assert len(f" $ {line} ") <= 80


@pytest.mark.parametrize("name", ["", "up", "job logs"])
def test_help_shows_the_examples_and_no_value_after_a_switch(slicefleet, name):
    shown = slicefleet(*name.split(), "--help").out
    assert "Show this message" in shown
    assert "<bool>" not in shown
    assert ("Example:" in shown) == bool(name)
    assert all(line in shown for line in examples_of(name))
