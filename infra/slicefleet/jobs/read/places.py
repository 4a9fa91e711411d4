"""Which workers a job has, and which container of a worker's pod is meant."""

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery.workers import first_to_fail
from pulumi_slicefleet.spec.job_labels import REPLICATED_JOB_LABEL
from pulumi_slicefleet.spec.job_layout import (
    PATHWAYS_WORKERS,
    is_pathways,
    layout_of,
    replicas,
    tpu_part,
    workers,
)


def check_place(jobset: Json, slice_index: int, worker: int) -> None:
    part = tpu_part(jobset)
    for noun, index, count in (
        ("slice", slice_index, replicas(part)),
        ("worker", worker, workers(part)),
    ):
        if not 0 <= index < count:
            raise SlicefleetError(
                f"The job has no {noun} {index}.", f"Give --{noun} from 0 to {count - 1}."
            )


def container_of(jobset: Json, pod: Json) -> str:
    """Of several that run the command, the one that failed."""
    part = pod["metadata"].get("labels", {}).get(REPLICATED_JOB_LABEL)
    if is_pathways(jobset) and part == PATHWAYS_WORKERS.part:
        return PATHWAYS_WORKERS.container
    return first_to_fail(pod) or layout_of(jobset).container
