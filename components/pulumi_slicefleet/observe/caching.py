from collections.abc import Sequence

from pulumi_slicefleet.observe.forwarding import ForwardingReader
from pulumi_slicefleet.observe.model import FleetReader, LiveCluster, LiveJob
from pulumi_slicefleet.spec.site import Site


class CachingReader(ForwardingReader):
    """Asks about each cluster once: for the part of a run in which nothing changes."""

    def __init__(self, reader: FleetReader) -> None:
        super().__init__(reader)
        self._clusters: dict[str, LiveCluster | None] = {}
        self._jobs: dict[str, Sequence[LiveJob]] = {}

    def cluster(self, site: Site) -> LiveCluster | None:
        if site.cluster_id not in self._clusters:
            self._clusters[site.cluster_id] = self._reader.cluster(site)
        return self._clusters[site.cluster_id]

    def jobs(self, site: Site) -> Sequence[LiveJob]:
        if site.cluster_id not in self._jobs:
            self._jobs[site.cluster_id] = self._reader.jobs(site)
        return self._jobs[site.cluster_id]
