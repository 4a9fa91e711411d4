"""One worker's log: from its pod while there is one, and from Cloud Logging afterwards."""

import re
from collections.abc import Generator, Iterator

from pulumi_slicefleet.clients import kinds
from pulumi_slicefleet.clients.conditions import container_state
from pulumi_slicefleet.clients.kubernetes import KubernetesError
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery.report import START
from pulumi_slicefleet.spec.job_labels import SUBMITTER_ANNOTATION
from pulumi_slicefleet.spec.job_layout import (
    SLICE_JOB,
    JobLayout,
    tpu_layout,
)
from slicefleet.jobs.errors import NoLogError, NoSuchJobError
from slicefleet.jobs.read.cloud_logging import LogLine, StoredLogs
from slicefleet.jobs.read.cluster import JobCluster
from slicefleet.jobs.read.history import culprit_in_words, last_failure
from slicefleet.jobs.read.places import check_place, container_of
from slicefleet.jobs.read.watching import StateNotifier, attempts, forget_failures, pause
from slicefleet.jobs.state import State

_STAMPED = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)) ?(.*)", re.S)
_SILENCE_SECONDS = 300
"""A quiet trainer and a dead connection look alike, so connect again after this long."""

_Lines = Generator[LogLine, None, bool]


class PodLog:
    """Read it again after a break, and it goes on with no line lost or repeated."""

    def __init__(
        self,
        cluster: JobCluster,
        jobset: Json,
        pod: Json,
        tail: int | None,
        *,
        says_if_cut: bool = True,
    ) -> None:
        self.uid: str = pod["metadata"]["uid"]
        self._cluster = cluster
        self._name = pod["metadata"]["name"]
        self._container = container_of(jobset, pod)
        self._tail = tail
        is_ours = SUBMITTER_ANNOTATION in jobset["metadata"].get("annotations", {})
        is_wrapped = self._container.startswith(SLICE_JOB.container)
        self._expects_the_start = is_ours and is_wrapped and tail is None and says_if_cut
        self._last_time = ""
        self._lines_at_last_time = 0

    def read(self, *, follow: bool) -> Iterator[LogLine]:
        query = {"container": self._container, "timestamps": "true"}
        if follow:
            query["follow"] = "true"
        if self._last_time:
            query["sinceTime"] = self._last_time  # The kubelet rounds it down to a second.
        elif self._tail is not None:
            query["tailLines"] = str(self._tail)
        catching_up, repeats = self._last_time, self._lines_at_last_time
        path = self._cluster.path(kinds.PODS, self._name, "log")
        doing = f"read the log of {self._name}"
        for raw in self._cluster.kubernetes.lines(path, doing, query, _SILENCE_SECONDS):
            found = _STAMPED.fullmatch(raw)
            line = LogLine(*found.groups()) if found else LogLine(self._last_time, raw)
            if self._expects_the_start and not line.text.startswith(START):
                self._cluster.notify(
                    "The node has kept only the end of this log. `job logs --stored` reads all of "
                    "it from Cloud Logging."
                )
            self._expects_the_start = False
            if catching_up:
                # The kubelet's times have a fixed width, so they sort as text.
                repeats -= line.time == catching_up
                if line.time < catching_up or (line.time == catching_up and repeats >= 0):
                    continue
                catching_up = ""
            same = line.time == self._last_time
            self._lines_at_last_time = self._lines_at_last_time + 1 if same else 1
            self._last_time = line.time
            yield line


