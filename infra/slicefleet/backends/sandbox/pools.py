"""Node pools, the one thing in the stand-in cloud that takes time and goes wrong."""

import time
from collections.abc import Callable
from dataclasses import replace

from pulumi_slicefleet.resources import CLUSTER, POOL
from pulumi_slicefleet.spec.limits import OPERATIONS_AT_ONCE
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.backends.sandbox.store import BROKEN, CLOSED, JOB, Resource, Store

REPAIR_SECONDS = 20.0
"""How long a pool stays in ERROR after a missed deadline, on top of the latency."""

_POLL_SECONDS = 0.5
_BUSY_REPLIES = ("Error 429: Too many requests", "Error 503: The service is currently unavailable")


class CloudError(Exception):
    """The cloud said no. `left` is what the failed call made nevertheless."""

    def __init__(self, message: str, left: Resource | None = None) -> None:
        super().__init__(message)
        self.left = left


class Pools:
    def __init__(self, store: Store, conditions: Conditions, log: Callable[[str], None]) -> None:
        self._store = store
        self._conditions = conditions
        self._log = log

    def create(self, pool: Resource) -> Resource:
        name = pool.inputs["name"]
        if name in self._conditions.pools_with("rejected"):
            raise CloudError(f"Error 403: Insufficient regional quota for {name}: rejected")
        if name in self._conditions.pools_with("busy"):
            for reply in _BUSY_REPLIES:
                self._log(f"{name}: {reply}; trying again")
                time.sleep(_POLL_SECONDS)
        started = self._operate(pool, "PROVISIONING", lambda: self._new(pool))
        if started.error:
            raise CloudError(f"Error waiting for creating GKE NodePool: {started.error}", started)
        return started

    def update(self, pool: Resource, *, recreates_nodes: bool) -> Resource:
        """Like the provider, it does not mind a pool that is in ERROR."""
        if version := pool.inputs.get("version"):
            pool = replace(pool, outputs={"version": version})
        if recreates_nodes:
            return self._operate(pool, "RECONCILING", lambda: self.evict(pool))
        self._store.put(pool)
        return pool

    def delete(self, pool: Resource) -> None:
        self._operate(pool, "STOPPING", lambda: self.evict(pool))

    def evict(self, pool: Resource) -> Resource:
        """A pretend job does not outlive any of its slices, nor a cordon or a fault its nodes.

        A real job keeps its other slices until the supervisor has stopped it.
        """
        name = pool.inputs["name"]
        for mark in (CLOSED, BROKEN):
            self._store.remove(Resource({}, {}, mark, name, pool.cluster))
        for job in self._store.find(type=JOB, cluster=pool.cluster):
            if name in job.inputs["pools"]:
                left = [each for each in job.inputs["pools"] if each != name]
                change = self._store.put if left and "jobset" in job.inputs else self._store.remove
                change(replace(job, inputs=job.inputs | {"pools": left}))
        return pool

    def wait_for(self, pool: Resource) -> None:
        """Until no operation is under way on it."""
        while found := self._store.get(type=POOL, id=pool.id):
            if (left := found.done_at - time.time()) <= 0:
                return
            time.sleep(min(left, _POLL_SECONDS))

    def _new(self, pool: Resource) -> Resource:
        cluster = self._store.get(type=CLUSTER, id=pool.cluster)
        if cluster is None:
            raise CloudError(f"Error 404: Not found: {pool.cluster}")
        if self._store.get(type=POOL, id=pool.id):
            raise CloudError(f"resource - {pool.id} - already exists")
        version = pool.inputs.get("version") or cluster.outputs["masterVersion"]
        pool = replace(pool, outputs={"version": version})
        name, latency = pool.inputs["name"], self._conditions.latency
        if name in self._conditions.pools_with("stockout"):
            (zone, *_) = pool.inputs.get("nodeLocations") or ["The zone"]
            reason = f"GCE_STOCKOUT: {zone} does not have enough resources available."
            return replace(pool, error=reason)
        if name in self._conditions.pools_with("deadline"):
            reason = "DEADLINE_EXCEEDED: not all instances were running in time."
            repaired_at = time.time() + 2 * latency + REPAIR_SECONDS
            return replace(pool, error=reason, repaired_at=repaired_at)
        return pool

    def _operate(self, pool: Resource, operation: str, begin: Callable[[], Resource]) -> Resource:
        """Past the cluster's limit GKE answers 429, which the provider retries in silence."""
        while True:
            with self._store.transaction():
                if self._store.operations(pool.cluster) < OPERATIONS_AT_ONCE:
                    done_at = time.time() + self._conditions.latency
                    started = replace(begin(), operation=operation, done_at=done_at)
                    self._store.put(started)
                    break
            time.sleep(_POLL_SECONDS)
        self.wait_for(started)
        return started
