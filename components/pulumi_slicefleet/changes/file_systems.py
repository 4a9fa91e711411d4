"""No edit deletes a file system. One that takes it from the fleet still needs consent."""

from collections.abc import Iterator

from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.observe.model import FleetReader, LiveCluster
from pulumi_slicefleet.resources.file_systems import lookup_name, peering_range_lookup_name
from pulumi_slicefleet.spec.file_systems import FileSystem
from pulumi_slicefleet.spec.fleet import FleetSpec


def given_up(spec: FleetSpec, applied: Applied | None, reader: FleetReader) -> list[FileSystem]:
    """Those that the last run made, that still exist, and that the stack no longer has."""
    if applied is None:
        return []
    wanted = {lookup_name(each) for each in spec.file_systems().values()}
    dropped = {
        name: each for each in applied.file_systems if (name := lookup_name(each)) not in wanted
    }
    return (
        [dropped[name] for name in sorted(reader.existing(applied.site, dropped))]
        if dropped
        else []
    )


def require_possible(
    spec: FleetSpec, applied: Applied | None, live: LiveCluster | None, reader: FleetReader
) -> None:
    """Google would refuse these only after the rest of the edit had been made."""
    edits = list(_impossible_edits(spec, applied, live)) if applied else []
    existing = reader.existing(spec.site, {name for name, _ in edits}) if edits else ()
    for name, why in edits:
        if name in existing:
            raise SlicefleetError(
                f"Nothing was changed: a file system cannot take this edit ({why}).",
                "Undo it. For a new file system use another key, and for a new network another "
                "`name`; then copy the data.",
            )


def _impossible_edits(
    spec: FleetSpec, applied: Applied, live: LiveCluster | None
) -> Iterator[tuple[str, str]]:
    """Each with the lookup name of what stands in its way."""
    site, network = spec.site, spec.network
    before = {each.id: each for each in applied.file_systems}
    for now in spec.file_systems().values():
        if not (now.is_made and (was := before.get(now.id))):
            continue
        if live and live.settings.network not in (None, network.network_id(site)):
            yield lookup_name(now), f"network.existing: {now.name} is on {live.settings.network}"
        if was.size_gib and not now.can_grow_from(was.size_gib):
            sizes = f"{was.size_gib:,} -> {now.size_gib:,}"
            yield lookup_name(now), f"storage.fileSystems.{now.key}.sizeGib: {sizes}"
    if not network.existing and applied.peering_range not in (None, network.peering_range):
        name = peering_range_lookup_name(network, site)
        yield name, f"network.peeringRange: {applied.peering_range} -> {network.peering_range}"
