"""The stand-in for Google Cloud and Kubernetes: what a create, an update and a delete do.

Any type of resource works, as its record in `pulumi_slicefleet.resources` describes it.
"""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pulumi_slicefleet.changes.diff import compare
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.plain_data import value_at
from pulumi_slicefleet.resources import CLUSTER, POOL, kind_of
from pulumi_slicefleet.resources.google import cluster_of
from pulumi_slicefleet.resources.kubernetes import NAMESPACE
from pulumi_slicefleet.resources.made_up_outputs import endpoint_of
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.backends.sandbox.jobs.records import Records
from slicefleet.backends.sandbox.jobs.supervision import stop_if_idle
from slicefleet.backends.sandbox.pools import CloudError, Pools
from slicefleet.backends.sandbox.store import JOB, JOBSET, Resource, Store


class Cloud:
    """As one provider sees it. `config` is that provider's."""

    def __init__(
        self,
        store: Store,
        conditions: Conditions,
        config: Mapping[str, Any],
        log: Callable[[str], None] = print,
    ) -> None:
        self._store = store
        self._pools = Pools(store, conditions, log)
        self._defaults = {name: config[name] for name in ("project", "region") if name in config}
        self._kubeconfig = config.get("kubeconfig", "")

    def create(self, resource_type: str, inputs: dict[str, Any]) -> Resource:
        kind, located = kind_of(resource_type), self._defaults | inputs
        new_id = kind.id_of(located) or f"sandbox/{uuid.uuid4().hex}"
        cluster = self._home(resource_type, new_id)
        if cluster is None:
            raise CloudError("the Kubernetes cluster is unreachable: it does not exist")
        outputs = _outputs(resource_type, new_id, located)
        resource = Resource(inputs, outputs, resource_type, new_id, cluster)
        if resource_type == POOL:
            return self._pools.create(resource)
        with self._store.transaction():
            if not kind.may_repeat and self.read(resource_type, new_id):
                raise CloudError(f"Error 409: The resource '{new_id}' already exists")
            self._store.put(resource)
        return resource

    def read(self, resource_type: str, known_id: str) -> Resource | None:
        if resource_type == POOL:
            known_id = _spelt_in_full(known_id)
        cluster = self._home(resource_type, known_id)
        if cluster is None:
            return None
        return self._store.get(type=resource_type, id=known_id, cluster=cluster)

    def update(self, resource_type: str, known_id: str, inputs: dict[str, Any]) -> Resource:
        old = self._at_rest(resource_type, known_id)
        if old is None:
            raise CloudError(f"Error 404: Not found: {known_id}")
        changes = {each.effect: each.path for each in compare(resource_type, old.inputs, inputs)}
        if path := changes.get(Effect.IMPOSSIBLE):
            raise CloudError(f"Error 400: Invalid value for field '{path}': it cannot be changed")
        new = replace(old, inputs=inputs)
        if resource_type == POOL:
            recreates = Effect.RECREATE_NODES in changes or Effect.UNKNOWN in changes
            return self._pools.update(new, recreates_nodes=recreates)
        new = replace(new, outputs=_outputs(resource_type, old.id, self._defaults | inputs))
        self._store.put(new)
        return new

    def delete(self, resource_type: str, known_id: str) -> None:
        resource = self._at_rest(resource_type, known_id)
        if resource is None:
            return
        if resource_type == POOL:
            self._pools.delete(resource)
            return
        if resource_type == CLUSTER and resource.inputs.get("deletionProtection", True):
            raise CloudError("Cannot destroy cluster because deletion_protection is set to true")
        with self._store.transaction():
            if user := self._user_of(resource):
                raise CloudError(f"Error 400: '{resource.id}' is already being used by '{user.id}'")
            self._store.remove(resource)
            if resource_type == NAMESPACE:
                for job in self._store.find(type=JOB, cluster=resource.cluster):
                    if job.inputs.get("namespace") == resource.id:
                        self._store.remove(job)
                for job in self._store.find(type=JOBSET, cluster=resource.cluster):
                    if job.inputs["metadata"]["namespace"] == resource.id:
                        self._store.remove(job)
        if resource_type in (CLUSTER, NAMESPACE):
            stop_if_idle(Records(self._store))

    def _at_rest(self, resource_type: str, known_id: str) -> Resource | None:
        if resource_type == POOL and (pool := self.read(POOL, known_id)):
            self._pools.wait_for(pool)
        return self.read(resource_type, known_id)

    def _home(self, resource_type: str, known_id: str) -> str | None:
        """The cluster that such a resource lives in: "" for none, None if that cluster is gone."""
        if resource_type == POOL:
            return cluster_of(known_id)
        if not (resource_type.startswith("kubernetes:") and self._kubeconfig):
            return ""
        ids = (cluster.id for cluster in self._store.find(type=CLUSTER))
        return next((each for each in ids if endpoint_of(each) in self._kubeconfig), None)

    def _user_of(self, resource: Resource) -> Resource | None:
        if not (through := kind_of(resource.type).used_through):
            return None
        project = resource.id.split("/")[1]
        for other in self._store.find():
            used = value_at(other.inputs, through)
            by_name = used == resource.inputs.get("name") and _is_beside(other, resource, project)
            if by_name or used in (resource.id, resource.outputs.get("selfLink", resource.id)):
                return other
        return None


def _outputs(resource_type: str, resource_id: str, inputs: Mapping[str, Any]) -> dict[str, Any]:
    """What the cloud adds to a resource's inputs."""
    if make_up := kind_of(resource_type).outputs:
        return make_up(resource_id, inputs)
    is_named_by_google = resource_type.startswith("gcp:") and "name" not in inputs
    return {"name": resource_id} if is_named_by_google else {}


def _is_beside(other: Resource, used: Resource, project: str) -> bool:
    """A bare name means the one in the same project and region."""
    return {project, used.inputs.get("region", project)} <= set(other.id.split("/"))


def _spelt_in_full(pool_id: str) -> str:
    """Google's provider also reads a pool as PROJECT/LOCATION/CLUSTER/NAME."""
    parts = pool_id.split("/")
    if len(parts) != 4:
        return pool_id
    inputs = dict(zip(("project", "location", "cluster", "name"), parts, strict=True))
    return kind_of(POOL).id_of(inputs) or pool_id
