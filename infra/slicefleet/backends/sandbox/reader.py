"""The sandbox's answers to what is live."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pulumi_slicefleet.changes.steps import QUEUE
from pulumi_slicefleet.observe.descriptions import live_pool
from pulumi_slicefleet.observe.model import (
    CachedImage,
    ClusterSettings,
    FleetReader,
    LiveCluster,
    LiveJob,
    LivePool,
    LiveQueue,
    Readiness,
)
from pulumi_slicefleet.observe.queues import queues_in
from pulumi_slicefleet.plain_data import Json, grouped, put_at, value_at
from pulumi_slicefleet.pools.settings import FIELDS
from pulumi_slicefleet.recovery.jobs import TrainingJob
from pulumi_slicefleet.resources import CLUSTER, POOL, SUBNET, kind_of
from pulumi_slicefleet.resources.google import LUSTRE_DRIVER
from pulumi_slicefleet.spec import names
from pulumi_slicefleet.spec.cluster_plan import ClusterPlan
from pulumi_slicefleet.spec.job_destination import cluster_queue_of
from pulumi_slicefleet.spec.quotas import Quota
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.spec.teams import team_of
from slicefleet.backends.sandbox import conditions as run
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.backends.sandbox.store import BROKEN, CLOSED, JOB, JOBSET, Resource, Store

_DAEMON_SET = "kubernetes:apps/v1:DaemonSet"


def from_environment() -> FleetReader:
    """The program's reader, in a run that the sandbox started."""
    return SandboxReader(*run.from_environment())


class SandboxReader:
    def __init__(self, store: Path, conditions: Conditions | None = None) -> None:
        self._path = store
        self._store: Store | None = None
        self._conditions = conditions or Conditions()

    def cluster(self, site: Site) -> LiveCluster | None:
        for cluster in self._find(type=CLUSTER, id=site.cluster_id):
            pools = map(as_live, self._find(type=POOL, cluster=cluster.id))
            return LiveCluster(
                status=cluster.status,
                version=cluster.outputs["masterVersion"],
                fleet=cluster.inputs.get("resourceLabels", {}).get(names.FLEET_LABEL),
                settings=_cluster_settings(cluster.inputs, self._find(type=SUBNET)),
                pools={pool.name: pool for pool in pools},
                reason=cluster.error,
                security_group=value_at(cluster.inputs, "authenticatorGroupsConfig.securityGroup"),
                has_lustre_driver=bool(value_at(cluster.inputs, f"{LUSTRE_DRIVER}.enabled")),
                raw_mark=cluster.inputs.get("resourceLabels", {}).get(names.RAW_LABEL),
            )
        return None

    def jobs(self, site: Site) -> Sequence[LiveJob]:
        held = {job.id: job.inputs for job in self._find(type=JOB, cluster=site.cluster_id)}
        busy = self._conditions.pools_with("busy")
        if busy := {name for name in busy if self._find(type=POOL, id=site.pool_id(name))}:
            held["busy"] = {"pools": busy}
        return [
            LiveJob(
                each.get("jobset", job),
                each.get("namespace", names.JOB_NAMESPACE),
                frozenset(each["pools"]),
            )
            for job, each in held.items()
        ]

    def readiness(self, site: Site) -> Readiness:
        cluster = self.cluster(site)
        pools = cluster.pools.values() if cluster else ()
        marks = self._find(type=BROKEN, cluster=site.cluster_id)
        broken = {each.id: each.inputs["detail"] for each in marks}
        ready = {pool.name: pool.vms - (pool.name in broken) for pool in pools if pool.is_healthy}
        nodes = sum(ready.get(pool.name, 0) for pool in pools if pool.group)
        images = [
            CachedImage(each.inputs["metadata"]["name"], _image(each), nodes, nodes)
            for each in self._find(type=_DAEMON_SET, cluster=site.cluster_id)
            if each.id.startswith(f"{names.IMAGE_CACHE_NAMESPACE}/")
        ]
        closed = frozenset(each.id for each in self._find(type=CLOSED, cluster=site.cluster_id))
        jobs = self.jobs(site)
        by_team = grouped([*jobs, *self._waiting(site)], lambda job: team_of(job.namespace))
        return Readiness(
            ready,
            images,
            closed,
            broken,
            queues=self._queues(site, jobs, cluster.pools if cluster else {}),
            team_jobs={team: [job.name for job in own] for team, own in by_team.items() if team},
        )

    def existing(self, site: Site, ids: Collection[str]) -> frozenset[str]:
        return frozenset(each for each in ids if self._has(each))

    def _waiting(self, site: Site) -> list[LiveJob]:
        jobs = (TrainingJob(e.inputs) for e in self._find(type=JOBSET, cluster=site.cluster_id))
        keys = (job.key for job in jobs if job.is_suspended and not job.has_ended)
        return [LiveJob(name, namespace, frozenset()) for namespace, name in keys]

    def _queues(
        self, site: Site, jobs: Sequence[LiveJob], pools: Mapping[str, LivePool]
    ) -> dict[str, LiveQueue]:
        """There is no Kueue here, so what each uses is counted from the jobs' holds."""
        used: dict[str, Counter[str]] = defaultdict(Counter)
        for job in jobs:
            queue = cluster_queue_of(team_of(job.namespace))
            for pool in (pools[name] for name in job.pools & pools.keys()):
                if shape := pool.shape:
                    quota = Quota(shape, pool.settings.labels.get(names.QUOTA_LABEL))
                    used[queue][quota.flavor(ClusterPlan())] += shape.chips
        queues = queues_in(each.inputs for each in self._find(type=QUEUE, cluster=site.cluster_id))
        return {name: replace(queue, used=used[name]) for name, queue in queues.items()}

    def _has(self, name: str) -> bool:
        found = self._find(id=name.rpartition(".googleapis.com/")[2], cluster="")
        return any(kind_of(each.type).lookup_name(each.id) == name for each in found)

    def _find(self, **equal_to: str) -> list[Resource]:
        """Looking at a sandbox does not make one."""
        if self._store is None and self._path.exists():
            self._store = Store(self._path)
        return self._store.find(**equal_to) if self._store else []


