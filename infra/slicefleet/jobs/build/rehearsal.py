"""A request as the sandbox takes it: what it cannot do is refused, and what it ignores is said."""

from dataclasses import replace

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.job_destination import JobDestination
from pulumi_slicefleet.spec.job_layout import JobLayout
from pulumi_slicefleet.spec.storage import StorageSpec
from pulumi_slicefleet.wording import counted
from slicefleet.jobs.build.draft import Draft, draft_job
from slicefleet.jobs.request import USUAL_PRIORITY, JobRequest, SecretKey

_NO_IMAGE = "none"
_SEE_THE_JOBSET = "Leave it out. --dry-run, without --sandbox, prints what a cluster would get."


def notice(slices: int, workers: int) -> str:
    """For a job of which so many slices, and workers of each, get a process."""
    count = slices * workers
    processes = "1 process" if count == 1 else f"{count} processes"
    return (
        f"The command runs on this machine, with no image, as {processes}: "
        f"{counted(workers, 'worker')} a slice on {counted(slices, 'slice')}. "
        "No Kueue is there, so the job only waits for free slices."
    )


def needs_kueue(what: str, fix: str) -> SlicefleetError:
    return SlicefleetError(f"{what} needs Kueue, and the sandbox has none.", fix)


def draft_for_the_sandbox(
    fleet: FleetSpec, request: JobRequest, destination: JobDestination, layout: JobLayout
) -> Draft:
    """A first job needs neither an image nor storage in its stack, so both are lent."""
    _refuse_the_impossible(request)
    warnings = []
    if request.image is None and fleet.jobs.image is None:
        request = replace(request, image=_NO_IMAGE)
    if fleet.storage is None and (request.code or request.mounts):
        fleet = fleet.model_copy(update={"storage": StorageSpec()})
        warnings.append(
            "The sandbox lends the job its buckets. A real fleet needs `slicefleet:storage: {}` "
            "in its stack."
        )
    if request.priority is not USUAL_PRIORITY:
        warnings.append("--priority has no effect in the sandbox, where no job gives way.")
    if request.report:
        warnings.append("--report sends nothing from the sandbox. The reporter can be imported.")
    draft = draft_job(fleet, request, destination, layout)
    return replace(draft, warnings=[*warnings, *draft.warnings])


def _refuse_the_impossible(request: JobRequest) -> None:
    if request.max_time_seconds is not None:
        raise needs_kueue("--max-time", "Leave it out, and stop the job with `job cancel`.")
    if any(isinstance(each, SecretKey) for each in request.env.values()):
        raise SlicefleetError(
            "--secret needs a Kubernetes Secret, and the sandbox has none.",
            "Give the variable with --env for this rehearsal.",
        )
    for flag, is_given, need in (
        ("--pathways", request.pathways, "Google's Pathways servers"),
        ("--local-checkpoints", request.local_checkpoints is not None, "GKE's checkpoint driver"),
        ("--containers", request.containers > 1, "a VM's chips to share"),
        ("--patch", request.patch, "a real JobSet controller"),
    ):
        if is_given:
            raise SlicefleetError(f"{flag} needs {need}, which the sandbox lacks.", _SEE_THE_JOBSET)
