"""Adopted clusters and pools have none of our labels. This reads them as if they had."""

import json
from collections.abc import Mapping
from dataclasses import replace

from pulumi_slicefleet.observe.forwarding import ForwardingReader
from pulumi_slicefleet.observe.model import FleetReader, LiveCluster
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
        if live is None or live.fleet or site.cluster_id != self._adopted.cluster:
            return live
        # A pool that was built again has our labels, and is an ordinary slice from then on.
        claimed = {
            name: replace(live.pools[name], fleet=site.name, group=group, is_adopted=True)
            for name, group in self._adopted.pools(site).items()
            if name in live.pools and live.pools[name].fleet is None
        }
        return replace(live, fleet=site.name, pools={**live.pools, **claimed}, is_adopted=True)


def claiming(reader: FleetReader, adopted: AdoptedSpec | None) -> FleetReader:
    return ClaimingReader(reader, adopted) if adopted else reader


def record_in(config_values: Mapping[str, str]) -> AdoptedSpec | None:
    """A faulty record claims nothing. Saying what is wrong with it is for the checks."""
    try:
        return AdoptedSpec.model_validate(json.loads(config_values[f"{NAMESPACE}:adopted"]))
    except (KeyError, ValueError, RecursionError):
        return None
