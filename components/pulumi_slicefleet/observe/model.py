"""What is live, and the interface through which the program and the commands learn it."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pulumi_slicefleet.errors import UnreachableError as UnreachableError  # released here
from pulumi_slicefleet.pools.settings import PoolSettings
from pulumi_slicefleet.spec.shapes import Shape
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.spec.tpu import GENERATIONS

UNDER_WAY = ("PROVISIONING", "STOPPING")
"""GKE's words for a cluster or pool that is half made or half gone."""

LATE = r"deadline|not all (instances|nodes)"
STOCKOUT = r"stockout|enough resources|resource_?(pool_)?exhausted|insufficient capacity"
"""Patterns for GKE's reasons."""

_OUT_OF_TIME = "DEADLINE_EXCEEDED"


@dataclass(frozen=True)
class LivePool:
    name: str
    status: str
    """GKE's word: RUNNING, PROVISIONING, RECONCILING, STOPPING, RUNNING_WITH_ERROR or ERROR."""
    reason: str
    """Google's explanation of a status that is not RUNNING."""
    vms: int
    settings: PoolSettings
    """`version` is always the one that the nodes run."""
    fleet: str | None
    """From our label. None on a pool that is not ours."""
    group: str | None
    """From our label. None on the system pool too."""
    is_adopted: bool = False
    """It has no label: `fleet` and `group` are from the stack's `adopted` record."""
    codes: frozenset[str] = frozenset()
    """The canonical codes of its conditions, such as DEADLINE_EXCEEDED."""
    has_public_nodes: bool = False
    has_had_labels: bool = False
    cpu_pool: str | None = None
    """From our label: its key in `cpuPools`."""

    @property
    def is_for_work(self) -> bool:
        """A slice of the fleet's, or one of its `cpuPools`."""
        return bool(self.group or self.cpu_pool)

    @property
    def is_healthy(self) -> bool:
        return self.status == "RUNNING"

    @property
    def is_dead(self) -> bool:
        return self.status in ("ERROR", "RUNNING_WITH_ERROR")

    @property
    def is_repairing(self) -> bool:
        """GKE goes on starting the nodes of a pool that only ran out of time.

        A stock-out's message also says that instances are not running, so codes come first.
        """
        if self.codes:
            return self.is_dead and self.codes == {_OUT_OF_TIME}
        has_a_cause = re.search(f"{STOCKOUT}|quota|reservation", self.reason, re.I)
        return self.is_dead and not has_a_cause and bool(re.search(LATE, self.reason, re.I))

    @property
    def never_came_up(self) -> bool:
        """It has nothing to lose, and an edit is how a stock-out is cured. An adopted one ran."""
        return self.status == "ERROR" and not self.is_adopted

    @property
    def shape(self) -> Shape | None:
        """None unless it has TPUs. Where GKE gives no topology, its chips are taken as one row."""
        family, _, size = self.settings.machine_type.rpartition("-")
        generation = next((g for g in GENERATIONS.values() if g.machine_family == family), None)
        if generation is None or not size.removesuffix("t").isdigit():
            return None
        chips_per_vm = int(size.removesuffix("t"))
        topology = self.settings.topology or str(self.vms * chips_per_vm)
        return Shape(generation, tuple(map(int, topology.split("x"))), chips_per_vm)


@dataclass(frozen=True)
class ClusterSettings:
    """What a cluster is built on. None is "not known", and compares equal to anything."""

    network: str | None = None
    """projects/P/global/networks/N"""
    subnet: str | None = None
    """projects/P/regions/R/subnetworks/S"""
    node_range: str | None = None
    pod_range: str | None = None
    pod_range_name: str | None = None
    service_range: str | None = None
    service_range_name: str | None = None
    """Empty where GKE uses a range of its own."""
    control_plane_range: str | None = None


@dataclass(frozen=True)
class LiveCluster:
    status: str
    version: str
    fleet: str | None
    """From our label. None on a cluster that is not ours."""
    settings: ClusterSettings
    pools: Mapping[str, LivePool]
    """By name; the system pool and other people's pools included."""
    is_adopted: bool = False
    """It has no label: `fleet` is from the stack's `adopted` record."""
    reason: str = ""
    """Google's explanation of a status that is not RUNNING."""
    has_private_nodes: bool = True
    security_group: str | None = None
    """Empty where Google Groups for RBAC has been turned off, and None where it was never on."""
    has_dns_cache: bool = False
    """NodeLocal DNSCache on Dataplane V2, which Pods on the host network cannot get past."""
    has_lustre_driver: bool = False
    raw_mark: str | None = None
    """From our label."""


@dataclass(frozen=True)
class LiveJob:
    """Work that holds slices or `cpuPools` now."""

    name: str
    namespace: str
    pools: frozenset[str]
    awaited: frozenset[str] = frozenset()
    """Those of `pools` that it is not on yet: it is admitted, and may start on any of them."""

    def is_on(self, pool: LivePool) -> bool:
        """Or may start on it, which no job does on a dead one."""
        return pool.name in (self.pools - self.awaited if pool.is_dead else self.pools)


@dataclass(frozen=True)
class CachedImage:
    name: str
    image: str
    ready_nodes: int
    wanted_nodes: int


@dataclass(frozen=True)
class LiveQueue:
    """A ClusterQueue. Each mapping holds chips, by flavor."""

    own: Mapping[str, int]
    used: Mapping[str, int] = field(default_factory=dict)
    may_borrow: Mapping[str, int] = field(default_factory=dict)
    """Only of the flavors that have a limit."""
    waiting: int = 0
    """Jobs."""
    is_in_cohort: bool = False


@dataclass(frozen=True)
class Readiness:
    ready_vms: Mapping[str, int] = field(default_factory=dict)
    """By pool."""
    images: Sequence[CachedImage] = ()
    closed: frozenset[str] = frozenset()
    """The pools that a drain keeps new jobs off."""
    broken: Mapping[str, str] = field(default_factory=dict)
    """Why, for each pool that the recovery controller has closed."""
    maintenance: Mapping[str, str] = field(default_factory=dict)
    """When, for each pool that is due for it: an RFC 3339 time, or `now`."""
    has_recovery: bool | None = None
    """Whether the recovery controller runs. None where there is no telling."""
    blamed: Mapping[str, int] = field(default_factory=dict)
    """By pool, how many attempts of the listed jobs it has ended in the last week."""
    queues: Mapping[str, LiveQueue] = field(default_factory=dict)
    """By name."""
    team_jobs: Mapping[str, Sequence[str]] | None = None
    """By team, the names of the jobs that have not ended. None where there is no telling."""


class FleetReader(Protocol):
    """Each method raises `UnreachableError` when it cannot tell, and makes a bounded number of
    calls however many slices there are, paging aside."""

    def cluster(self, site: Site) -> LiveCluster | None:
        """None if it does not exist, or its project does not yet."""

    def jobs(self, site: Site) -> Sequence[LiveJob]: ...

    def readiness(self, site: Site) -> Readiness: ...

    def existing(self, site: Site, ids: Collection[str]) -> frozenset[str]:
        """Those that exist, of the things that a destroy keeps, by their kinds' `lookup_name`."""


class EmptyReader:
    """A cloud with nothing in it."""

    def cluster(self, site: Site) -> LiveCluster | None:
        return None

    def jobs(self, site: Site) -> Sequence[LiveJob]:
        return ()

    def readiness(self, site: Site) -> Readiness:
        return Readiness()

    def existing(self, site: Site, ids: Collection[str]) -> frozenset[str]:
        return frozenset()
