"""`sandbox break`: a slice with a dead host takes no job."""

import time
from dataclasses import asdict

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.recovery import causes
from pulumi_slicefleet.recovery.hosts import Fault
from slicefleet.backends.sandbox.jobs.crew import Crew, node_name
from slicefleet.backends.sandbox.jobs.records import SECONDS_BETWEEN_LOOKS, LocalJob, Records
from slicefleet.backends.sandbox.jobs.supervision import Supervision
from slicefleet.backends.sandbox.store import BROKEN, Resource, Store


def break_host(store: Store, pool: Resource) -> LocalJob | None:
    """The job that was on the slice, as it is once that attempt has ended."""
    name, records = pool.inputs["name"], Records(store)
    with store.transaction():
        if _is_broken(store, pool):
            raise SlicefleetError(f"{name} is broken already.", "Give --repair to make it whole.")
        jobs = records.jobs(cluster=pool.cluster)
        job = next((each for each in jobs if each.is_placed and name in each.pools), None)
        # The last that runs, so that the first worker's log shows how the others fare.
        node = node_name(name, Crew.of(job.jobset).workers - 1 if job else 0)
        fault = Fault(causes.DEAD_HOST.name, node, f"The node {node} has stopped answering.")
        store.put(Resource(asdict(fault), {}, BROKEN, name, pool.cluster))
    supervision = Supervision(records)
    while job and job.is_placed and name in job.pools and _is_broken(store, pool):
        supervision.keep_up()
        time.sleep(SECONDS_BETWEEN_LOOKS)
        job = next(iter(records.jobs(id=job.id, cluster=job.cluster)), None)
    return job


def repair(store: Store, pool: Resource) -> None:
    store.remove(Resource({}, {}, BROKEN, pool.inputs["name"], pool.cluster))
    Supervision(Records(store)).keep_up()


def _is_broken(store: Store, pool: Resource) -> bool:
    return store.get(type=BROKEN, id=pool.inputs["name"], cluster=pool.cluster) is not None
