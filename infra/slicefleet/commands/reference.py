"""The manual's page on the command line, made from the commands' help. `make docs` writes it."""

import re
import sys

import typer
from typer.cli import get_docs_for_click

from slicefleet.commands.app import COMMANDS, build_app, commands_in
from slicefleet.commands.examples import examples_of

_HEAD = """\
# Command reference

This page has every command, with its arguments and options. `make docs` generates it from the
text that `--help` prints.

| Exit code | Meaning |
|---|---|
| 0 | The command did what was asked. |
| 1 | It was refused, or it failed. |
| 2 | The command line was wrong. |
| 3 | The change needs [consent](changing.md#guards-and-consent). |
| 124 | A wait ran out of time. |

A command that runs another program, such as `job exec`, may pass that program's exit code on.
"""


def reference() -> str:
    root = typer.main.get_command(build_app(COMMANDS))
    for name, command in commands_in(root):
        command.add_help_option = False
        # Left to itself, Typer cuts this off after a few words.
        command.short_help = re.split(r"(?<=\.)\s", command.help or "")[0]
        if lines := examples_of(name):
            command.epilog = "\n".join(["**Example**:", "", "```text", *lines, "```"])
    page = get_docs_for_click(obj=root, ctx=typer.Context(root), name="slicefleet", indent=1)
    # A synopsis is not a line that can be typed, which is what the manual keeps `console` for.
    page = page.replace("```console\n$ ", "```text\n")
    # A top-level command gets a top-level section, so that it shows in the table of contents.
    page = re.sub(r"(?m)^#(##+ `slicefleet )", r"\1", page)
    return f"{_HEAD}\n{page.strip()}\n"


if __name__ == "__main__":
    sys.stdout.write(reference())
