"""The pools that specs stand for. A key with the name of a pool field sets that field."""

from collections.abc import Collection
from typing import Any

from pulumi_slicefleet.findings import Key
from pulumi_slicefleet.pools.model import CpuPool, Pool
from pulumi_slicefleet.pools.settings import SETTING_FIELDS, PoolSettings
from pulumi_slicefleet.spec.base import Spec
from pulumi_slicefleet.spec.cluster import (
    DEFAULT_ACCOUNT,
    SYSTEM_DISK_GB,
    SYSTEM_PODS_PER_NODE,
    ClusterSpec,
)
from pulumi_slicefleet.spec.names import ACCELERATOR_NETWORK_LABEL
from pulumi_slicefleet.spec.site import Site
from pulumi_slicefleet.spec.slices import SliceGroupSpec, SliceSettings

SYSTEM_POOL: Key = ("cluster", "systemPool")


def keyed_settings(spec: type[Spec]) -> list[str]:
    """The pool fields that this kind of spec has a key for."""
    keys = spec.model_fields
    return [row.name for row in SETTING_FIELDS if row.name in keys]


def pools_of(
    site: Site,
    group: str,
    spec: SliceGroupSpec,
    service_account: str | None,
    workload_identity: bool | None = None,
    adopted: Collection[str] = (),
) -> list[Pool]:
    shape = spec.shape
    policy = spec.workload_policy or shape.workload_policy

    def settings_of(stated: SliceSettings) -> PoolSettings:
        driver = {ACCELERATOR_NETWORK_LABEL: "true"} if stated.accelerator_network else {}
        return _settings(
            site,
            stated,
            machine_type=shape.machine_type,
            topology=shape.topology if shape.is_multi_host and not policy else None,
            workload_policy=policy,
            service_account=service_account,
            labels={**stated.labels, **driver},
            workload_identity=workload_identity,
        )

    by_index = spec.settled()
    # Slices under the same overrides share one object, so a large group is worked out once.
    distinct = {id(each): each.settings for each in by_index.values()}
    settings = {key: settings_of(stated) for key, stated in distinct.items()}
    names = {index: site.pool_name(group, index) for index in by_index}
    return [
        Pool(names[index], group, index, shape, settings[id(each)], each, names[index] in adopted)
        for index, each in by_index.items()
    ]


def system_pool_of(site: Site, cluster: ClusterSpec, nodes: int) -> CpuPool:
    """`nodes` sizes it where the spec does not."""
    stated = cluster.system_pool
    settings = _settings(
        site,
        stated,
        max_pods_per_node=SYSTEM_PODS_PER_NODE,
        disk_size_gb=SYSTEM_DISK_GB,
        service_account=cluster.node_account(site) or DEFAULT_ACCOUNT,
        workload_identity=True,
    )
    keyed = frozenset(keyed_settings(type(stated)))
    name = site.system_pool_name
    return CpuPool(name, "system", stated.count or nodes, settings, SYSTEM_POOL, keyed)


def _settings(site: Site, spec: Spec, **decided: Any) -> PoolSettings:
    """What the caller decided, else what the spec says, else what a bare pool there has."""
    values = {name: getattr(spec, name) for name in keyed_settings(type(spec))}
    stated = {name: value for name, value in values.items() if value is not None}
    bare = vars(PoolSettings.read({"locations": [site.zone]}))
    return PoolSettings(**(bare | stated | decided))
