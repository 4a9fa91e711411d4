"""The base of a reader that changes some of another's answers."""

from collections.abc import Collection, Sequence

from pulumi_slicefleet.observe.model import FleetReader, LiveCluster, LiveJob, Readiness
from pulumi_slicefleet.spec.site import Site


class ForwardingReader:
    def __init__(self, reader: FleetReader) -> None:
        self._reader = reader

    def cluster(self, site: Site) -> LiveCluster | None:
        return self._reader.cluster(site)

    def jobs(self, site: Site) -> Sequence[LiveJob]:
        return self._reader.jobs(site)

    def readiness(self, site: Site) -> Readiness:
        return self._reader.readiness(site)

    def existing(self, site: Site, ids: Collection[str]) -> frozenset[str]:
        return self._reader.existing(site, ids)
