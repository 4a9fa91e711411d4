"""What the fleet costs, and the quota to ask for."""

from collections.abc import Iterator

from pulumi_slicefleet.checks.keys import size_key, zone_key
from pulumi_slicefleet.findings import Finding
from pulumi_slicefleet.sizing.cost import PRICES_DATE, has_own_prices, pool_price
from pulumi_slicefleet.sizing.quota import fleet_quota
from pulumi_slicefleet.sizing.totals import totals_of
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.links import fleet_links

_PRICE_CAVEATS = {
    "reserved": "Reserved slices are priced as on demand: a commitment costs less.",
    "spot": "Spot prices move, and these are undated examples.",
    "flex-start": "Flex-start slices cost this only while they run.",
}


def quota(spec: FleetSpec) -> Iterator[Finding]:
    needed = "; ".join(f"{name}: {amount:,}" for name, amount in fleet_quota(spec).items())
    yield Finding(
        "note",
        "quota",
        size_key(spec),
        f"Quota needed in {spec.site.region}: {needed}.",
        "Google's guide counts an address for each node, though private nodes may take none. "
        f"Ask for quota at {fleet_links(spec.site)['quotas']}",
    )


def prices(spec: FleetSpec) -> Iterator[Finding]:
    pools, region = spec.pools(), spec.site.region
    for pool in pools:
        price, generation = pool_price(pool), pool.shape.generation.name
        if price is None:
            message = f"No {pool.settings.capacity} price is known for {generation}."
            fix = "The fleet's cost is left out; see Google's TPU pricing page."
            yield Finding("warning", "price-unknown", pool.key_of("capacity"), message, fix)
        elif price.region != region:
            message = f"No price is listed for {generation} in {region}; {price.region}'s is used."
            fix = "Check it against your contract."
            yield Finding("warning", "price-borrowed", zone_key(pool), message, fix)

    totals = totals_of(spec)
    if totals.usd_per_hour is not None:
        capacities = {pool.settings.capacity for pool in pools if pool.usd_per_chip_hour is None}
        prices = f"{'your own prices and ' * has_own_prices(pools)}list prices of {PRICES_DATE}"
        rest = "CPU nodes, NAT and file systems" if spec.makes_file_systems else "CPU nodes and NAT"
        caveats = [text for capacity, text in _PRICE_CAVEATS.items() if capacity in capacities]
        cost = (
            f"At {prices}, the slices cost ${totals.usd_per_hour:,.2f} an "
            f"hour, and the cluster, {rest} about ${totals.overhead_usd_per_hour:,.2f}; "
            "disks and traffic are extra."
        )
        fix = "`count: 0` parks the fleet: the cluster, queues and data stay."
        yield Finding("note", "cost", size_key(spec), " ".join([cost, *caveats]), fix)


RULES = (quota, prices)
