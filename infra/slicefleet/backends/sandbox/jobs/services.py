"""What jobs need of a backend, from this machine."""

import os
import socket
from collections.abc import Iterator, Sequence

from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec.fleet import FleetSpec
from slicefleet.backends.job_services import Streams
from slicefleet.backends.sandbox.jobs import access, stored_logs
from slicefleet.backends.sandbox.jobs.api import LocalKubernetes
from slicefleet.backends.sandbox.jobs.crew import Crew
from slicefleet.backends.sandbox.jobs.records import Records


class SandboxJobServices:
    """A `JobServices`. Kubernetes' client is slow to import, so import this where it is used."""

    pulls_images = False

    def __init__(self, records: Records, fleet: FleetSpec) -> None:
        self._records, self._fleet = records, fleet

    def kubernetes(self) -> LocalKubernetes:
        buckets = [each.name for each in self._fleet.buckets().values()]
        return LocalKubernetes(self._records, self._fleet.site.cluster_id, buckets)

    def registry_token(self) -> str:
        """No registry is asked."""
        return ""

    def store_code(self, bucket: str, name: str, archive: bytes) -> None:
        file = self._records.folders.buckets / bucket / name
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            partial = file.with_name(f".{file.name}.{os.getpid()}")
            partial.write_bytes(archive)
            partial.replace(file)

    def log_entries(self, query: str, *, newest_first: bool, page_size: int) -> Iterator[Json]:
        cluster = self._fleet.site.cluster_id
        return stored_logs.entries(self._records, cluster, query, newest_first=newest_first)

    def workers_that_run(self, jobset: Json) -> tuple[int, int]:
        crew = Crew.of(jobset)
        return crew.slices, crew.workers

    def run_in(self, pod: Json, container: str, command: Sequence[str], streams: Streams) -> int:
        return access.run_in(pod, command, streams)

    def relay(self, pod: Json, port: int, connection: socket.socket) -> None:
        access.relay(pod, self._records.folders.pod(pod["metadata"]["uid"]), port, connection)
