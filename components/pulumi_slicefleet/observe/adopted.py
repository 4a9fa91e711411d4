"""Adopted clusters and pools have none of our labels. This reads them as if they had."""

import json
from collections.abc import Collection, Mapping
from dataclasses import replace

from pulumi_slicefleet.observe.forwarding import ForwardingReader
from pulumi_slicefleet.observe.model import FleetReader, LiveCluster, LivePool
from pulumi_slicefleet.spec.adopted import AdoptedSpec
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.stackfile.project import NAMESPACE


class ClaimingReader(ForwardingReader):
    """Another reader's answers, with what the record names as the fleet's own."""

    def __init__(self, reader: FleetReader, adopted: AdoptedSpec) -> None:
        super().__init__(reader)
        self._adopted = adopted

    def cluster(self, site: Site) -> LiveCluster | None:
        live = self._reader.cluster(site)
        return live and claimed(live, site, self._adopted)


def claimed(live: LiveCluster, site: Site, record: AdoptedSpec | None) -> LiveCluster:
    """The cluster at `site`, with what the record names marked as adopted and as the fleet's."""
    if record is None or live.fleet or site.cluster_id != record.cluster:
        return live
    groups = record.pools(site)
    pools = {
        name: replace(pool, fleet=site.name, group=groups[name], is_adopted=True)
        for name, pool in still_as_found(live, groups).items()
    }
    return replace(live, fleet=site.name, pools={**live.pools, **pools}, is_adopted=True)


def still_as_found(live: LiveCluster, recorded: Collection[str]) -> dict[str, LivePool]:
    """A pool that was built again has our labels, and is an ordinary slice from then on."""
    return {
        name: pool
        for name, pool in live.pools.items()
        if name in recorded and (pool.is_adopted or pool.fleet is None)
    }


def claiming(reader: FleetReader, adopted: AdoptedSpec | None) -> FleetReader:
    return ClaimingReader(reader, adopted) if adopted else reader


def record_in(config_values: Mapping[str, str]) -> AdoptedSpec | None:
    """A faulty record claims nothing. Saying what is wrong with it is for the checks."""
    try:
        return AdoptedSpec.model_validate(json.loads(config_values[f"{NAMESPACE}:adopted"]))
    except (KeyError, ValueError, RecursionError):
        return None
