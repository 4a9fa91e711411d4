"""Which work holds which slices, found without reading every pod.

A JobSet that keeps each of its Jobs to one pool is known by two pods a Job. Other pods that ask
for TPUs are read one by one. A JobSet that may run but lacks pods, as it does at its start and
between restarts, is about to take free slices, and nobody can say which: it holds them all,
but for those that a drain has closed. On one of `cpuPools`, any pod of a user's is work.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from pulumi_slicefleet.clients import kinds
from pulumi_slicefleet.clients.conditions import if_true
from pulumi_slicefleet.clients.kubernetes import Kubernetes
from pulumi_slicefleet.observe.model import LiveJob
from pulumi_slicefleet.observe.nodes import cpu_pools_by_node, tpu_node_labels
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec.job_labels import (
    EXCLUSIVE_ANNOTATION,
    JOBSET_LABEL,
    WORKER_LABEL,
)
from pulumi_slicefleet.spec.job_layout import pod_spec, replicas, workers
from pulumi_slicefleet.spec.names import CLOSED_LABEL, POOL_LABEL, TPU_RESOURCE

_JOBSETS = kinds.JOBSETS.path()
_PODS = kinds.PODS.path()
_FIRST_TWO = f"{WORKER_LABEL} in (0,1)"
_NOT_A_DAEMON = "!pod-template-generation"
_PLACED = "spec.nodeName!="
_AT_WORK = f"{_PLACED},status.phase!=Succeeded,status.phase!=Failed,metadata.namespace!=kube-system"
_CLUSTERS_OWN = re.compile(r"gke-.*|(gmp|kueue|jobset|slicefleet)-system")
"""Namespaces whose pods may land on any CPU pool, and can move."""

_Key = tuple[str, str]
"""A namespace and a name."""
_Nodes = Callable[[], Mapping[str, Mapping[str, str]]]


def find_jobs(client: Kubernetes) -> list[LiveJob]:
    listed = client.list_if_served(_JOBSETS, "list the jobs") or ()  # pods are found without
    jobsets = {_key(jobset): jobset for jobset in listed if _may_run(jobset)}
    # A selector cannot tell namespaces apart, so a name is sampled only if all its bearers can be.
    sampled = {name for _, name in jobsets} - {
        name for (_, name), jobset in jobsets.items() if not _keeps_to_pools(jobset)
    }
    pods: dict[_Key, list[Json]] = defaultdict(list)
    on_cpus: list[Json] = []
    for pod in _pods(client, sorted(sampled)):
        key = _work_of(pod)
        if _asks_for_tpus(pod["spec"]) and (key in jobsets or not _has_ended(pod)):
            pods[key].append(pod)
        elif not (_has_ended(pod) or _CLUSTERS_OWN.fullmatch(key[0])):
            on_cpus.append(pod)

    nodes = functools.cache(lambda: tpu_node_labels(client))
    held = {key: _pools_under(each, nodes) for key, each in pods.items()}
    taken = set().union(*held.values())
    awaited: dict[_Key, set[str]] = {}
    for key, jobset in jobsets.items():
        if selectors := _unplaced(jobset, pods.get(key, []), is_sampled=key[1] in sampled):
            awaited[key] = _pools_matching(selectors, nodes) - taken

    cpu_pools = cpu_pools_by_node(client) if on_cpus else {}
    for pod in on_cpus:
        if pool := cpu_pools.get(pod["spec"]["nodeName"]):
            held.setdefault(_work_of(pod), set()).add(pool)

    return [
        LiveJob(
            name=key[1],
            namespace=key[0],
            pools=frozenset(held.get(key, set()) | awaited.get(key, set())),
            awaited=frozenset(awaited.get(key, ())),
        )
        for key in sorted(held.keys() | awaited.keys())
    ]


def _pods(client: Kubernetes, sampled: Sequence[str]) -> Iterator[Json]:
    doing, names = "list the pods that hold TPUs", ",".join(sampled)
    others = _NOT_A_DAEMON
    if sampled:
        # Ended pods too: the first worker may be done while the rest still save a checkpoint.
        labels = f"{JOBSET_LABEL} in ({names}),{_FIRST_TWO}"
        yield from client.list(_PODS, doing, labels=labels, fields=_PLACED)
        others += f",{JOBSET_LABEL} notin ({names})"
    yield from client.list(_PODS, doing, labels=others, fields=_AT_WORK)


def _key(thing: Json) -> _Key:
    return thing["metadata"]["namespace"], thing["metadata"]["name"]


def _owner(pod: Json) -> Json:
    owner: Json = (pod["metadata"].get("ownerReferences") or [pod["metadata"]])[0]
    return owner


def _work_of(pod: Json) -> _Key:
    jobset = pod["metadata"].get("labels", {}).get(JOBSET_LABEL)
    return pod["metadata"]["namespace"], jobset or _owner(pod)["name"]


def _has_ended(pod: Json) -> bool:
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def _asks_for_tpus(spec: Json) -> bool:
    return any(
        str(container.get("resources", {}).get(kind, {}).get(TPU_RESOURCE, 0)) != "0"
        for container in (*spec["containers"], *spec.get("initContainers", ()))
        for kind in ("limits", "requests")
    )


def _may_run(jobset: Json) -> bool:
    """Kueue suspends a JobSet for as long as it is not admitted."""
    has_ended = if_true(jobset, "Completed") or if_true(jobset, "Failed")
    is_going = "deletionTimestamp" in jobset["metadata"]
    return not (has_ended or is_going or jobset["spec"].get("suspend"))


def _keeps_to_pools(jobset: Json) -> bool:
    """Pathways' JobSets say so for the workers alone, and their head is one pod."""
    return all(
        (_is_exclusive(jobset) or _is_exclusive(part["template"]) or _is_a_head(part))
        and part["template"]["spec"].get("completionMode", "Indexed") == "Indexed"
        for part in jobset["spec"]["replicatedJobs"]
    )


