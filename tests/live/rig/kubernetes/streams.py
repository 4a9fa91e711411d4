"""`exec` and `portforward`, served by kwok with the code that container runtimes use."""

import contextlib
import socket
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import yaml

from tests import tls
from tests.live.rig.daemon import Daemon
from tests.live.rig.kubernetes.client import Object
from tests.live.rig.kubernetes.cluster import Cluster


@contextlib.contextmanager
def serving(
    cluster: Cluster, pods: Sequence[Object], ports: Mapping[int, int] | None = None
) -> Iterator[None]:
    """Commands run on this machine, with `$POD` set. `ports` leads the pods' to local ones.

    Meanwhile the pods' nodes serve no logs.
    """
    folder, port = Path(tempfile.mkdtemp(dir=cluster.folder)), free_port()
    rules = (rule for pod in pods for rule in _rules(pod, ports or {}))
    (folder / "streams.yaml").write_text(yaml.safe_dump_all(rules))
    certificate, key = tls.issue("127.0.0.1")
    flags = [
        f"--kubeconfig={cluster.kubeconfig}",
        f"--config={cluster.folder}/stages.yaml,streams.yaml",  # it will not start with no stages
        "--manage-single-node=none",
        f"--server-address=127.0.0.1:{port}",
        f"--tls-cert-file={certificate}",
        f"--tls-private-key-file={key}",
    ]
    server = Daemon("kwok", flags, folder)
    try:
        server.wait_until(lambda: socket.create_connection(("127.0.0.1", port)).close() or True)
        _set_kubelet_port(cluster, pods, port)
        yield
    finally:
        _set_kubelet_port(cluster, pods, cluster.pods.kubelet_port)
        server.stop()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _rules(pod: Object, ports: Mapping[int, int]) -> Iterator[Object]:
    name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
    containers = [each["name"] for each in pod["spec"]["containers"]]
    local = {"envs": [{"name": "POD", "value": name}]}
    forwards = [
        {"ports": [theirs], "target": {"address": "127.0.0.1", "port": ours}}
        for theirs, ours in ports.items()
    ]
    specs = {
        "Exec": {"execs": [{"containers": containers, "local": local}]},
        "PortForward": {"forwards": forwards},
    }
    for kind, spec in specs.items():
        metadata = {"name": name, "namespace": namespace}
        yield {
            "apiVersion": "kwok.x-k8s.io/v1alpha1",
            "kind": kind,
            "metadata": metadata,
            "spec": spec,
        }


def _set_kubelet_port(cluster: Cluster, pods: Sequence[Object], port: int) -> None:
    status = {"daemonEndpoints": {"kubeletEndpoint": {"Port": port}}}
    for pod in pods:
        cluster.kube.patch("nodes", f"{pod['spec']['nodeName']}/status", {"status": status})
