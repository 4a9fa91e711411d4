"""The fleet that a spec leaves behind, so that `plan` can ask the real guards about it."""

from dataclasses import replace

from pulumi_slicefleet.changes.losses import cluster_settings
from pulumi_slicefleet.observe.model import EmptyReader, LiveCluster, LivePool
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.pools import PoolSettings
from pulumi_slicefleet.spec.site import Site


class SimulatedFleetReader(EmptyReader):
    """Every slice of `spec` is up, and idle."""

    def __init__(self, spec: FleetSpec) -> None:
        self._cluster_id = spec.site.cluster_id
        adopted = spec.adopted.pools(spec.site) if spec.adopted else {}
        pools = {
            pool.name: LivePool(
                pool.name,
                "RUNNING",
                "",
                pool.shape.vms,
                _as_read(pool.settings, pool.name in adopted),
                spec.name,
                pool.group,
                is_adopted=pool.name in adopted,
            )
            for pool in spec.pools()
        }
        version = spec.cluster.version or ""
        self.live = LiveCluster("RUNNING", version, spec.name, cluster_settings(spec), pools)

        self._adopted = spec.adopted

    def cluster(self, site: Site) -> LiveCluster | None:
        if site.cluster_id != self._cluster_id:
            return None
        if self._adopted is None:
            return self.live
        # As Google would tell it: only the stack file says that what was adopted is ours.
        pools = dict(self.live.pools)
        for name in self._adopted.pools(site).keys() & pools.keys():
            pools[name] = replace(pools[name], fleet=None, group=None, is_adopted=False)
        return replace(self.live, fleet=None, pools=pools)


def _as_read(settings: PoolSettings, is_adopted: bool) -> PoolSettings:
    return replace(settings, workload_identity=None) if is_adopted else settings
