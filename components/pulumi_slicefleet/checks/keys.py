"""Stack keys that several rules point at."""

from pulumi_slicefleet.findings import Key
from pulumi_slicefleet.pools.model import Pool
from pulumi_slicefleet.spec.fleet import FleetSpec

ZONE: Key = ("gcp:zone",)
NAME: Key = ("name",)


def size_key(spec: FleetSpec) -> Key:
    """The `count` that adds the most VMs."""
    vms = {name: group.count * group.shape.vms for name, group in sorted(spec.slices.items())}
    return ("slices", max(vms, key=vms.__getitem__), "count") if vms else ("slices",)


def zone_key(pool: Pool) -> Key:
    return pool.key_of("zone") if pool.origin.settings.zone else ZONE
