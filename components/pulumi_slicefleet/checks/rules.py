"""A company's rules can be kept: its key, its way out, its mirrors and its reservations' ends."""

from collections.abc import Iterator
from datetime import UTC, datetime

from pulumi_slicefleet.checks.keys import ZONE, size_key
from pulumi_slicefleet.findings import Finding, Key
from pulumi_slicefleet.pools.settings import is_gkes_taint
from pulumi_slicefleet.sizing import nat
from pulumi_slicefleet.sizing.endings import endings
from pulumi_slicefleet.sizing.images import fetched
from pulumi_slicefleet.sizing.system_pool import total_nodes
from pulumi_slicefleet.spec.cpu_pools import CpuPoolSpec
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.network import addresses_of
from pulumi_slicefleet.spec.nodes import tolerations
from pulumi_slicefleet.spec.outputs import is_known
from pulumi_slicefleet.spec.quotas import taints_of
from pulumi_slicefleet.spec.slices import SliceSettings
from pulumi_slicefleet.wording import counted, listed

_KEY: Key = ("encryption", "key")
_NAT_ADDRESSES: Key = ("network", "natAddresses")
_MOST_TOLERATIONS = 8
_ENOUGH_PORTS = 256
"""A guess at what a node needs while it installs packages or fetches data from outside Google."""


def key_is_near(spec: FleetSpec) -> Iterator[Finding]:
    region = spec.site.region
    if (key := spec.encryption) and is_known(key.key) and key.location != region:
        message = f"The key is in {key.location}, and disks and secrets in {region} cannot use it."
        yield Finding("error", "key-elsewhere", _KEY, message, f"Make a key in {region}.", (ZONE,))


def nat_addresses(spec: FleetSpec) -> Iterator[Finding]:
    site, ids = spec.site, spec.network.nat_address_ids(spec.site)
    if not ids:
        return
    given, nodes = len(ids), total_nodes(spec)
    for each in ids:
        if is_known(each + site.project) and not each.startswith(addresses_of(site)):
            message = f"A NAT in {site.project} and {site.region} cannot use {each}."
            yield Finding("error", "invalid-value", _NAT_ADDRESSES, message, "Reserve one there.")
    if spec.network.existing:
        message = "slicefleet makes no NAT in an existing network."
        fix = "Remove this, and ask the network's owners for a fixed way out."
        yield Finding("error", "nat-not-ours", _NAT_ADDRESSES, message, fix)
        return
    ports, have = nat.ports_per_node(given, nodes), counted(given, "address", "addresses")
    fix = f"{nat.nat_addresses(nodes, _ENOUGH_PORTS):,} would give each node {_ENOUGH_PORTS}."
    if ports < nat.MIN_PORTS_PER_VM:
        message = (
            f"{nodes:,} nodes need {nat.nat_addresses(nodes):,} addresses. With {have}, some "
            "could not reach the internet."
        )
        fix = f"Reserve more, and list them here. {fix[:-1]} ports."
        yield Finding("error", "nat-too-small", _NAT_ADDRESSES, message, fix, (size_key(spec),))
    else:
        message = f"With {have}, each of {nodes:,} nodes can have {ports:,} ports at once."
        advice = fix if ports < _ENOUGH_PORTS else "Traffic to Google's APIs takes none."
        yield Finding("note", "nat-addresses", _NAT_ADDRESSES, message, advice)


def taints(spec: FleetSpec) -> Iterator[Finding]:
    sections: dict[Key, SliceSettings | CpuPoolSpec] = {
        ("cpuPools", name): pool for name, pool in spec.cpu_pools.items()
    }
    for name, group in spec.slices.items():
        sections["slices", name] = group
        sections |= {("slices", name, "overrides", k): v for k, v in group.overrides.items()}
    for key, section in sections.items():
        for index, taint in enumerate(section.taints):
            if is_gkes_taint(taint.key):
                message = "This taint belongs to GKE or Kubernetes."
                at = (*key, "taints", str(index))
                yield Finding("error", "reserved-taint", at, message, "Remove it.")


def taints_fit_a_flavor(spec: FleetSpec) -> Iterator[Finding]:
    quotas = spec.quotas()
    for quota, found in taints_of(spec.slices).items():
        if (count := len(tolerations(found))) > _MOST_TOLERATIONS:
            groups = [name for name, each in quotas.items() if each == quota]
            message = (
                f"With GKE's own, the slices of {listed(groups)} have {count} taints, and a flavor "
                f"of Kueue's can tolerate {_MOST_TOLERATIONS}."
            )
            at = ("slices", groups[0], "taints")
            yield Finding("error", "too-many-taints", at, message, "Use fewer.")


def reservations_end(spec: FleetSpec) -> Iterator[Finding]:
    for ending in endings(spec, datetime.now(UTC).date()):
        yield Finding(
            "warning" if ending.is_near else "note",
            "reservation-ends",
            ("slices", ending.group, "until"),
            f"{ending}.",
            "Google deletes a calendar reservation's VMs at its end. Move or park the group first.",
        )


def mirrors(spec: FleetSpec) -> Iterator[Finding]:
    if found := [f"{what} (`{key}`)" for what, key in fetched(spec)]:
        message = f"Without the internet, mirror {listed(found, len(found))}."
        yield Finding("note", "mirror-images", (), message, "Each of those keys takes a mirror.")


RULES = (key_is_near, nat_addresses, taints, taints_fit_a_flavor, reservations_end, mirrors)
