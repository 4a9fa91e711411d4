"""What the guards see to besides, on a stack that has adopted its cluster."""

from collections.abc import Collection

from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.changes.refusals import pool_names
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.observe.model import LiveCluster
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.site import Site


def require_the_record(spec: FleetSpec, applied: Applied | None, live: LiveCluster | None) -> None:
    """The engine would replace or delete, unguarded, what the state has and the record has lost."""
    if live and live.is_adopted and applied is None:
        raise _not_imported(spec.site)
    if applied is None or not applied.cluster_plan.is_adopted:
        return
    if live is None:
        if spec.cluster_plan.is_adopted:
            raise cluster_is_gone(applied.site)
        return
    pools = applied.cluster_plan.adopted_pools.keys() & live.pools.keys()
    dropped = {name for name in pools if live.pools[name].fleet is None}
    if dropped or live.fleet is None:
        raise _record_dropped(dropped, applied.site)


def cluster_is_gone(site: Site) -> SlicefleetError:
    return SlicefleetError(
        f"The adopted cluster {site.cluster_id} does not exist, and cannot be made as it was.",
        "Start a new stack with `slicefleet init`.",
    )


def _not_imported(site: Site) -> SlicefleetError:
    return SlicefleetError(
        f"Nothing was changed: the stack file has adopted {site.name}, and the state has not.",
        "Check that `pulumi whoami -v` is the right backend, then run `slicefleet adopt` again.",
    )


def _record_dropped(pools: Collection[str], site: Site) -> SlicefleetError:
    what = pool_names(pools) if pools else f"the cluster {site.name}"
    return SlicefleetError(
        f"Nothing was changed: this stack took over {what}, and `adopted` no longer says so.",
        "Put that back. To remove a slice, lower `count` or list it in `without`.",
    )
