"""Following one JobSet, for days if need be."""

import contextlib
import json
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from pulumi_slicefleet.clients.credentials import SignInError
from pulumi_slicefleet.clients.kubernetes import KubernetesError
from pulumi_slicefleet.errors import SlicefleetError, UnreachableError
from slicefleet.jobs import kube
from slicefleet.jobs.build.manifest import Object
from slicefleet.jobs.errors import WaitTimeoutError
from slicefleet.jobs.read.cluster import JobCluster
from slicefleet.jobs.state import Job, State, describe

PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 15.0
_STEADY_SECONDS = 120
"""A connection that lasted this long was sound, even if it carried nothing."""
_WATCH_SECONDS = 30
"""Short, because Kueue's reasons change without the JobSet, and a dead line gives no sign."""


class Patience:
    """Rides out what may pass. One break is usual and goes unsaid; each next waits longer."""

    def __init__(self, notify: Callable[[str], None], deadline: float = math.inf) -> None:
        self._notify = notify
        self._deadline = deadline
        self._failures = 0

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except UnreachableError as error:
            if not _may_pass(error):
                raise
            if time.monotonic() - started > _STEADY_SECONDS:
                self.reset()
            self._failures += 1
            if self._failures == 2:
                self._notify(f"{error.message} Trying again until it answers.")
            self.pause(min(self._failures, _LONGEST_PAUSE_SECONDS))
        else:
            self.reset()

    def reset(self) -> None:
        self._failures = 0

    def pause(self, times: float = 1) -> None:
        time.sleep(max(0, min(PAUSE_SECONDS * times, self._deadline - time.monotonic())))


def _may_pass(error: UnreachableError) -> bool:
    if isinstance(error, KubernetesError):
        return error.code == 429 or error.code >= 500
    return not isinstance(error, SignInError)


class Narrator:
    """Says a job's state when it changes."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._last: tuple[State, str] | None = None

    def see(self, job: Job) -> None:
        if self._last != (job.state, job.reason) and not job.state.has_ended:
            self._notify(f"{job.name} is {job.state}. {job.reason}".strip())
        self._last = (job.state, job.reason)


def wait_for_end(cluster: JobCluster, name: str, timeout_seconds: float | None) -> Job:
    deadline = time.monotonic() + (math.inf if timeout_seconds is None else timeout_seconds)
    jobset = cluster.jobset(name)
    job, narrator = cluster.describe(jobset), Narrator(cluster.notify)
    for version in _versions(cluster, jobset, deadline):
        if version is None:
            return replace(job, state=State.CANCELLED, reason="It was deleted.", vms_running=0)
        try:
            job = cluster.describe(version)
        except UnreachableError:
            job = describe(version, None)
        else:
            narrator.see(job)
        if job.state.has_ended:
            return _with_culprit(cluster, version, job)
    raise WaitTimeoutError(job)


def wait_until_gone(cluster: JobCluster, jobset: Object, timeout_seconds: float) -> None:
    if None not in _versions(cluster, jobset, time.monotonic() + timeout_seconds):
        raise SlicefleetError(
            f"The job {jobset['metadata']['name']} is being deleted, and its pods have not gone.",
            "Run this again once `slicefleet job list` no longer shows it.",
        )


def _with_culprit(cluster: JobCluster, jobset: Object, job: Job) -> Job:
    if job.state is State.FAILED:
        with contextlib.suppress(UnreachableError):
            if failure := cluster.first_failure(jobset):
                return replace(job, reason=f"{job.reason} {failure}")
    return job


def _versions(cluster: JobCluster, jobset: Object, deadline: float) -> Iterator[Object | None]:
    """The JobSet now, at each change, and now and then unchanged; then None if it is deleted."""
    name, uid = jobset["metadata"]["name"], jobset["metadata"]["uid"]
    query = {"fieldSelector": f"metadata.name={name}"}
    doing, patience = f"watch the job {name}", Patience(cluster.notify, deadline)
    position = ""
    yield jobset
    while (left := deadline - time.monotonic()) > 0:
        with patience.attempt():
            if not position:
                # A list's position is fresh. The object's own may be too old to watch from.
                page = cluster.kube.send("GET", kube.JOBSETS, doing, **query)
                same = [each for each in page["items"] if each["metadata"]["uid"] == uid]
                if not same:
                    yield None
                    return
                jobset, position = same[0], page["metadata"]["resourceVersion"]
                yield jobset
            for kind, changed in _events(cluster, doing, query, position, left):
                if kind == "ERROR":
                    position = ""
                    break
                patience.reset()
                position = changed["metadata"]["resourceVersion"]
                if kind != "BOOKMARK":
                    jobset = changed
                    yield jobset  # Even if deleted: with no time to live, this tells how it ended.
                if kind == "DELETED":
                    yield None
                    return
            patience.pause()
            yield jobset


def _events(
    cluster: JobCluster, doing: str, query: dict[str, str], position: str, seconds_left: float
) -> Iterator[tuple[str, Object]]:
    seconds = math.ceil(min(seconds_left, _WATCH_SECONDS))
    query = query | {
        "watch": "true",
        "allowWatchBookmarks": "true",
        "resourceVersion": position,
        "timeoutSeconds": str(seconds),
    }
    try:
        for line in cluster.kube.lines(kube.JOBSETS, doing, query, seconds + 3):
            event = json.loads(line)
            yield event["type"], event["object"]
    except ValueError:
        return  # Cut off in the middle of an event, which the next watch brings again.
    except KubernetesError as error:
        if error.code != 410:
            raise
        yield "ERROR", {}
