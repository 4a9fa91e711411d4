"""`slicefleet up` and `slicefleet down`."""

from typing import Annotated

import typer

from pulumi_slicefleet.errors import UsageError
from slicefleet import api
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.commands.deploy.asking import passphrase_prompt
from slicefleet.commands.deploy.session import Session, refusals_reported
from slicefleet.commands.options import JsonOption, PreviewOption, SandboxOption, StackArgument
from slicefleet.commands.sandbox.options import FaultOption, LatencyOption
from slicefleet.commands.signals import StopOnSignals
from slicefleet.durations import seconds

YesOption = Annotated[
    bool, typer.Option("--yes", "-y", help="Do not preview and ask. This is not consent to a loss.")
]
AllowLossOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="WHAT", help="Pools, a group, fs:KEY, team:NAME or `cluster`: what may be lost."
    ),
]


def up(
    stack: StackArgument,
    yes: YesOption = False,
    preview: PreviewOption = False,
    allow_loss: AllowLossOption = None,
    recreate: Annotated[
        list[str] | None,
        typer.Option(metavar="POOL", help="Delete this slice and build it again. Repeatable."),
    ] = None,
    batch: Annotated[
        int | None, typer.Option(metavar="N", help="Take slices N at a time, not all at once.")
    ] = None,
    drain: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION", help="Stop no job: wait this long for slices to fall idle."
        ),
    ] = None,
    retry_for: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Keep trying for capacity this long: 90s, 30m, 2h."),
    ] = None,
    policy_pack: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="A Pulumi policy pack's folder. Repeatable."),
    ] = None,
    sandbox: SandboxOption = False,
    latency: LatencyOption = None,
    fault: FaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make the fleet match its stack file, after whatever became of the last run."""
    session = Session(must_ask=not (yes or preview), as_json=as_json)
    with refusals_reported():
        outcome = api.up(
            stack,
            preview=preview,
            allow_loss=allow_loss or (),
            recreate=recreate or (),
            batch=batch,
            retry_seconds=0.0 if retry_for is None else seconds("--retry-for", retry_for),
            drain_seconds=None if drain is None else seconds("--drain", drain),
            policy_packs=policy_pack or (),
            sandbox=_sandbox(sandbox, latency, fault),
            confirm=session.confirm,
            on_event=session.show,
            stop=StopOnSignals(),
            ask_passphrase=passphrase_prompt(),
        )
    session.report(outcome)


def down(
    stack: StackArgument,
    yes: YesOption = False,
    preview: PreviewOption = False,
    allow_loss: AllowLossOption = None,
    sandbox: SandboxOption = False,
    latency: LatencyOption = None,
    fault: FaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete the fleet: its slices, cluster and network."""
    session = Session(must_ask=not (yes or preview), as_json=as_json)
    with refusals_reported():
        outcome = api.down(
            stack,
            preview=preview,
            allow_loss=allow_loss or (),
            sandbox=_sandbox(sandbox, latency, fault),
            confirm=session.confirm,
            on_event=session.show,
            stop=StopOnSignals(),
            ask_passphrase=passphrase_prompt(),
        )
    session.report(outcome)


def _sandbox(sandbox: bool, latency: float | None, faults: list[str] | None) -> bool | Conditions:
    if not sandbox and (faults or latency is not None):
        raise UsageError("--latency and --fault are for a rehearsal.", "Add --sandbox.")
    return sandbox and Conditions.parse(latency, faults)
