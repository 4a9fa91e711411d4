"""What `up` does besides, on a stack that has adopted its cluster."""

from collections.abc import Mapping

from pulumi_slicefleet.observe.model import LivePool
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.wording import listed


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
