"""A worker's log from Cloud Logging, for when its pod has gone."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple

from pulumi_slicefleet.spec import job_labels
from slicefleet.jobs.build.manifest import Object
from slicefleet.jobs.read.cluster import JobCluster
from slicefleet.jobs.read.links import log_query, pods_named
from slicefleet.jobs.state import main_container

_PAGE_SIZE = 1000
_RETENTION = timedelta(days=30)
"""Of the default log bucket."""


class LogLine(NamedTuple):
    time: str
    text: str


class StoredLogs:
    """Of one job. With no JobSet left to date it, of every job that had the name."""

    def __init__(self, cluster: JobCluster, name: str, jobset: Object | None) -> None:
        self._cluster = cluster
        self._name = name
        if jobset:
            self._part = jobset["spec"]["replicatedJobs"][0]["name"]
            container = main_container(jobset)["name"]
            since = jobset["metadata"]["creationTimestamp"]
        else:
            self._part, container = job_labels.REPLICATED_JOB, job_labels.CONTAINER
            since = (datetime.now(UTC) - _RETENTION).strftime("%Y-%m-%dT%H:%M:%SZ")
        self._terms = (f'resource.labels.container_name="{container}"', f'timestamp>="{since}"')

    def of_worker(self, slice_index: int, worker: int, tail: int | None) -> Iterator[LogLine]:
        prefix = job_labels.pod_prefix(self._name, slice_index, worker, self._part)
        return self._lines(pods_named(prefix), tail)

    def of_pod(self, pod: str, tail: int | None) -> Iterator[LogLine]:
        return self._lines(f"resource.labels.pod_name={json.dumps(pod)}", tail)

    def first_failed_pod(self) -> str | None:
        """By the last line that our wrapper and xpk's print. Code 143 only obeyed a SIGTERM."""
        terms = (
            pods_named(f"{self._name}-{self._part}-[0-9]+-[0-9]+-"),
            'textPayload=~"^EXIT_CODE=[1-9]"',
            'textPayload!~"^EXIT_CODE=143"',
        )
        first = next(self._entries(terms, "asc", 1), None)
        return str(first["resource"]["labels"]["pod_name"]) if first else None

    def _lines(self, pods: str, tail: int | None) -> Iterator[LogLine]:
        if tail is None:
            return map(_line, self._entries([pods], "asc", _PAGE_SIZE))
        newest = islice(self._entries([pods], "desc", min(tail, _PAGE_SIZE)), tail)
        return map(_line, reversed(list(newest)))

    def _entries(self, terms: Sequence[str], order: str, page_size: int) -> Iterator[Object]:
        google, site = self._cluster.google, self._cluster.site
        body = {
            "resourceNames": [f"projects/{site.project}"],
            "filter": log_query(site, *self._terms, *terms),
            "orderBy": f"timestamp {order}",
            "pageSize": page_size,
        }
        # A page may be empty with more to come: the search then took too long for one call.
        for page in google.pages(
            google.service("logging", "v2").entries(), "read Cloud Logging", body=body
        ):
            yield from page.get("entries", ())


def _line(entry: Object) -> LogLine:
    """GKE stores a line that looks like JSON, or like glog's, as fields."""
    fields = entry.get("jsonPayload", {})
    text = entry.get("textPayload", fields.get("message"))
    if not isinstance(text, str):
        text = json.dumps(fields) if fields else ""
    return LogLine(entry.get("timestamp", ""), text.removesuffix("\n"))
