"""A worker's log from Cloud Logging, for when its pod has gone."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple

from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec.job_layout import layout_of
from slicefleet.jobs.read.cluster import JobCluster
from slicefleet.jobs.read.links import log_query, pods_named

_PAGE_SIZE = 1000
_RETENTION = timedelta(days=30)
"""Of the default log bucket."""


class LogLine(NamedTuple):
    time: str
    text: str


class StoredLogs:
    """Of one job. With no JobSet left to date it, of every job that had the name."""

    def __init__(self, cluster: JobCluster, name: str, jobset: Json | None) -> None:
        self._cluster = cluster
        self._name = name
        if jobset:
            self._layout = layout_of(jobset)
            since = jobset["metadata"]["creationTimestamp"]
        else:
            self._layout = cluster.usual_layout
            since = (datetime.now(UTC) - _RETENTION).strftime("%Y-%m-%dT%H:%M:%SZ")
        container = self._layout.container
        self._terms = (f'resource.labels.container_name="{container}"', f'timestamp>="{since}"')

    def of_worker(self, slice_index: int, worker: int, tail: int | None) -> Iterator[LogLine]:
        pattern = self._layout.pod_pattern(self._name, slice_index, worker)
        return self._lines(pods_named(pattern), tail)

    def of_pod(self, pod: str, tail: int | None) -> Iterator[LogLine]:
        return self._lines(f"resource.labels.pod_name={json.dumps(pod)}", tail)

    def first_failed_pod(self) -> str | None:
        """By the last line that our wrapper and xpk's print. Code 143 only obeyed a SIGTERM."""
        terms = (
            pods_named(self._layout.pod_pattern(self._name, "[0-9]+", "[0-9]+")),
            'textPayload=~"^EXIT_CODE=[1-9]"',
            'textPayload!~"^EXIT_CODE=143"',
        )
        first = next(self._entries(terms, 1), None)
        return str(first["resource"]["labels"]["pod_name"]) if first else None

    def _lines(self, pods: str, tail: int | None) -> Iterator[LogLine]:
        if tail is None:
            return map(_line, self._entries([pods], _PAGE_SIZE))
        newest = islice(self._entries([pods], min(tail, _PAGE_SIZE), newest_first=True), tail)
        return map(_line, reversed(list(newest)))

    def _entries(
        self, terms: Sequence[str], page_size: int, *, newest_first: bool = False
    ) -> Iterator[Json]:
        cluster = self._cluster
        query = log_query(cluster.site, cluster.destination, *self._terms, *terms)
        return cluster.services.log_entries(query, newest_first=newest_first, page_size=page_size)


def _line(entry: Json) -> LogLine:
    """GKE stores a line that looks like JSON, or like glog's, as fields."""
    fields = entry.get("jsonPayload", {})
    text = entry.get("textPayload", fields.get("message"))
    if not isinstance(text, str):
        text = json.dumps(fields) if fields else ""
    return LogLine(entry.get("timestamp", ""), text.removesuffix("\n"))
