"""The terminal's side of one `up` or `down`: it shows the events, asks, and reports."""

import contextlib
from collections.abc import Iterator

import typer

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.plain_data import grouped
from pulumi_slicefleet.wording import listed
from slicefleet.commands.deploy.asking import agrees, require_a_terminal
from slicefleet.commands.deploy.display import Display, done
from slicefleet.commands.terminal import print_json, say, warn
from slicefleet.deploy.outcome import Outcome
from slicefleet.events import ChecksPassed, Event
from slicefleet.stop import StoppedError


class Session:
    def __init__(self, *, must_ask: bool, as_json: bool) -> None:
        self.confirm = self._confirm if must_ask else None
        self._as_json = as_json
        self._display = Display(aside=as_json)
        self._stack = ""

    def show(self, event: Event) -> None:
        if isinstance(event, ChecksPassed) and self.confirm:
            # Only now, so that a script with no --yes hears of a refusal first.
            require_a_terminal()
            self._stack = event.stack
        self._display.show(event)

    def report(self, outcome: Outcome) -> None:
        if self._as_json:
            print_json(outcome.as_json())
        else:
            _describe(outcome)
        if not outcome.ok:
            raise typer.Exit(1)

    def _confirm(self, preview: Outcome) -> bool:
        warn(_summary(preview))
        return agrees(f"Go ahead on {self._stack}?")


def _describe(outcome: Outcome) -> None:
    for reason, failed in grouped(outcome.failed, lambda each: each.reason).items():
        say(f"failed: {listed([each.name for each in failed], len(failed))}: {reason}", color="red")
        say(f"  fix: {failed[0].fix}")
    if outcome.problem:
        warn(f"error: {outcome.problem}", color="red")
    if outcome.kept:
        say("Kept, for the next `up` to take back:")
    for each in outcome.kept:
        usd = each.usd_per_month
        cost = "billed by use" if usd is None else f"about ${usd:,.0f} a month" if usd else "free"
        say(f"  {each.kind} {each.name}: {cost}")
    ending = " This was a rehearsal." if outcome.is_sandbox else ""
    say(_summary(outcome) + ending, color="green" if outcome.ok else "red", bold=True)


def _summary(outcome: Outcome) -> str:
    parts = [
        f"{count:,} {f'to {op}' if outcome.is_preview else done(op)}"
        for op, count in outcome.changes.items()
        if op != "same"
    ] or ["no changes"]
    parts += [f"{len(outcome.failed):,} failed"] if outcome.failed else []
    parts += ["apart from what is kept"] if outcome.kept and outcome.ok and outcome.changes else []
    heading = "Failed" if not outcome.ok else "Preview" if outcome.is_preview else "Done"
    return f"{heading}: {', '.join(parts)}."


class _RefusedRunError(SlicefleetError):
    """Any refusal, with the fields that the JSON of `up` and `down` always has."""

    def __init__(self, cause: SlicefleetError) -> None:
        super().__init__(cause.message, cause.fix)
        self.exit_code = cause.exit_code
        self._cause = cause

    def details(self) -> dict[str, object]:
        return {"changes": {}, "failed": [], **self._cause.details()}


@contextlib.contextmanager
def refusals_reported() -> Iterator[None]:
    try:
        yield
    except SlicefleetError as error:
        raise _RefusedRunError(error) from None
    except KeyboardInterrupt:
        raise _RefusedRunError(StoppedError()) from None
