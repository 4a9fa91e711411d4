"""Recreating slices a batch at a time."""

from collections.abc import Collection, Sequence

from pulumi_slicefleet.changes.losses import Loss
from pulumi_slicefleet.errors import UsageError
from pulumi_slicefleet.observe.model import LivePool
from pulumi_slicefleet.resources import WORKLOAD_POLICY
from pulumi_slicefleet.spec.fleet import FleetSpec
from slicefleet.engine.run import EngineRun


def require_rollable(spec: FleetSpec, lost: Sequence[Loss]) -> None:
    """Refuse an edit that would take something from under the slices of the later batches."""
    if any(loss.pool is None for loss in lost):
        raise UsageError(
            "This edit replaces the cluster, and every slice goes with it at once.",
            "Leave --batch out.",
        )
    made = spec.site.node_account_email
    in_use = {loss.pool.settings.service_account for loss in lost if loss.pool}
    if spec.cluster.node_service_account and made in in_use:
        raise UsageError(
            f"cluster.nodeServiceAccount: the first batch would delete {made}, "
            "as which the other slices still run.",
            "Leave --batch out.",
        )


def excuse_policies_in_use(run: EngineRun) -> None:
    """The old type's workload policy cannot go before the last batch, which tries again."""
    for urn, step in run.steps.items():
        if (step.op, step.type, step.state) == ("delete", WORKLOAD_POLICY, "failed"):
            run.errors.pop(urn, None)
            run.ok = not (run.errors or run.problems or run.is_interrupted)


def batches(
    slices: Collection[str],
    live: dict[str, LivePool],
    lost: Sequence[Loss],
    recreate: Collection[str],
    size: int,
) -> list[list[str]]:
    """The slices to let go, `size` at a time.

    If any is down already, those come first and alone: else each rerun would lose more.
    """
    changed = {loss.pool.name for loss in lost if loss.pool} | set(recreate)
    standing = [name for name in slices if name in live and live[name].is_healthy]
    rolling = [name for name in standing if name in changed]
    chunks = [rolling[start : start + size] for start in range(0, len(rolling), size)]
    down = [name for name in slices if name not in standing]
    return [down, *chunks] if down or not chunks else chunks
