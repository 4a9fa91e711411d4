"""Writing to the terminal. Text stays text: nothing here reads markup or escape codes in it."""

import json
import re
import sys

import typer

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with its control characters spelt out, so that it cannot drive the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: str = "", *, color: str | None = None, bold: bool = False) -> None:
    """A line of the report, on standard output."""
    typer.secho(printable(text), fg=color, bold=bold or None)


def warn(text: str = "", *, color: str | None = None) -> None:
    """A line beside the report, on standard error, where it is safe under `--json` too."""
    typer.secho(printable(text), fg=color, err=True)


def print_json(document: object) -> None:
    sys.stdout.write(json.dumps(document, indent=2, allow_nan=False) + "\n")
