"""What jobs need, from GKE, Cloud Storage and Cloud Logging."""

import io
import socket
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence

from googleapiclient.http import MediaIoBaseUpload

from pulumi_slicefleet.clients.google import Google, GoogleError
from pulumi_slicefleet.clients.kubernetes import Kubernetes, connect
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec.job_layout import replicas, tpu_part, workers
from pulumi_slicefleet.spec.site import Site
from slicefleet.backends.google import pod_streams
from slicefleet.backends.job_services import Streams

_CHUNK_BYTES = 8 * 2**20
_ALREADY_STORED = 412
_LOG_READS_A_MINUTE = 40
"""Cloud Logging allows a project 60, and someone else may be reading too."""


class GoogleJobServices:
    """A `JobServices`. The clients are slow to import, so import this only where it is used."""

    pulls_images = True

    def __init__(self, site: Site, config_values: Mapping[str, str]) -> None:
        self._site = site
        self._config = config_values
        self._google = Google(config_values)
        self._kubernetes: Kubernetes | None = None
        self._reads: deque[float] = deque(maxlen=_LOG_READS_A_MINUTE)

    def kubernetes(self) -> Kubernetes:
        self._kubernetes = self._kubernetes or connect(self._site, self._config)
        return self._kubernetes

    def registry_token(self) -> str:
        return self._google.token()

    def store_code(self, bucket: str, name: str, archive: bytes) -> None:
        body = MediaIoBaseUpload(
            io.BytesIO(archive), "application/gzip", _CHUNK_BYTES, resumable=True
        )
        objects = self._google.service("storage", "v1").objects()
        request = objects.insert(bucket=bucket, name=name, media_body=body, ifGenerationMatch=0)
        try:
            self._google.call(request, f"upload the code to {bucket}")
        except GoogleError as error:
            if error.code != _ALREADY_STORED:
                raise

    def log_entries(self, query: str, *, newest_first: bool, page_size: int) -> Iterator[Json]:
        body = {
            "resourceNames": [f"projects/{self._site.project}"],
            "filter": query,
            "orderBy": f"timestamp {'desc' if newest_first else 'asc'}",
            "pageSize": page_size,
        }
        entries = self._google.service("logging", "v2").entries()
        # A page may be empty with more to come: the search then took too long for one call.
        for page in self._google.pages(entries, "read Cloud Logging", body=body):
            yield from page.get("entries", ())
            if page.get("nextPageToken"):
                self._keep_pace()

    def workers_that_run(self, jobset: Json) -> tuple[int, int]:
        return replicas(tpu_part(jobset)), workers(tpu_part(jobset))

    def run_in(self, pod: Json, container: str, command: Sequence[str], streams: Streams) -> int:
        return pod_streams.run_in(self.kubernetes(), pod, container, command, streams)

    def relay(self, pod: Json, port: int, connection: socket.socket) -> None:
        pod_streams.relay(self.kubernetes(), pod, port, connection)

    def _keep_pace(self) -> None:
        self._reads.append(time.monotonic())
        if len(self._reads) == self._reads.maxlen:
            time.sleep(max(0, self._reads[0] + 60 - self._reads[-1]))
