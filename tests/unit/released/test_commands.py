"""A command line that the release took is still taken."""

from typing import Annotated

import pytest
import typer

from slicefleet import cli
from tests.unit.released import commands
from tests.unit.released.pin import released

Yes = Annotated[bool, typer.Option("--yes", "-y")]
LongYes = Annotated[bool, typer.Option("--yes")]
Yield = Annotated[bool, typer.Option("--yield", "-y")]


def test_every_command_argument_and_flag_is_kept():
    today = commands.describe(cli.build_app(cli.COMMANDS))
    broken = commands.breaks(released("commands", lambda: today), today)
    assert not broken, "\n".join(broken)


def sample(function, name="up"):
    app = typer.Typer(callback=lambda: None)
    app.command(name)(function)
    return commands.describe(app)


def up(stack: str, yes: Yes = False, batch: int = 1): ...
def with_more(stack: str, yes: Yes = False, batch: int = 1, drain: str = ""): ...
def no_short_form(stack: str, yes: LongYes = False, batch: int = 1): ...
def short_form_moved(stack: str, yes: LongYes = False, batch: int = 1, y: Yield = False): ...
def other_default(stack: str, yes: Yes = False, batch: int = 2): ...
def no_value(stack: str, yes: Yes = False, batch: bool = True): ...
def more_needed(stack: str, name: str, yes: Yes = False, batch: int = 1): ...


@pytest.mark.parametrize(
    ("later", "said"),
    [
        (with_more, []),
        (no_short_form, ["--yes: spellings changed", "-y: it is gone"]),
        (short_form_moved, ["--yes: spellings changed", "-y: spellings changed"]),
        (other_default, ["--batch: default changed"]),
        (no_value, ["--batch: takes changed"]),
        (more_needed, ["argument 2: it is new and required"]),
    ],
)
def test_the_checker_allows_only_additions(later, said):
    assert commands.breaks(sample(up), sample(later)) == [f"slicefleet up {each}" for each in said]


def test_the_checker_misses_no_renamed_command():
    assert commands.breaks(sample(up), sample(up, "apply")) == ["slicefleet up: it is gone"]
