"""Calls to Kubernetes in the jobs' namespace, in plain JSON."""

import contextlib
import json
from collections.abc import Generator, Iterator, Mapping
from typing import Any

from kubernetes.client import ApiClient

from pulumi_slicefleet.clients.kubernetes import (
    TIMEOUT,
    KubernetesError,
    explained,
    list_if_served,
    list_objects,
    open_request,
)
from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.spec.job_labels import JOBSET_API, KUEUE_API
from pulumi_slicefleet.spec.names import JOB_NAMESPACE
from slicefleet.jobs.build.manifest import Object

_KUEUE = f"/apis/{KUEUE_API}"
_HERE = f"namespaces/{JOB_NAMESPACE}"

JOBSETS = f"/apis/{JOBSET_API}/{_HERE}/jobsets"
WORKLOADS = f"{_KUEUE}/{_HERE}/workloads"
CLUSTER_QUEUES = f"{_KUEUE}/clusterqueues"
CHILD_JOBS = f"/apis/batch/v1/{_HERE}/jobs"
PODS = f"/api/v1/{_HERE}/pods"
SECRETS = f"/api/v1/{_HERE}/secrets"
CONFIG_MAPS = f"/api/v1/{_HERE}/configmaps"
SELF_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"

_LONGEST_LINE = 2**20


class Kube:
    """In each method, `doing` completes "Could not ..."."""

    def __init__(self, client: ApiClient) -> None:
        self._client = client

    def get(self, path: str, doing: str) -> Object | None:
        try:
            return self.send("GET", path, doing)
        except KubernetesError as error:
            if error.code == 404:
                return None
            raise

    def items(self, path: str, doing: str, *, labels: str = "", fields: str = "") -> list[Object]:
        return list(list_objects(self._client, path, doing, labels=labels, fields=fields))

    def items_if_served(self, path: str, doing: str, *, labels: str) -> list[Object]:
        return list_if_served(self._client, path, doing, labels=labels) or []

    def send(
        self, method: str, path: str, doing: str, body: Object | None = None, /, **query: str
    ) -> Object:
        with explained(doing):
            data = self._open(method, path, query, body, TIMEOUT[1]).data
        with contextlib.suppress(ValueError):
            if isinstance(answer := json.loads(data), dict):
                return answer
        raise UnreachableError(f"Could not {doing}: the answer is not Kubernetes'.")

    def lines(
        self, path: str, doing: str, query: Mapping[str, str], silence_seconds: float = TIMEOUT[1]
    ) -> Generator[str, None, None]:
        """Each as it comes. A connection that breaks or falls silent raises, mid-line or not."""
        with explained(doing):
            response = self._open("GET", path, query, None, silence_seconds)
            with contextlib.closing(response):
                for line in _split(response):
                    yield line.decode(errors="replace")

    def _open(
        self, method: str, path: str, query: Mapping[str, str], body: Object | None, wait: float
    ) -> Any:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Accept": "application/json, */*", "Content-Type": kind}
        return open_request(
            self._client, method, path, query, headers=headers, body=body, wait=wait
        )


def _split(response: Any) -> Iterator[bytes]:
    rest = b""
    while chunk := response.read1(2**16):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
        if len(rest) > _LONGEST_LINE:
            yield rest
            rest = b""
    if rest:
        yield rest
