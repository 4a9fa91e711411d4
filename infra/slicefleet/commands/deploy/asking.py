"""The questions that a command puts to the person at the terminal."""

import sys
from collections.abc import Callable

import typer

from pulumi_slicefleet.errors import UsageError


def require_a_terminal() -> None:
    if not sys.stdin.isatty():
        raise UsageError(
            "Nothing was changed: there is no terminal on which to ask.",
            "Add --yes to go ahead, or --preview to only look.",
        )


def agrees(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:
        return False


def passphrase_prompt() -> Callable[[], str] | None:
    """None where there is no terminal."""

    def ask() -> str:
        label = "The stack's passphrase"
        return str(typer.prompt(label, "", hide_input=True, show_default=False, err=True))

    return ask if sys.stdin.isatty() else None
