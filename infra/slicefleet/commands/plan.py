from typing import Annotated

import typer

from pulumi_slicefleet.errors import SlicefleetError, UsageError
from slicefleet import api
from slicefleet.commands.options import JsonOption, StackArgument
from slicefleet.commands.terminal import print_json, say
from slicefleet.stacks import load_stack


def render(
    stack: StackArgument,
    _as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Print every resource that the program declares, as JSON. Takes no credentials."""
    loaded = load_stack(stack)
    loaded.report.valid_spec()  # Refuse a bad stack before the slow imports.
    from pulumi_slicefleet.program.recording import record_config

    print_json(
        [
            {"type": resource.type, "name": resource.name, "inputs": resource.inputs}
            for resource in record_config(loaded.config)
        ]
    )


def plan(
    stack: StackArgument,
    source: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="REV_OR_FILE",
            help="The stack as it was: a git revision such as origin/main, or another file.",
        ),
    ],
    as_json: JsonOption = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")
    ] = False,
) -> None:
    """Say what an edit will do to a live fleet. Takes no credentials and no state.

    Exits 3 if applying it will need --allow-loss, and 1 if it can never apply.
    """
    if as_json and markdown:
        raise UsageError("--json and --markdown are two formats.", "Choose one.")
    from slicefleet.plan import formats

    try:
        result = api.plan(stack, source)
    except SlicefleetError as error:
        if markdown:
            say(formats.markdown_failure(stack, error))
        raise

    if as_json:
        print_json(formats.as_json(result))
    elif markdown:
        say(formats.markdown(result, source))
    else:
        for line, color in formats.text(result, source):
            say(line, color=color)
    if result.refusal:
        raise typer.Exit(result.refusal.exit_code)
