"""`slicefleet up` and `slicefleet down`."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from pulumi_slicefleet.changes.consent import Consent
from pulumi_slicefleet.errors import SlicefleetError, UsageError
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.commands.options import JsonOption, PreviewOption, SandboxOption, StackArgument
from slicefleet.commands.sandbox.options import FaultOption, LatencyOption
from slicefleet.durations import seconds
from slicefleet.stacks import Stack, load_stack

if TYPE_CHECKING:
    from slicefleet.deploy.target import Target

YesOption = Annotated[
    bool, typer.Option("--yes", "-y", help="Do not preview and ask. This is not consent to a loss.")
]
AllowLossOption = Annotated[
    list[str] | None,
    typer.Option(metavar="WHAT", help="Pools, a group or `cluster` that this run may lose."),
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
        int | None, typer.Option(metavar="N", help="Recreate slices N at a time, not all at once.")
    ] = None,
    retry_for: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Keep trying for capacity this long: 90s, 30m, 2h."),
    ] = None,
    sandbox: SandboxOption = False,
    latency: LatencyOption = None,
    fault: FaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make the fleet match its stack file, after whatever became of the last run."""
    from slicefleet.commands.deploy.display import Display
    from slicefleet.commands.deploy.session import carry_out
    from slicefleet.deploy.bring_up import BringUp, UpRequest

    with reported():
        if batch is not None and batch < 1:
            raise UsageError(f"--batch cannot be {batch}.", "Give a number of slices, from 1.")
        names = " ".join(recreate or ()).replace(",", " ").split()
        patience = 0.0 if retry_for is None else seconds("--retry-for", retry_for)
        request = UpRequest(Consent.parse(allow_loss or ()), names, batch, patience)
        conditions = _conditions(sandbox, latency, fault)
        loaded = load_stack(stack)
        loaded.report.valid_spec()
        target, display = _target(loaded, conditions), Display(aside=as_json)
        carry_out(BringUp(target, request, display), target, yes, preview, as_json)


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
    from slicefleet.commands.deploy.display import Display
    from slicefleet.commands.deploy.session import carry_out
    from slicefleet.deploy.take_down import TakeDown

    with reported():
        conditions = _conditions(sandbox, latency, fault)
        target, display = _target(load_stack(stack), conditions), Display(aside=as_json)
        work = TakeDown(target, Consent.parse(allow_loss or ()), display)
        carry_out(work, target, yes, preview, as_json)


def _conditions(
    sandbox: bool, latency: float | None, faults: list[str] | None
) -> Conditions | None:
    if not sandbox and (faults or latency is not None):
        raise UsageError("--latency and --fault are for a rehearsal.", "Add --sandbox.")
    return Conditions.parse(latency, faults) if sandbox else None


def _target(stack: Stack, conditions: Conditions | None) -> "Target":
    from slicefleet.deploy.target import real_target, sandbox_target

    return sandbox_target(stack, conditions) if conditions else real_target(stack)


class _StoppedError(SlicefleetError):
    """Any refusal, with the fields that the JSON of `up` and `down` always has."""

    def __init__(self, cause: SlicefleetError) -> None:
        super().__init__(cause.message, cause.fix)
        self.exit_code = cause.exit_code
        self._cause = cause

    def details(self) -> dict[str, object]:
        return {"changes": {}, "failed": [], **self._cause.details()}


@contextlib.contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except SlicefleetError as error:
        raise _StoppedError(error) from None
    except KeyboardInterrupt:
        stopped = SlicefleetError("Interrupted.", "Run the same command again to go on.")
        raise _StoppedError(stopped) from None
