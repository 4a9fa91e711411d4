from typing import Annotated

import typer

from slicefleet import api
from slicefleet.commands.notices import show_notice
from slicefleet.commands.options import JsonOption, SandboxOption, StackArgument
from slicefleet.commands.status.display import show
from slicefleet.commands.terminal import print_json


def status(
    stack: StackArgument,
    sandbox: SandboxOption = False,
    as_json: JsonOption = False,
    fail_on_drift: Annotated[
        bool, typer.Option("--fail-on-drift", help="Exit 1 if the fleet differs from the stack.")
    ] = False,
) -> None:
    """Show each slice's health and job, drift from the stack file, and what idle slices cost."""
    report = api.status(stack, sandbox=sandbox, on_event=show_notice)
    ok = not (fail_on_drift and report.drift)
    if as_json:
        print_json({"ok": ok, "sandbox": sandbox, **report.as_json()})
    else:
        show(report, up=f"slicefleet up {stack}{' --sandbox' * sandbox}")
    if not ok:
        raise typer.Exit(1)
