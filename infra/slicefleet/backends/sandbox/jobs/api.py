"""As much of Kubernetes' API as the `job` commands use, answered from the sandbox's store.

It runs in the command's own process, so nothing listens on a port.
"""

import json
import os
import re
import time
import uuid
from collections.abc import Generator, Iterator, Mapping, Sequence
from http import HTTPStatus
from typing import Self

from kubernetes.client import ApiException

from pulumi_slicefleet.clients import kinds
from pulumi_slicefleet.clients.conditions import condition, timestamp
from pulumi_slicefleet.clients.kubernetes import WHOLE, Kubernetes, KubernetesError
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.plain_data import Json, value_at
from pulumi_slicefleet.resources.kubernetes import NAMESPACE
from pulumi_slicefleet.spec import job_labels
from pulumi_slicefleet.spec.job_layout import pod_spec, replicas, tpu_part
from pulumi_slicefleet.spec.names import JOB_NAMESPACE, PRIORITIES
from pulumi_slicefleet.wording import counted
from slicefleet.backends.job_services import local_user
from slicefleet.backends.sandbox.jobs import log_files
from slicefleet.backends.sandbox.jobs.crew import Crew
from slicefleet.backends.sandbox.jobs.placement import free_slices
from slicefleet.backends.sandbox.jobs.pods import is_running
from slicefleet.backends.sandbox.jobs.records import SECONDS_BETWEEN_LOOKS, LocalJob, Records
from slicefleet.backends.sandbox.jobs.supervision import Supervision, stop_if_idle
from slicefleet.backends.sandbox.workspace import no_credentials

_PATH = re.compile(
    r"/(?:api/v1|apis/[^/]+/[^/]+)(?:/namespaces/(?P<namespace>[^/]+))?"
    r"/(?P<plural>[^/]+)(?:/(?P<name>[^/]+)(?:/\w+)?)?"
)
_HANDED_ON = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH")
"""What a program needs to run here. A job on a cluster gets none of the submitter's variables."""


class _RefusalError(Exception):
    def __init__(self, code: HTTPStatus) -> None:
        self.code = code


