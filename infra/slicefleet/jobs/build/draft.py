"""Everything about a submission that can be worked out on this machine."""

from dataclasses import dataclass

from pulumi_slicefleet.sizing.egress import bucket_warning, image_warning
from pulumi_slicefleet.spec.fleet import FleetSpec
from slicefleet.jobs.build import volumes
from slicefleet.jobs.build.code import Archive, pack
from slicefleet.jobs.build.manifest import Object, Volume, jobset
from slicefleet.jobs.build.plan import JobPlan, plan_job
from slicefleet.jobs.request import JobRequest


@dataclass(frozen=True)
class Draft:
    plan: JobPlan
    volumes: list[Volume]
    archive: Archive | None
    warnings: list[str]

    def jobset(self, submitter: str) -> Object:
        return jobset(self.plan, submitter, self.volumes)


def draft_job(fleet: FleetSpec, request: JobRequest) -> Draft:
    plan = plan_job(fleet, request)
    mounted = volumes.mounted_buckets(plan)
    buckets = [volumes.bucket_of(fleet, mount.bucket) for mount in request.mounts]
    archive = None
    if request.code is not None:
        buckets.append(volumes.code_bucket(fleet))
        archive = pack(request.code)
        mounted.append(volumes.code_volume(buckets[-1], archive.name))
    if request.report:
        mounted.append(volumes.reporter_volume(plan))

    region = fleet.site.region
    warnings = [
        image_warning(plan.image, region, plan.vms),
        *(bucket_warning(each.name, each.location, region, plan.vms) for each in buckets),
    ]
    return Draft(plan, mounted, archive, list(dict.fromkeys(filter(None, warnings))))