def _is_exclusive(thing: Json) -> bool:
    annotations = thing.get("metadata", {}).get("annotations", {})
    return bool(annotations.get(EXCLUSIVE_ANNOTATION) == POOL_LABEL)


def _is_a_head(part: Json) -> bool:
    return workers(part) == 1 and not _asks_for_tpus(pod_spec(part))


def _pools_under(pods: Sequence[Json], nodes: _Nodes) -> set[str]:
    """JobSet pins each follower to its leader's pool by name, which saves asking for the nodes."""
    pins = [(pod, pod["spec"].get("nodeSelector", {}).get(POOL_LABEL)) for pod in pods]
    pools = {pool for _, pool in pins if pool}
    followed = {_owner(pod)["uid"] for pod, pool in pins if pool}
    for pod, pool in pins:
        is_known = pool or (_is_exclusive(pod) and _owner(pod)["uid"] in followed)
        if not is_known and (labels := nodes().get(pod["spec"]["nodeName"])):
            pools.add(labels[POOL_LABEL])
    return pools


def _unplaced(jobset: Json, pods: Sequence[Json], *, is_sampled: bool) -> list[Mapping[str, str]]:
    """The node selectors of its TPU Jobs if any of those still lacks a place, else nothing."""
    statuses = jobset.get("status", {}).get("replicatedJobsStatus", ())
    done = {status["name"]: status.get("succeeded", 0) for status in statuses}
    wanted, selectors = 0, []
    for part in jobset["spec"]["replicatedJobs"]:
        if _asks_for_tpus(pod_spec(part)):
            left = replicas(part) - done.get(part["name"], 0)
            wanted += left if is_sampled else left * workers(part)
            selectors.append(pod_spec(part).get("nodeSelector", {}))
    staying = [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]
    placed = len({_owner(pod)["uid"] for pod in staying}) if is_sampled else len(staying)
    return selectors if placed < wanted else []


def _pools_matching(selectors: Iterable[Mapping[str, str]], nodes: _Nodes) -> set[str]:
    return {
        labels[POOL_LABEL]
        for selector in selectors
        for labels in nodes().values()
        if selector.items() <= labels.items() and CLOSED_LABEL not in labels
    }