class LocalKubernetes(Kubernetes):
    def __init__(self, records: Records, cluster: str, buckets: Sequence[str]) -> None:
        self._records, self._cluster, self._buckets = records, cluster, [*buckets]
        self._supervision = Supervision(records)
        with records.store.transaction():
            for job in records.jobs():
                if job.is_due_to_go:
                    records.remove(job)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        """There is no connection to close."""

    def send(
        self, method: str, path: str, doing: str, body: Json | None = None, /, **query: str
    ) -> Json:
        try:
            return self._answer(method, *_parts(path), body or {}, query)
        except _RefusalError as refused:
            said = ApiException(status=refused.code.value, reason=refused.code.phrase)
            raise KubernetesError(doing, said) from None

    def list(
        self, path: str, doing: str, *, labels: str = "", fields: str = "", form: str = WHOLE
    ) -> Iterator[Json]:
        yield from self.send("GET", path, doing, labelSelector=labels, fieldSelector=fields)[
            "items"
        ]

    def lines(
        self, path: str, doing: str, query: Mapping[str, str], silence_seconds: float = 0
    ) -> Generator[str, None, None]:
        """A pod's log, or a watch of one JobSet."""
        plural, namespace, name = _parts(path)
        if plural == kinds.JOBSETS.plural:
            yield from self._watch(namespace, query)
            return
        uid = self.send("GET", kinds.PODS.path(name, namespace=namespace), doing)["metadata"]["uid"]

        def goes_on() -> bool:
            pods = self._objects(plural, namespace, {}) if query.get("follow") else ()
            return any(pod["metadata"]["uid"] == uid and is_running(pod) for pod in pods)

        tail = int(query["tailLines"]) if "tailLines" in query else None
        lines = log_files.read(self._records.folders.log(uid), tail, goes_on)
        yield from (line for line in lines if line >= query.get("sinceTime", ""))

    def _answer(
        self, method: str, plural: str, namespace: str, name: str, body: Json, query: Json
    ) -> Json:
        match method, plural:
            case "GET", _:
                return self._get(plural, namespace, name, query)
            case "POST", kinds.SELF_REVIEWS.plural:
                return {"status": {"userInfo": {"username": local_user()}}}
            case "POST", kinds.ACCESS_REVIEWS.plural:
                return {"status": {"allowed": True}}
            case "POST", kinds.CONFIG_MAPS.plural:
                return self._store_config_map(body)
            case "POST", kinds.JOBSETS.plural:
                return self._create(namespace, body, is_dry_run="dryRun" in query)
            case "PATCH", kinds.JOBSETS.plural:
                return self._end(namespace, name, body).jobset
            case "DELETE", kinds.JOBSETS.plural:
                going = {"metadata": {"deletionTimestamp": timestamp(time.time())}}
                self._records.remove(job := self._end(namespace, name, going))
                return job.jobset
        raise _RefusalError(HTTPStatus.METHOD_NOT_ALLOWED)

    def _get(self, plural: str, namespace: str, name: str, query: Json) -> Json:
        labels = _selector(query.get("labelSelector", ""))
        fields = _selector(f"metadata.name={name}" if name else query.get("fieldSelector", ""))
        items = [
            each
            for each in self._objects(plural, namespace, labels)
            if all(value_at(each, field) == value for field, value in fields.items())
            if all(_has_label(each, key, value) for key, value in labels.items())
        ]
        if name and not items:
            raise _RefusalError(HTTPStatus.NOT_FOUND)
        return (
            items[0]
            if name
            else {"items": items, "metadata": {"resourceVersion": _versions(items)}}
        )

    def _objects(self, plural: str, namespace: str, labels: Mapping[str, str]) -> Sequence[Json]:
        self._supervision.keep_up()
        jobs = self._records.jobs(cluster=self._cluster)
        jobs = [job for job in jobs if namespace in ("", job.training.key[0])]
        match plural:
            case kinds.JOBSETS.plural:
                return [job.jobset for job in jobs]
            case kinds.PODS.plural:
                for job in jobs:
                    _require_a_process(job, labels)
                return [pod for job in jobs for pod in job.pods]
            case kinds.WORKLOADS.plural:
                return [self._place_in_line(j) for j in jobs if not (j.is_placed or j.is_over)]
            case kinds.QUEUE_PRIORITIES.plural:
                return [{"metadata": {"name": name}} for name in PRIORITIES]
            case kinds.JOBS.plural:  # each attempt is recorded as it ends, so nothing needs these
                return []
        raise _RefusalError(HTTPStatus.NOT_FOUND)

    def _place_in_line(self, job: LocalJob) -> Json:
        """As a Workload, which is where `job list` looks for why a job waits."""
        metadata, part = job.jobset["metadata"], tpu_part(job.jobset)
        free = len(free_slices(self._records.store, job))
        verb = "is" if free == 1 else "are"
        why = f"It needs {counted(replicas(part), 'slice')}, and {free:,} {verb} free."
        since = condition(job.jobset, "RestartingJobSet").get("lastTransitionTime")
        waiting = {"type": "Evicted", "message": why, "lastTransitionTime": since}
        is_next = free >= replicas(part)
        admitted = [{"type": kind} for kind in ("QuotaReserved", "Admitted")]
        return {
            "metadata": metadata | {"labels": {job_labels.JOB_UID_LABEL: metadata["uid"]}},
            "spec": {"podSets": [{"template": {"spec": pod_spec(part)}}]},
            "status": {
                "conditions": [c | {"status": "True"} for c in (admitted if is_next else [waiting])]
            },
        }

    def _store_config_map(self, config_map: Json) -> Json:
        folder = self._records.folders.config_map(config_map["metadata"]["name"])
        if folder.exists():
            raise _RefusalError(HTTPStatus.CONFLICT)
        folder.mkdir(parents=True)
        for name, text in config_map["data"].items():
            (folder / name).write_text(text, encoding="utf-8")
        return config_map

    def _create(self, namespace: str, manifest: Json, *, is_dry_run: bool) -> Json:
        env = {name: os.environ[name] for name in _HANDED_ON if name in os.environ}
        env |= no_credentials(self._records.folders.root)
        job = LocalJob(manifest, self._cluster, env, self._buckets)
        made = {"uid": str(uuid.uuid4()), "creationTimestamp": timestamp(job.created_at)}
        job.patch({"metadata": made | {"resourceVersion": "0"}, "spec": {"suspend": True}})
        store = self._records.store
        with store.transaction():
            if namespace != JOB_NAMESPACE and not store.get(type=NAMESPACE, id=namespace):
                raise _RefusalError(HTTPStatus.NOT_FOUND)
            if self._records.jobs(id=job.id, cluster=self._cluster):
                raise _RefusalError(HTTPStatus.CONFLICT)
            if not is_dry_run:
                self._records.save(job)
        self._supervision.keep_up()
        return job.jobset

    def _end(self, namespace: str, name: str, patch: Json) -> LocalJob:
        """Apply a patch that ends a job, and wait until its processes have gone."""
        with self._records.store.transaction():
            job = self._job(namespace, name)
            if patch["metadata"].get("resourceVersion", job.version) != job.version:
                raise _RefusalError(HTTPStatus.CONFLICT)
            job.patch(patch)
            self._records.save(job)
        while any(e.is_placed for e in self._records.jobs(id=job.id, cluster=self._cluster)):
            self._supervision.keep_up()
            time.sleep(SECONDS_BETWEEN_LOOKS)
        stop_if_idle(self._records)
        return job

    def _job(self, namespace: str, name: str) -> LocalJob:
        for job in self._records.jobs(id=f"{namespace}/{name}", cluster=self._cluster):
            return job
        raise _RefusalError(HTTPStatus.NOT_FOUND)

    def _watch(self, namespace: str, query: Mapping[str, str]) -> Iterator[str]:
        """At the first change it says that the watch is too old, so the caller lists again."""
        deadline = time.monotonic() + int(query["timeoutSeconds"])
        while time.monotonic() < deadline:
            page = self._get(kinds.JOBSETS.plural, namespace, "", dict(query))
            if page["metadata"]["resourceVersion"] != query["resourceVersion"]:
                yield json.dumps({"type": "ERROR", "object": {}})
                return
            time.sleep(SECONDS_BETWEEN_LOOKS)


