"""Everything that `status` says, gathered in a few questions to the reader."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TypeVar

from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.observe.model import (
    CachedImage,
    FleetReader,
    LiveCluster,
    LiveJob,
    LivePool,
    Readiness,
)
from pulumi_slicefleet.resources.file_systems import lookup_name
from pulumi_slicefleet.sizing.endings import Ending, endings
from pulumi_slicefleet.sizing.system_pool import counted_cpu_pools
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.site import Site
from slicefleet.status.drift import Drift, find_drift, is_slice_of
from slicefleet.status.slices import SliceStatus, job_name, pool_json
from slicefleet.status.teams import TeamStatus, common_slices, missing_slices, teams_in

_Answer = TypeVar("_Answer")
_AGAIN_AND_AGAIN = 3


@dataclass(frozen=True)
class Unknown:
    what: str
    error: UnreachableError


@dataclass(frozen=True)
class FleetStatus:
    spec: FleetSpec
    cluster: LiveCluster | None
    slices: Sequence[SliceStatus]
    jobs: Sequence[LiveJob] | None
    """None where Kubernetes could not be asked, as with `readiness`."""
    readiness: Readiness | None
    drift: Sequence[Drift]
    unknown: Sequence[Unknown] = ()
    cpu_work: Mapping[str, Sequence[LiveJob]] = field(default_factory=dict)
    """What runs on each of `cpu_pools`. `jobs` has only what is on slices."""
    file_systems: Mapping[str, bool | None] = field(default_factory=dict)
    """Whether each exists, by its key. None where Google would not say."""
    endings: Sequence[Ending] = ()

    @property
    def cpu_pools(self) -> list[LivePool]:
        pools = self.cluster.pools.values() if self.cluster else ()
        ours = (pool for pool in pools if pool.cpu_pool and pool.fleet == self.spec.name)
        # GKE lists them as they were made, and they are made side by side.
        return sorted(ours, key=lambda pool: pool.name)

    @property
    def system_pool(self) -> LivePool | None:
        return self.cluster.pools.get(self.spec.site.system_pool_name) if self.cluster else None

    @property
    def other_pools(self) -> list[LivePool]:
        """Those that somebody else added."""
        pools = self.cluster.pools.values() if self.cluster else ()
        ours = {pool.name for pool in counted_cpu_pools(self.spec)} | {
            e.name for e in self.cpu_pools
        }
        return [
            pool for pool in pools if pool.name not in ours and not is_slice_of(self.spec, pool)
        ]

    @property
    def images(self) -> Sequence[CachedImage] | None:
        return self.readiness.images if self.readiness else None

    @property
    def teams(self) -> list[TeamStatus] | None:
        return teams_in(self.spec, self.readiness.queues) if self.readiness else None

    @property
    def common(self) -> dict[str, int]:
        """With teams, the slices in no share, by type."""
        return common_slices(self.spec, self.readiness.queues) if self.readiness else {}

    @property
    def shared_but_missing(self) -> dict[str, int]:
        """With teams, the slices that have gone or failed since the shares were fitted."""
        groups = [each.group for each in self.slices if not each.pool.is_dead]
        return missing_slices(self.spec, self.readiness.queues, groups) if self.readiness else {}

    @property
    def usd_per_hour(self) -> float | None:
        return _cost(self.slices)

    @property
    def idle_usd_per_hour(self) -> float | None:
        return None if self.jobs is None else _cost(each for each in self.slices if not each.jobs)

    @property
    def closed(self) -> list[str] | None:
        """The slices that a drain keeps new jobs off."""
        return sorted(self.readiness.closed) if self.readiness else None

    @property
    def suspects(self) -> dict[str, int]:
        """The slices that have been the culprit again and again, and how often."""
        blamed = self.readiness.blamed if self.readiness else {}
        names = (each.pool.name for each in self.slices)
        return {name: blamed[name] for name in names if blamed.get(name, 0) >= _AGAIN_AND_AGAIN}

    @property
    def is_recovery_down(self) -> bool:
        is_missing = self.readiness is not None and self.readiness.has_recovery is False
        return is_missing and self.spec.has_recovery

    def ready_vms(self, pool: LivePool) -> int | None:
        return _ready_vms(self.readiness, pool)

    def as_json(self) -> dict[str, object]:
        cluster, system, jobs, images = self.cluster, self.system_pool, self.jobs, self.images
        return {
            "cluster": cluster
            and {"name": self.spec.name, "status": cluster.status, "version": cluster.version},
            "pools": [each.as_json() for each in self.slices],
            "systemPool": system and pool_json(system, self.ready_vms(system)),
            "cpuPools": [
                pool_json(pool, self.ready_vms(pool))
                | {"work": None if jobs is None else [*map(job_name, self.cpu_work[pool.name])]}
                for pool in self.cpu_pools
            ],
            "fileSystems": [
                {"key": key, "kind": each.kind, "id": each.id, "exists": self.file_systems.get(key)}
                | {"sizeGib": each.size_gib, "usdPerMonth": each.usd_per_month}
                for key, each in self.spec.file_systems().items()
            ],
            "endings": [
                {"group": each.group, "until": each.day.isoformat(), "daysLeft": each.days_left}
                for each in self.endings
            ],
            "otherPools": [pool_json(pool, self.ready_vms(pool)) for pool in self.other_pools],
            "jobs": None if jobs is None else [self._job_json(job) for job in jobs],
            "teams": None if self.teams is None else [each.as_json() for each in self.teams],
            "common": self.common,
            "images": None if images is None else [_image_json(image) for image in images],
            "closed": self.closed,
            "broken": self.readiness and dict(self.readiness.broken),
            "maintenance": self.readiness and dict(self.readiness.maintenance),
            "suspects": self.suspects,
            "recoveryDown": self.is_recovery_down,
            "drift": [each.as_json() for each in self.drift],
            "usdPerHour": self.usd_per_hour,
            "idleUsdPerHour": self.idle_usd_per_hour,
            "unknown": [
                {"what": each.what, "message": each.error.message, "fix": each.error.fix}
                for each in self.unknown
            ],
        }

    def _job_json(self, job: LiveJob) -> dict[str, object]:
        return {
            "name": job_name(job),
            "pools": sorted(job.pools - job.awaited),
            "starting": is_starting(job),
        }


def is_starting(job: LiveJob) -> bool:
    return bool(job.awaited) or not job.pools


def read_status(spec: FleetSpec, reader: FleetReader) -> FleetStatus:
    """Raises if Google cannot be asked. What Kubernetes will not say is reported as unknown."""
    cluster = reader.cluster(spec.site)
    if cluster is None:
        return FleetStatus(spec, None, (), (), Readiness(), find_drift(spec, None, None))

    unknown: list[Unknown] = []

    def ask(question: Callable[[Site], _Answer], what: str) -> _Answer | None:
        try:
            return question(spec.site)
        except UnreachableError as error:
            unknown.append(Unknown(what, error))
            return None

    readiness = ask(reader.readiness, "ready VMs and cached images")
    jobs = ask(reader.jobs, "jobs and idle cost")
    on_pool: dict[str, list[LiveJob]] = defaultdict(list)
    for job in jobs or ():
        for name in job.pools - job.awaited:
            on_pool[name].append(job)
    prices = {name: group.usd_per_chip_hour for name, group in spec.slices.items()}
    slices = [
        SliceStatus(
            pool,
            _ready_vms(readiness, pool),
            None if jobs is None else (*on_pool[name],),
            prices.get(pool.group or ""),
        )
        for name, pool in cluster.pools.items()
        if is_slice_of(spec, pool)
    ]
    slices.sort(key=lambda each: (each.group, each.index))
    cpu_work = {name: on_pool[name] for name, pool in cluster.pools.items() if pool.cpu_pool}
    names = {key: lookup_name(each) for key, each in spec.file_systems().items()}
    found = (
        ask(lambda site: reader.existing(site, names.values()), "file systems") if names else None
    )
    there = {key: None if found is None else name in found for key, name in names.items()}
    return FleetStatus(
        spec,
        cluster,
        slices,
        jobs and _on_slices(jobs, frozenset(cpu_work)),
        readiness,
        find_drift(spec, cluster, readiness.images if readiness else None, there),
        unknown,
        cpu_work,
        there,
        endings(spec, datetime.now(UTC).date()),
    )


def _on_slices(jobs: Sequence[LiveJob], cpu_pools: frozenset[str]) -> list[LiveJob]:
    return [
        replace(job, pools=job.pools - cpu_pools)
        for job in jobs
        if not (job.pools and job.pools <= cpu_pools)
    ]


def _ready_vms(readiness: Readiness | None, pool: LivePool) -> int | None:
    return readiness.ready_vms.get(pool.name, 0) if readiness else None


def _cost(slices: Iterable[SliceStatus]) -> float | None:
    total = 0.0
    for each in slices:
        if (usd := each.usd_per_hour) is None:
            return None
        total += usd
    return round(total, 2)


def _image_json(image: CachedImage) -> dict[str, object]:
    return {
        "name": image.name,
        "image": image.image,
        "readyNodes": image.ready_nodes,
        "nodes": image.wanted_nodes,
    }