def worker_log(
    cluster: JobCluster,
    name: str,
    place: tuple[int, int] | None,
    *,
    tail: int | None,
    follow: bool,
    is_stored: bool,
) -> Iterator[LogLine]:
    """`place` is a slice and a worker. With none, it is the first pod that runs the command."""
    jobset, (slice_index, worker) = cluster.find(name), place or (0, 0)
    layout = tpu_layout(jobset) if jobset and place else None
    if jobset:
        check_place(jobset, slice_index, worker)
        if is_stored:
            yield from StoredLogs(cluster, name, jobset, layout).of_worker(
                slice_index, worker, tail
            )
            return
        if follow and (yield from _follow(cluster, jobset, slice_index, worker, layout, tail)):
            return
        pod = cluster.worker_pod(jobset, slice_index, worker, layout)
        if pod and _has_started(jobset, pod) and (yield from _whole(cluster, jobset, pod, tail)):
            return
        job = cluster.describe(jobset)
        if job.state in (State.QUEUED, State.STARTING) and not job.restarts:
            message = f"The job {name} is {job.state}, and this worker has no log yet."
            raise NoLogError(f"{message} {job.reason}".strip(), "Give --follow to wait for it.")
    stored = StoredLogs(cluster, name, jobset, layout).of_worker(slice_index, worker, tail)
    if not (yield from _stored(cluster, stored)) and tail != 0:
        if jobset is None:
            raise NoSuchJobError(name)
        raise NoLogError(
            f"Slice {slice_index}, worker {worker} of {name} has no pod that has started, and no "
            "lines in Cloud Logging.",
            "It may never have run. Lines can take a minute to arrive.",
        )


def failed_log(cluster: JobCluster, name: str, tail: int | None) -> Iterator[LogLine]:
    jobset = cluster.find(name)
    stored = StoredLogs(cluster, name, jobset)
    if jobset:
        failure = last_failure(cluster, jobset)
    else:
        failure = next((each for each in reversed(stored.recorded_attempts()) if each.pod), None)
    if failure and (pod := failure.pod):
        cluster.notify(culprit_in_words(failure))
        found = cluster.kubernetes.get(cluster.path(kinds.PODS, pod), "find the worker")
        if jobset and found and (yield from _whole(cluster, jobset, found, tail)):
            return
    elif pod := stored.first_failed_pod():
        cluster.notify(f"The first to fail was {pod}.")
    elif jobset is None:
        raise NoSuchJobError(name)
    else:
        raise NoLogError(
            f"Neither the cluster nor Cloud Logging shows a failed worker of {name}.",
            "Leave --failed out to read the first worker's log.",
        )
    yield from _stored(cluster, stored.of_pod(pod, tail))


def _has_started(jobset: Json, pod: Json) -> bool:
    state = container_state(pod, container_of(jobset, pod))
    return "running" in state or "terminated" in state


def _whole(cluster: JobCluster, jobset: Json, pod: Json, tail: int | None) -> _Lines:
    """False if the pod has just gone, or its node has."""
    try:
        yield from PodLog(cluster, jobset, pod, tail).read(follow=False)
    except KubernetesError as error:
        if error.code in (400, 404) or error.code >= 500:
            return False
        raise
    return True


def _stored(cluster: JobCluster, lines: Iterator[LogLine]) -> _Lines:
    if (first := next(lines, None)) is None:
        return False
    cluster.notify("The pod has gone, so this is from Cloud Logging.")
    yield first
    yield from lines
    return True


def _follow(
    cluster: JobCluster,
    first: Json,
    slice_index: int,
    worker: int,
    layout: JobLayout | None,
    tail: int | None,
) -> _Lines:
    """Through restarts and preemptions, to the job's end. False if there never was a pod."""
    notifier = StateNotifier(cluster.notify)
    log: PodLog | None = None
    finished = ""
    for attempt in attempts(cluster.notify):
        with attempt:
            jobset = cluster.find(first["metadata"]["name"])
            if jobset is None or jobset["metadata"]["uid"] != first["metadata"]["uid"]:
                break
            job = cluster.describe(jobset)
            pod = cluster.worker_pod(jobset, slice_index, worker, layout)
            if pod and _has_started(jobset, pod) and pod["metadata"]["uid"] != finished:
                if log is None or log.uid != pod["metadata"]["uid"]:
                    log = PodLog(cluster, jobset, pod, None if log else tail)
                is_last = pod["status"]["phase"] in ("Succeeded", "Failed")
                try:
                    for line in log.read(follow=not is_last):
                        forget_failures(attempt.retry_state)
                        yield line
                except KubernetesError as error:
                    if error.code not in (400, 404) and not (is_last and error.code >= 500):
                        raise
                finished = log.uid if is_last else ""
            elif job.state.has_ended:
                break
            else:
                notifier.update(job)
            pause()
    return log is not None
