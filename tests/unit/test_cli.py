import pytest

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
