"""A kubelet for every node, which runs the pods of `LOCAL_IMAGE` as local processes.

They find each other through the cluster's own CoreDNS. In place of the variables that GKE gives a
TPU pod, each gets those by which JAX finds its peers on CPUs.
"""

import fcntl
import socket
import struct
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from slicefleet.backends.sandbox.jobs.jax_peers import jax_variables
from tests.live.rig.kubernetes import coredns
from tests.live.rig.kubernetes.client import KubeError, Object
from tests.live.rig.kubernetes.container import IsolatedContainer
from tests.live.rig.kubernetes.pods import now
from tests.live.rig.kubernetes.stages import LOCAL_IMAGE

if TYPE_CHECKING:
    from tests.live.rig.kubernetes.cluster import Cluster

_JOBSET = "jobset.sigs.k8s.io"
_SET_ADDRESS, _SET_NETMASK = 0x8916, 0x891C  # SIOCSIFADDR, SIOCSIFNETMASK


@dataclass
class Running:
    pod: Object
    container: IsolatedContainer
    started: str
    is_ready: bool = False
    kill_at: float | None = None
    ending: Object | None = None
    """What its status is to say besides, when the node itself stops it."""
    has_ended: bool = False


class Kubelet:
    def __init__(self, cluster: "Cluster") -> None:
        self._cluster, self._kube = cluster, cluster.kube
        self._folder = cluster.folder / "kubelet"
        self._folder.mkdir()
        _make_node_addresses_local()
        address = self._kube.get("services", "kube-dns", "kube-system")["spec"]["clusterIP"]
        self._dns = coredns.start(cluster, self._folder, address)
        search = "default.svc.cluster.local svc.cluster.local cluster.local"
        self._resolv_conf = self._folder / "resolv.conf"
        self._resolv_conf.write_text(f"nameserver {address}\nsearch {search}\noptions ndots:5\n")
        self._running: dict[str, Running] = {}
        self._silent: set[str] = set()
        self._turn, self._stopping = threading.RLock(), threading.Event()
        self._failure: Exception | None = None
        self.cut_short: list[str] = []
        """The pods that were removed from a live node before their grace period was over."""
        self.exits: list[tuple[float, str, int]] = []
        """When, which pod, and its code."""
        self._thread = threading.Thread(target=self._loop, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        for each in self._running.values():
            each.container.kill()
        self._dns.stop()

    def check(self) -> None:
        self._dns.check()
        if self._failure:
            raise self._failure

    def fall_silent(self, node: str) -> None:
        with self._turn:
            self._silent.add(node)
            for each in self._on(node):
                each.container.freeze()

    def wake(self, node: str) -> None:
        """One that fell silent with nothing on it."""
        with self._turn:
            self._silent.remove(node)

    def shut_down(self, node: str, seconds: float | None = None) -> None:
        """Kubernetes' graceful node shutdown. Left out, each pod has its own grace period."""
        disrupted = {"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}
        message = "Pod was terminated in response to imminent node shutdown."
        with self._turn:
            for each in self._on(node):
                each.ending = {
                    "reason": "Terminated",
                    "message": message,
                    "conditions": [disrupted],
                }
                self._terminate(each, seconds or each.pod["spec"]["terminationGracePeriodSeconds"])

    def _on(self, node: str) -> list[Running]:
        own = (each for each in self._running.values() if each.pod["spec"]["nodeName"] == node)
        return [each for each in own if not each.has_ended]

    def _loop(self) -> None:
        try:
            while not self._stopping.wait(0.3):
                with self._turn:
                    self._reconcile()
        except Exception as error:
            self._failure = error

    def _reconcile(self) -> None:
        placed = self._kube.list("pods", fields="spec.nodeName!=")
        pods = {
            p["metadata"]["uid"]: p
            for p in placed
            if p["spec"]["containers"][0]["image"] == LOCAL_IMAGE
        }
        for uid, each in list(self._running.items()):
            node = each.pod["spec"]["nodeName"]
            if uid in pods or (node in self._silent and self._kube.get("nodes", node)):
                continue
            if not each.has_ended and node not in self._silent and self._kube.get("nodes", node):
                self.cut_short.append(each.pod["metadata"]["name"])
            self._running.pop(uid).container.kill()
        for pod in pods.values():
            try:
                if pod["spec"]["nodeName"] not in self._silent:
                    self._tend(pod)
            except KubeError as error:
                if error.status not in (404, 409):
                    raise

    def _tend(self, pod: Object) -> None:
        metadata = pod["metadata"]
        is_deleted = "deletionTimestamp" in metadata
        if (running := self._running.get(metadata["uid"])) is None:
            if not is_deleted:
                return self._start(pod)
            self._set_status(pod, {"phase": "Failed"})
        elif not running.has_ended:
            if is_deleted:
                self._terminate(running, metadata["deletionGracePeriodSeconds"])
            self._follow(running)
        if is_deleted and (running is None or running.has_ended):
            path = f"api/v1/namespaces/default/pods/{metadata['name']}"
            self._kube.request("DELETE", path, params={"gracePeriodSeconds": "0"})
        return None

    def _start(self, pod: Object) -> None:
        if (node := self._kube.get("nodes", pod["spec"]["nodeName"])) is None:
            return
        address = node["status"]["addresses"][0]["address"]
        env = {
            "KUBERNETES_SERVICE_HOST": self._cluster.address,
            **self._jax_variables(pod, address),
        }
        folder = self._folder / pod["metadata"]["uid"]
        container = IsolatedContainer(
            pod, folder, env, lambda line: self._cluster.pods.print(pod, line)
        )
        container.start_with_dns(self._resolv_conf)
        running = self._running[pod["metadata"]["uid"]] = Running(pod, container, _in_seconds())
        addresses = {"hostIP": address, "podIP": address, "podIPs": [{"ip": address}]}
        self._report(running, {"phase": "Running", "startTime": running.started, **addresses})

    def _follow(self, running: Running) -> None:
        container = running.container
        if running.kill_at and time.monotonic() > running.kill_at:
            container.kill()
        if (code := container.exit_code) is not None:
            ended = {"exitCode": code, "reason": "Error" if code else "Completed"}
            ended |= {"finishedAt": _in_seconds(), "message": container.termination_message}
            phase = "Failed" if code else "Succeeded"
            running.is_ready = False
            self._report(running, {"phase": phase, **(running.ending or {})}, ended)
            running.has_ended = True
            self.exits.append((time.time(), running.pod["metadata"]["name"], code))
        elif not running.is_ready and container.passes_its_probe():
            running.is_ready = True
            self._report(running, {})

    def _terminate(self, running: Running, seconds: float) -> None:
        if running.kill_at is None:
            running.kill_at = time.monotonic() + seconds
            running.container.terminate()

    def _report(self, running: Running, status: Object, ended: Object | None = None) -> None:
        spec, started = running.container.spec, {"startedAt": running.started}
        container = {
            "name": spec["name"],
            "image": spec["image"],
            "imageID": "",
            "restartCount": 0,
            "ready": running.is_ready,
            "state": {"terminated": ended | started} if ended else {"running": started},
        }
        ready = {"type": "Ready", "status": str(running.is_ready)}
        conditions = [
            each | {"lastTransitionTime": _in_seconds()}
            for each in (ready, *status.get("conditions", ()))
        ]
        self._set_status(
            running.pod, status | {"conditions": conditions, "containerStatuses": [container]}
        )

    def _set_status(self, pod: Object, status: Object) -> None:
        """Conditions that others have set are kept."""
        path = f"api/v1/namespaces/default/pods/{pod['metadata']['name']}/status"
        headers = {"Content-Type": "application/strategic-merge-patch+json"}
        self._kube.request("PATCH", path, json={"status": status}, headers=headers)

    def _jax_variables(self, pod: Object, address: str) -> dict[str, str]:
        labels = pod["metadata"]["labels"]
        job = self._kube.get("jobs", labels["batch.kubernetes.io/job-name"]) or {"spec": {}}
        vms, name = job["spec"].get("parallelism", 1), labels[f"{_JOBSET}/jobset-name"]
        worker = int(labels["batch.kubernetes.io/job-completion-index"])
        first = f"{name}-{labels[f'{_JOBSET}/replicatedjob-name']}-0-0.{name}"
        rank = int(labels[f"{_JOBSET}/job-index"]) * vms + worker
        count = int(labels[f"{_JOBSET}/replicatedjob-replicas"]) * vms
        return jax_variables(f"{first}:8476", f"{address}:8476", rank, count)


def _in_seconds() -> str:
    return f"{now()[:19]}Z"


def _make_node_addresses_local() -> None:
    """On this namespace's loopback, so that nothing sent to a node can leave it."""
    with socket.socket() as probe:
        for request, value in ((_SET_ADDRESS, "198.19.0.0"), (_SET_NETMASK, "255.255.128.0")):
            setting = struct.pack("16sH2x4s16x", b"lo:1", socket.AF_INET, socket.inet_aton(value))
            fcntl.ioctl(probe, request, setting)
