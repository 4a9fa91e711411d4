"""The plan that `adopt` shows, as lines and as JSON."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from pulumi_slicefleet.plain_data import grouped
from pulumi_slicefleet.wording import counted, index_ranges, listed

if TYPE_CHECKING:
    from slicefleet.adopt.proposal import Proposal


def lines(proposal: "Proposal", path: Path) -> Iterator[str]:
    spec = proposal.spec
    yield f"Take over {spec.site.cluster_id}, with:"
    for name, group in spec.slices.items():
        pools = f"{spec.site.child(name)}-[{index_ranges(group.indexes)}]"
        yield f"  {counted(group.count, 'slice')} of {group.type}: {pools}"

    yield "\nLeave alone:"
    for why, names in grouped(proposal.left_alone, proposal.left_alone.__getitem__).items():
        yield f"  {listed(names, len(names))}: {why}"

    yield f"\nWrite {path}:"
    yield from (f"  {line}" for line in proposal.text.splitlines())
    yield "\nThis changes nothing in the cloud. The next `up` will:"
    yield from (f"  {change}" for change in proposal.first_up)
    if proposal.limits:
        yield ""
        yield from proposal.limits


def as_json(proposal: "Proposal") -> dict[str, object]:
    return {
        "slices": proposal.slices,
        "leftAlone": [{"name": name, "reason": why} for name, why in proposal.left_alone.items()],
        "nextUp": list(proposal.first_up),
        "limits": list(proposal.limits),
        "stackText": proposal.text,
    }
