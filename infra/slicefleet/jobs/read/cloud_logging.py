"""A worker's log from Cloud Logging, for when its pod has gone."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple

from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery.attempts import Attempt
from pulumi_slicefleet.recovery.report import END, START
from pulumi_slicefleet.spec.job_layout import JobLayout, layout_of
from pulumi_slicefleet.spec.links import container_log_query
from pulumi_slicefleet.spec.names import RECOVERY_NAMESPACE
from slicefleet.jobs.read.cluster import JobCluster
from slicefleet.jobs.read.links import log_query, pods_named

_PAGE_SIZE = 1000
_FIRST_FEW = 10
_RETENTION = timedelta(days=30)
"""Of the default log bucket."""


class LogLine(NamedTuple):
    time: str
    text: str


class StoredLogs:
    """Of one job. With no JobSet left to date it, of every job that had the name."""

    def __init__(
        self, cluster: JobCluster, name: str, jobset: Json | None, layout: JobLayout | None = None
    ) -> None:
        self._cluster = cluster
        self._name = name
        self._layout = layout or (layout_of(jobset) if jobset else cluster.usual_layout)
        if jobset:
            since = jobset["metadata"]["creationTimestamp"]
        else:
            since = (datetime.now(UTC) - _RETENTION).strftime("%Y-%m-%dT%H:%M:%SZ")
        container = self._layout.container
        self._since = f'timestamp>="{since}"'
        # With no JobSet, there is no telling whether the containers were numbered.
        named = f'="{container}"' if jobset else f'=~"^{container}(-1)?$"'
        self._terms = (f"resource.labels.container_name{named}", self._since)

    def of_worker(self, slice_index: int, worker: int, tail: int | None) -> Iterator[LogLine]:
        pattern = self._layout.pod_pattern(self._name, slice_index, worker)
        return self._lines(pods_named(pattern), tail)

    def of_pod(self, pod: str, tail: int | None) -> Iterator[LogLine]:
        return self._lines(f"resource.labels.pod_name={json.dumps(pod)}", tail)

    def first_matching(self, pod: str, pattern: str) -> Iterator[LogLine]:
        """A few, as a step's number can depend on a line before it."""
        terms = (f"resource.labels.pod_name={json.dumps(pod)}", _holding(pattern))
        return map(_line, islice(self._entries(terms, _FIRST_FEW), _FIRST_FEW))

    def starts_and_ends(self) -> Iterator[LogLine]:
        """The first and last lines of each of the first worker's attempts."""
        terms = (
            pods_named(self._layout.pod_pattern(self._name, 0, 0)),
            _holding(f"^({START}|{END})"),
        )
        return map(_line, islice(self._entries(terms, _PAGE_SIZE), _PAGE_SIZE))

    def recorded_attempts(self) -> list[Attempt]:
        """What the recovery controller logged of the last job that had this name."""
        cluster = self._cluster
        query = container_log_query(
            cluster.site,
            RECOVERY_NAMESPACE,
            f"jsonPayload.namespace={json.dumps(cluster.destination.namespace)}",
            f"jsonPayload.job={json.dumps(self._name)}",
            self._since,
        )
        entries = cluster.services.log_entries(query, newest_first=True, page_size=_PAGE_SIZE)
        logged = [each["jsonPayload"] for each in islice(entries, _PAGE_SIZE)]
        last = (each["attempt"] for each in reversed(logged) if each["uid"] == logged[0]["uid"])
        return [Attempt.from_record(json.loads(each)) for each in last]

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


def _holding(pattern: str) -> str:
    return f"textPayload=~{json.dumps(pattern)}"


def _line(entry: Json) -> LogLine:
    """GKE stores a line that looks like JSON, or like glog's, as fields."""
    fields = entry.get("jsonPayload", {})
    text = entry.get("textPayload", fields.get("message"))
    if not isinstance(text, str):
        text = json.dumps(fields) if fields else ""
    return LogLine(entry.get("timestamp", ""), text.removesuffix("\n"))
