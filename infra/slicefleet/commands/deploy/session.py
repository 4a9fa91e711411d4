"""Preview, ask, act, report: what `up` and `down` share."""

import sys
from typing import Protocol

import typer

from pulumi_slicefleet.errors import SlicefleetError, UsageError
from pulumi_slicefleet.plain_data import grouped
from pulumi_slicefleet.wording import listed
from slicefleet.commands.deploy.display import done
from slicefleet.commands.terminal import print_json, say, warn
from slicefleet.deploy.outcome import Outcome
from slicefleet.deploy.target import SandboxTarget, Target


class Work(Protocol):
    def preview(self) -> Outcome: ...

    def apply(self) -> Outcome: ...


def carry_out(work: Work, target: Target, yes: bool, preview: bool, as_json: bool) -> None:
    require_a_way_to_ask(yes, preview)
    outcome = work.apply() if yes and not preview else work.preview()
    is_preview = preview or not yes
    if outcome.ok and is_preview and not preview:
        warn(_summary(outcome, is_preview=True))
        ask(f"Go ahead on {target.stack.name}?")
        outcome, is_preview = work.apply(), False

    is_sandbox = isinstance(target, SandboxTarget)
    if as_json:
        print_json(outcome.as_json() | {"preview": is_preview, "sandbox": is_sandbox})
    else:
        _report(outcome, is_preview, is_sandbox)
    if not outcome.ok:
        raise typer.Exit(1)


def require_a_way_to_ask(yes: bool, preview: bool) -> None:
    if not (yes or preview or sys.stdin.isatty()):
        raise UsageError(
            "Nothing was changed: there is no terminal on which to ask.",
            "Add --yes to go ahead, or --preview to only look.",
        )


def ask(question: str) -> None:
    try:
        agreed = typer.confirm(question, err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise SlicefleetError("Nothing was changed.")


def _report(outcome: Outcome, is_preview: bool, is_sandbox: bool) -> None:
    for reason, failed in grouped(outcome.failed, lambda each: each.reason).items():
        say(f"failed: {listed([each.name for each in failed], len(failed))}: {reason}", color="red")
        say(f"  fix: {failed[0].fix}")
    if outcome.problem:
        warn(f"error: {outcome.problem}", color="red")
    ending = " This was a rehearsal." if is_sandbox else ""
    say(_summary(outcome, is_preview) + ending, color="green" if outcome.ok else "red", bold=True)


def _summary(outcome: Outcome, is_preview: bool) -> str:
    parts = [
        f"{count:,} {f'to {op}' if is_preview else done(op)}"
        for op, count in outcome.changes.items()
        if op != "same"
    ] or ["no changes"]
    parts += [f"{len(outcome.failed):,} failed"] if outcome.failed else []
    heading = "Failed" if not outcome.ok else "Preview" if is_preview else "Done"
    return f"{heading}: {', '.join(parts)}."
