"""List prices in US dollars.

TPUs: cloud.google.com/tpu/pricing, by way of two public transcriptions that agree. Spot prices
move daily; these are undated examples from SkyPilot's catalog. The rest: the pricing pages of GKE,
Cloud NAT and Compute Engine (E2, us-central1).
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pulumi_slicefleet.pools.model import Pool
from pulumi_slicefleet.sizing.machines import GIB, Resources
from pulumi_slicefleet.sizing.nat import nat_addresses
from pulumi_slicefleet.spec.site import region_of
from pulumi_slicefleet.spec.slices import Capacity

PRICES_DATE = "October 2026"
HOURS_A_MONTH = 730

# Per chip-hour: on demand, flex-start, spot. A generation's first region stands in for the rest.
_CHIP_HOUR: Mapping[str, Mapping[str, tuple[float, float | None, float | None]]] = {
    "v4": {"us-central2": (3.22, None, None)},
    "v5e": {
        "us-central1": (1.20, 0.60, 0.245),
        "us-west4": (1.20, 0.60, 0.48),
        "us-south1": (1.416, 0.60, 0.566),
        "europe-west4": (1.56, 0.60, 0.405),
    },
    "v5p": {"us-east5": (4.20, 2.10, 1.68)},
    "v6e": {
        "us-east1": (2.70, 1.35, 0.573),
        "us-east5": (2.70, 1.35, 1.35),
        "europe-west4": (2.97, 1.35, 1.037),
        "asia-northeast1": (3.24, 1.35, 0.858),
    },
    "tpu7x": {"us-central1": (12.00, 6.00, None)},
}
_CLUSTER_HOUR = 0.10
_CPU_HOUR, _GIB_HOUR = 0.02181159, 0.00292353
_NAT_VM_HOUR, _NAT_MOST_PER_HOUR, _NAT_ADDRESS_HOUR = 0.0014, 0.044, 0.005


@dataclass(frozen=True)
class Price:
    usd_per_chip_hour: float
    region: str
    """Where this price holds: another region than the one asked for, if that has none listed."""


def chip_price(
    generation: str, region: str | None = None, capacity: Capacity = "on-demand"
) -> Price | None:
    """A reservation is priced as on demand, its ceiling: the discount is in your contract."""
    regions = _CHIP_HOUR.get(generation)
    if not regions:
        return None
    priced_in = region if region and region in regions else next(iter(regions))
    on_demand, flex_start, spot = regions[priced_in]
    usd = {"flex-start": flex_start, "spot": spot}.get(capacity, on_demand)
    return None if usd is None else Price(usd, priced_in)


def pool_price(pool: Pool) -> Price | None:
    settings = pool.settings
    if pool.usd_per_chip_hour is not None:
        return Price(pool.usd_per_chip_hour, region_of(settings.zone))
    return chip_price(pool.shape.generation.name, region_of(settings.zone), settings.capacity)


def has_own_prices(pools: Iterable[Pool]) -> bool:
    """Whether the stack's price takes the list price's place for any of them."""
    return any(pool.usd_per_chip_hour is not None for pool in pools)


def slices_usd_per_hour(pools: Iterable[Pool]) -> float | None:
    """None if any of them has no known price."""
    total = 0.0
    for pool in pools:
        price = pool_price(pool)
        if price is None:
            return None
        total += price.usd_per_chip_hour * pool.shape.chips
    return round(total, 2)


def machines_usd_per_hour(size: Resources) -> float:
    """At E2 prices, on demand."""
    return size.millicpu / 1000 * _CPU_HOUR + size.memory_mib / GIB * _GIB_HOUR


def overhead_usd_per_hour(
    cpu_machines: Resources, nodes_behind_nat: int, storage_usd_per_month: float = 0
) -> float:
    """The cluster's fee, the CPU nodes, the NAT without its traffic, and file systems."""
    machines = machines_usd_per_hour(cpu_machines) + storage_usd_per_month / HOURS_A_MONTH
    nat = min(nodes_behind_nat * _NAT_VM_HOUR, _NAT_MOST_PER_HOUR)
    addresses = nat_addresses(nodes_behind_nat) * _NAT_ADDRESS_HOUR
    return round(_CLUSTER_HOUR + machines + nat + addresses, 2)