def _parts(path: str) -> tuple[str, str, str]:
    """The kind's plural, the namespace and the name. The last two may be empty."""
    found = _PATH.fullmatch(path)
    assert found, path
    return found["plural"], found["namespace"] or "", found["name"] or ""


def _selector(text: str) -> dict[str, str]:
    return dict(term.partition("=")[::2] for term in text.split(",") if term)


def _has_label(thing: Json, key: str, value: str) -> bool:
    labels = thing["metadata"].get("labels", {})
    return key in labels and value in ("", labels[key])


def _versions(items: Sequence[Json]) -> str:
    return ",".join(each["metadata"].get("resourceVersion", "") for each in items)


def _require_a_process(job: LocalJob, labels: Mapping[str, str]) -> None:
    """Asked for a worker that has none, an empty list would read as "not started yet"."""
    if labels.get(job_labels.JOBSET_LABEL) != job.training.key[1]:
        return
    place = [int(labels.get(key, 0)) for key in (job_labels.SLICE_LABEL, job_labels.WORKER_LABEL)]
    if tuple(place) not in (crew := Crew.of(job.jobset)).places:
        raise SlicefleetError(
            f"Slice {place[0]}, worker {place[1]} has no process: the sandbox runs only {crew}.",
            "Choose one of those.",
        )
