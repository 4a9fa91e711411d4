"""Each reservation that the run draws on: its zone, machines, maintenance and free capacity."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pulumi_slicefleet.clients.google import Google, GoogleError
from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.findings import Finding
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.pools.model import Pool
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.wording import counted, listed
from slicefleet.preflight.additions import Additions
from slicefleet.preflight.unread import unread


class _Place(NamedTuple):
    project: str
    zone: str
    reservation: str


class _Stock(NamedTuple):
    """A reservation holds machines of one type, or chips of one family."""

    kind: str
    unit: str
    total: int
    used: int

    def fits(self, pool: Pool) -> bool:
        machine = pool.settings.machine_type
        return self.kind == (machine if self.unit == "VM" else machine.partition("-")[0])

    def taken_by(self, pools: Iterable[Pool]) -> int:
        shapes = [pool.shape for pool in pools if self.fits(pool)]
        return sum(shape.vms if self.unit == "VM" else shape.chips for shape in shapes)


def check(google: Google, spec: FleetSpec, run: Additions) -> Iterator[Finding]:
    released = _by_place(run.released, spec.project_id)
    for place, pools in _by_place(run.built, spec.project_id).items():
        # Only the beta API tells the maintenance interval.
        request = google.service("compute", "beta").reservations().get(**place._asdict())
        try:
            reservation = google.call(request, f"read the reservation {place.reservation}")
        except UnreachableError as error:
            is_missing = isinstance(error, GoogleError) and error.is_missing
            key = pools[0].key_of("reservation")
            yield _missing(place, pools[0]) if is_missing else unread(key, error)
            continue
        stocks = _stocks(reservation)
        yield from _readiness(place, pools[0], reservation)
        for pool in pools:
            yield from _machines(place, pool, stocks)
            yield from _maintenance(place, pool, reservation)
        for stock in stocks:
            yield from _capacity(place, stock, pools, released.get(place, []))


def _by_place(pools: Iterable[Pool], project: str) -> dict[_Place, list[Pool]]:
    """A block or sub-block counts against the reservation that it is part of."""
    found = defaultdict(list)
    for pool in pools:
        named = pool.settings.reservation or ""
        if parts := re.match(r"(?:projects/([^/]+)/reservations/)?([^/]+)", named):
            found[_Place(parts[1] or project, pool.settings.zone, parts[2])].append(pool)
    return dict(found)


def _stocks(reservation: Json) -> list[_Stock]:
    if specific := reservation.get("specificReservation"):
        machine = specific.get("instanceProperties", {}).get("machineType")
        total, used = (int(specific.get(field, 0)) for field in ("count", "inUseCount"))
        return [_Stock(machine, "VM", total, used)] if machine else []

    def chips(field: str) -> dict[str, int]:
        resources = reservation.get("aggregateReservation", {}).get(field, ())
        accelerators = [each["accelerator"] for each in resources if "accelerator" in each]
        return {
            each["acceleratorType"].rpartition("/")[2]: int(each.get("acceleratorCount", 0))
            for each in accelerators
        }

    in_use = chips("inUseResources")
    return [_Stock(k, "chip", n, in_use.get(k, 0)) for k, n in chips("reservedResources").items()]


def _missing(place: _Place, pool: Pool) -> Finding:
    return Finding(
        "error",
        "reservation-missing",
        pool.key_of("reservation"),
        f"{place.project} has no reservation {place.reservation} in {place.zone}.",
        f"`gcloud compute reservations list --project {place.project}` shows each one's name and "
        "zone; the slices must be in that zone.",
    )


def _readiness(place: _Place, pool: Pool, reservation: Json) -> Iterator[Finding]:
    if (status := reservation.get("status", "READY")) != "READY":
        message = f"The reservation {place.reservation} is {status}, not READY."
        fix = "Its slices may fail until it is."
        yield Finding("warning", "reservation-not-ready", pool.key_of("reservation"), message, fix)
    if reservation.get("specificReservationRequired") is False:
        yield Finding(
            "error",
            "reservation-not-specific",
            pool.key_of("reservation"),
            f"The reservation {place.reservation} is for any matching VM, so it cannot be named.",
            "Have it made again with --require-specific-reservation, or leave `reservation` out: "
            "slices on demand then draw on it by themselves.",
        )


def _machines(place: _Place, pool: Pool, stocks: Sequence[_Stock]) -> Iterator[Finding]:
    key, name = pool.key_of("reservation"), place.reservation
    if not stocks:
        message = f"The reservation {name} does not say what it holds, so that is not checked."
        yield Finding("warning", "not-checked", key, message)
    elif not any(stock.fits(pool) for stock in stocks):
        yield Finding(
            "error",
            "reservation-machine-type",
            key,
            f"The reservation {name} holds {listed([stock.kind for stock in stocks])}, "
            f"and {pool.shape.name} needs {pool.settings.machine_type}.",
            "Change the group's `type`, or name another reservation.",
        )


def _maintenance(place: _Place, pool: Pool, reservation: Json) -> Iterator[Finding]:
    properties = reservation.get("specificReservation", {}).get("instanceProperties", {})
    theirs, ours = properties.get("maintenanceInterval"), pool.settings.maintenance_interval
    if theirs and theirs != ours and (ours or theirs == "PERIODIC"):
        yield Finding(
            "error" if ours else "warning",
            "reservation-interval",
            pool.key_of("maintenance_interval"),
            f"The reservation {place.reservation} has the maintenance interval {theirs}, and "
            f"these slices {f'ask for {ours}' if ours else 'name none'}. The two must agree.",
            "Leave `maintenanceInterval` out."
            if theirs == "RECURRENT"
            else f"Set `maintenanceInterval: {theirs}`.",
            involves=(pool.key_of("reservation"),),
        )


def _capacity(
    place: _Place, stock: _Stock, built: Sequence[Pool], released: Sequence[Pool]
) -> Iterator[Finding]:
    needed = stock.taken_by(built) - stock.taken_by(released)
    free = max(0, stock.total - stock.used)
    if needed > free:
        last = [pool for pool in built if stock.fits(pool)][-1]
        room = counted(free // stock.taken_by([last]), "more slice")
        yield Finding(
            "error",
            "reservation-full",
            ("slices", last.group, "count"),
            f"This run needs {counted(needed, f'more {stock.unit}')} of the reservation "
            f"{place.reservation}, where {free:,} of {stock.total:,} are free: room for {room}.",
            "Lower `count`, or put the rest on another reservation with `overrides`. "
            "To swap one slice for another, remove the old one in a run of its own first.",
        )
