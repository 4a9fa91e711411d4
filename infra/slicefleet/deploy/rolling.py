"""Taking slices a few at a time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from pulumi_slicefleet.changes.losses import Loss, why_all_at_once
from pulumi_slicefleet.changes.orders import Stage
from pulumi_slicefleet.errors import UsageError
from pulumi_slicefleet.observe.model import LivePool
from pulumi_slicefleet.resources import WORKLOAD_POLICY
from pulumi_slicefleet.spec.fleet import FleetSpec
from slicefleet.engine.run import EngineRun


def require_rollable(spec: FleetSpec, lost: Sequence[Loss]) -> None:
    if why := why_all_at_once(spec, lost):
        raise UsageError(why, "Leave --batch out.")


def excuse_policies_in_use(run: EngineRun) -> None:
    """The old type's workload policy cannot go before the last batch, which tries again."""
    for urn, step in run.steps.items():
        if (step.op, step.type, step.state) == ("delete", WORKLOAD_POLICY, "failed"):
            run.errors.pop(urn, None)
            run.ok = not (run.errors or run.problems or run.is_interrupted)


@dataclass(frozen=True)
class Roll:
    """What is left of a change."""

    slices: Sequence[str]
    """Those that the stack asks for."""
    waiting: Sequence[str]
    """Those that have yet to be deleted or recreated."""
    size: int | None
    spares_jobs: bool

    def next_stage(self, live: Mapping[str, LivePool], busy: Collection[str]) -> tuple[Stage, bool]:
        """Also whether it gets anywhere, which it does not while jobs hold all that is left.

        Slices that are down come first and alone: else each rerun would lose more.
        """
        leaving = [name for name in self.waiting if name not in self.slices]
        missing = [name for name in self.slices if name not in live]
        # A new slice may need the machines of an old one.
        unbuilt = set(missing[::-1][: len(leaving)] if self.size else ())
        healthy = {name for name, pool in live.items() if pool.is_healthy}
        down = set(self.slices) - healthy - unbuilt
        free = [name for name in self.waiting if not (self.spares_jobs and name in busy)]
        if down:
            going = [name for name in free if name in down]
        else:
            free = [name for name in free if name not in unbuilt]
            going = sorted(free, key=lambda name: (name in busy, name not in leaving))[: self.size]
        stage = Stage(frozenset(going), frozenset(self.waiting) - set(going), frozenset(unbuilt))
        return stage, bool(down or going or not self.waiting)