def _image(daemon_set: Resource) -> str:
    return str(value_at(daemon_set.inputs, "spec.template.spec.containers")[0]["image"])


def _cluster_settings(inputs: Mapping[str, Any], subnets: Sequence[Resource]) -> ClusterSettings:
    subnet = next((each.inputs for each in subnets if each.id == inputs.get("subnetwork")), {})
    ranges = {
        each["rangeName"]: each["ipCidrRange"] for each in subnet.get("secondaryIpRanges", ())
    }
    pods = value_at(inputs, "ipAllocationPolicy.clusterSecondaryRangeName")
    services = value_at(inputs, "ipAllocationPolicy.servicesSecondaryRangeName")
    return ClusterSettings(
        network=inputs.get("network"),
        subnet=inputs.get("subnetwork"),
        node_range=subnet.get("ipCidrRange"),
        pod_range=ranges.get(pods),
        pod_range_name=pods,
        service_range=ranges.get(services),
        service_range_name=services or "",
        control_plane_range=value_at(inputs, "privateClusterConfig.masterIpv4CidrBlock"),
    )


def as_live(pool: Resource) -> LivePool:
    return live_pool(_as_gke_tells_it(pool))


def _as_gke_tells_it(pool: Resource) -> Json:
    """So that a pool here is read by the code that reads a real one."""
    inputs, status = pool.inputs | pool.outputs, pool.status
    node = inputs.get("nodeConfig", {})
    description = {
        "name": inputs["name"],
        "status": status,
        "statusMessage": pool.error if status == "ERROR" else "",
        "initialNodeCount": int(inputs.get("nodeCount") or 0),
        "autoscaling": {"maxNodeCount": int(value_at(inputs, "autoscaling.maxNodeCount") or 0)},
        "config": {name: node.get(name, {}) for name in ("metadata", "resourceLabels")},
    }
    for row in FIELDS:
        put_at(description, row.gke_path, value_at(inputs, row.input_path))
    return description
