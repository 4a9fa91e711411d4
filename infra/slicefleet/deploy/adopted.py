"""What `up` does besides, on a stack that has adopted its cluster."""

from collections.abc import Iterable, Mapping

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.observe.model import LivePool
from pulumi_slicefleet.resources import CLUSTER, POOL
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.wording import listed
from slicefleet.engine.run import EngineRun


def require_not_replaced(preview: EngineRun, cluster: str, pools: Iterable[str]) -> None:
    """Only ignored inputs keep the provider from replacing these, so it is asked first."""
    at_risk = {(CLUSTER, cluster), *((POOL, name) for name in pools)}
    lost = [
        step.name
        for step in preview.steps.values()
        if step.op in ("replace", "delete") and (step.type, step.name) in at_risk
    ]
    if lost:
        raise SlicefleetError(
            f"Nothing was changed: the provider would replace the adopted {listed(lost)}, "
            "though no edit asks for that.",
            "`pulumi preview --diff` shows on which input. Do not run plain `pulumi up`.",
        )
    if not preview.ok:
        raise SlicefleetError(
            "Nothing was changed: the preview that protects adopted slices failed: "
            f"{listed([*preview.errors.values(), *preview.problems], 3)}",
            "Put that right, and run the same command again.",
        )


def stale_record(spec: FleetSpec, live: Mapping[str, LivePool]) -> str | None:
    """After a run that succeeded: a reminder, if the record names what is no longer as found."""
    recorded = spec.cluster_plan.adopted_pools
    stale = [name for name in recorded if not (name in live and live[name].is_adopted)]
    if not (stale and live):
        return None
    return (
        f"Take {listed(stale)} out of `adopted.slices`: what was adopted there is gone, and "
        "`plan` goes by that list."
    )
