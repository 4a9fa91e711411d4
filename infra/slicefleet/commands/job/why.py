"""A job's attempts and its goodput, for a person."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime

from pulumi_slicefleet.recovery.attempts import Attempt
from pulumi_slicefleet.wording import counted, listed
from slicefleet.commands.terminal import say
from slicefleet.durations import duration
from slicefleet.jobs.aim import Aim
from slicefleet.jobs.read.why import Explanation

_FAULTS = {
    "infrastructure": "the infrastructure's fault",
    "job": "the job's own fault",
    "queue": "the queue's doing",
    "unknown": "whose fault is not known",
}
_USES = {
    "lost_steps": "to steps that were done again",
    "starting": "to starting",
    "stopping": "to stopping",
    "recovering": "to recovering",
    "queued": "to waiting in the queue",
}


def show_explanation(name: str, found: Explanation) -> None:
    state = f"{found.job.state}" if found.job else "no longer listed"
    say(f"{name}: {state}, {counted(len(found.attempts), 'attempt')}.", bold=True)
    if found.job and found.job.reason:
        say(" ".join(found.job.reason.split()))
    for attempt in found.attempts:
        say("")
        heading, *rest = _attempt_lines(attempt, found.aim)
        say(heading, bold=True)
        for line in rest:
            say(f"  {line}")
    for line in ("", *goodput_lines(found)) if found.attempts else ():
        say(line)


def goodput_lines(found: Explanation) -> Iterator[str]:
    if found.goodput is None:
        yield "The goodput is not known, because the job has not shown two steps."
        return
    kept = f"{duration(found.time.training)} of {duration(found.time.total)}"
    yield f"Goodput {found.goodput:.0%}: {kept} went to steps that were kept."
    seconds = asdict(found.time)
    if rest := [
        f"{duration(seconds[key])} {use}" for key, use in _USES.items() if seconds[key] >= 1
    ]:
        yield f"The rest went: {listed(rest)}."
    if found.wasted_usd:
        yield f"The lost time cost ${found.wasted_usd:,.2f} at the stack's prices."


def _attempt_lines(attempt: Attempt, aim: Aim) -> Iterator[str]:
    cause, steps = attempt.reason, attempt.steps
    start = datetime.fromtimestamp(attempt.started, UTC).astimezone().strftime("%m-%d %H:%M:%S")
    lasted = f" for {duration(attempt.ended - attempt.started)}" if attempt.ended else ""
    shown = f", steps {steps.first:,} to {steps.last:,}" if steps else ""
    yield f"Attempt {attempt.number}, from {start}{lasted}{shown}"
    yield cause.meaning + (f": {_FAULTS[cause.blame]}." if cause.blame else ".")
    if attempt.culprit:
        place = "".join(
            f", {word} {each}"
            for word, each in (("on", attempt.node), ("in", attempt.pool))
            if each
        )
        code = "" if attempt.exit_code is None else f", with exit code {attempt.exit_code}"
        yield f"First: {attempt.culprit}{place}{code}."
    yield from (f"| {line}" for line in attempt.evidence)
    if advice := aim.advice_on(attempt):
        yield f"To do: {advice}"
