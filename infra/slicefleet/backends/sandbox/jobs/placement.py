"""Which slices are free for a job. This is all that the sandbox does of Kueue's work."""

from pulumi_slicefleet.observe.model import LivePool
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.resources import POOL
from pulumi_slicefleet.spec.job_layout import command_container, pod_spec, tpu_part
from pulumi_slicefleet.spec.names import QUOTA_LABEL, TPU_RESOURCE
from pulumi_slicefleet.spec.quotas import Quota
from pulumi_slicefleet.spec.site import pool_index
from slicefleet.backends.sandbox.jobs.records import LocalJob
from slicefleet.backends.sandbox.reader import as_live
from slicefleet.backends.sandbox.store import BROKEN, CLOSED, JOB, Store


def free_slices(store: Store, job: LocalJob) -> list[str]:
    """In the order in which they are given out."""
    cluster = job.cluster
    taken = {
        name for each in store.find(type=JOB, cluster=cluster) for name in each.inputs["pools"]
    }
    taken |= {
        each.id for kind in (CLOSED, BROKEN) for each in store.find(type=kind, cluster=cluster)
    }
    rows = (
        row for row in store.find(type=POOL, cluster=cluster) if row.inputs["name"] not in taken
    )
    free = [pool for pool in map(as_live, rows) if pool.is_healthy and _suits(pool, job.jobset)]
    return [pool.name for pool in sorted(free, key=lambda e: (e.group or "", pool_index(e.name)))]


def _suits(pool: LivePool, jobset: Json) -> bool:
    if (shape := pool.shape) is None:
        return False
    labels = Quota(shape, pool.settings.labels.get(QUOTA_LABEL)).node_labels
    chips = int(command_container(jobset)["resources"]["limits"][TPU_RESOURCE])
    selector: dict[str, str] = pod_spec(tpu_part(jobset))["nodeSelector"]
    return labels.items() <= selector.items() and shape.chips_per_vm == chips
