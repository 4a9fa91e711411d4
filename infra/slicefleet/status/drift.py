"""Where the live fleet is not what its stack file says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pulumi_slicefleet.changes.losses import differences, losses
from pulumi_slicefleet.observe.model import CachedImage, LiveCluster, LivePool
from pulumi_slicefleet.sizing.system_pool import system_nodes
from pulumi_slicefleet.spec.fields import is_older
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.wording import or_unset

Kind = Literal["missing", "extra", "changed", "foreign"]

_MISSING = "in the stack file, and does not exist"
_EXTRA = "exists, and is not in the stack file"
_FOREIGN = "was not made by this stack"


@dataclass(frozen=True)
class Drift:
    name: str
    """Of the pool, cluster or cached image."""
    kind: Kind
    key: str
    message: str

    def as_json(self) -> dict[str, object]:
        return {"name": self.name, "kind": self.kind, "key": self.key, "message": self.message}


def find_drift(
    spec: FleetSpec, live: LiveCluster | None, images: Sequence[CachedImage] | None
) -> list[Drift]:
    """`images` is None where they are not known."""
    if live is None:
        return [Drift(spec.name, "missing", "name", _MISSING), *_slices(spec, None)]
    return [
        *_cluster(spec, live),
        *(() if spec.adopted else _system_pool(spec, live.pools.get(spec.site.system_pool_name))),
        *_slices(spec, live),
        *(() if images is None else _images(spec, images)),
    ]


def is_slice_of(spec: FleetSpec, pool: LivePool) -> bool:
    return pool.fleet == spec.name and pool.group is not None


def _changed(name: str, key: str, live: object, wanted: object) -> Drift:
    message = f"is {or_unset(live)}, and the stack file says {or_unset(wanted)}"
    return Drift(name, "changed", key, message)


def _cluster(spec: FleetSpec, live: LiveCluster) -> Iterator[Drift]:
    if live.fleet != spec.name:
        yield Drift(spec.name, "foreign", "name", _FOREIGN)
        return
    for loss in losses(spec, None, live):
        if loss.pool is None:
            yield Drift(spec.name, "changed", loss.key, loss.why.removeprefix(f"{loss.key}: "))
    if spec.cluster.version and is_older(live.version, spec.cluster.version):
        yield _changed(spec.name, "cluster.version", live.version, spec.cluster.version)


def _system_pool(spec: FleetSpec, live: LivePool | None) -> Iterator[Drift]:
    name, key, wanted = spec.site.system_pool_name, "cluster.systemPool", spec.cluster.system_pool
    if live is None:
        yield Drift(name, "missing", key, _MISSING)
        return
    sides = {
        "machineType": (live.settings.machine_type, wanted.machine_type),
        "zone": (live.settings.zone, wanted.zone or spec.zone),
        "count": (live.vms, system_nodes(spec)),
    }
    for field, (found, stated) in sides.items():
        if found != stated:
            yield _changed(name, f"{key}.{field}", found, stated)


def _slices(spec: FleetSpec, live: LiveCluster | None) -> Iterator[Drift]:
    pools = dict(live.pools) if live else {}
    for wanted in spec.pools():
        found, key = pools.pop(wanted.name, None), f"slices.{wanted.group}"
        if found is None:
            yield Drift(wanted.name, "missing", key, _MISSING)
        elif not is_slice_of(spec, found):
            yield Drift(wanted.name, "foreign", key, _FOREIGN)
        else:
            for each in differences(wanted, found.settings):
                yield _changed(wanted.name, each.key, each.old, each.new)
    for pool in pools.values():
        if is_slice_of(spec, pool):
            yield Drift(pool.name, "extra", f"slices.{pool.group}", _EXTRA)


def _images(spec: FleetSpec, images: Sequence[CachedImage]) -> Iterator[Drift]:
    cached = {each.name: each.image for each in images}
    for name in sorted(cached.keys() | spec.image_cache.keys()):
        key = f"imageCache.{name}"
        if name not in cached:
            yield Drift(name, "missing", key, _MISSING)
        elif name not in spec.image_cache:
            yield Drift(name, "extra", key, _EXTRA)
        elif cached[name] != spec.image_cache[name].image:
            yield _changed(name, f"{key}.image", cached[name], spec.image_cache[name].image)
