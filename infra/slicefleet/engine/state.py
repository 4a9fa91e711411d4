"""A stack's state, as `pulumi stack export` gives it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from pulumi_slicefleet import _sdk
from pulumi_slicefleet._sdk import STACK, Record
from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.resources import CLUSTER, NETWORK, POOL
from pulumi_slicefleet.resources.components import CLUSTER_COMPONENT
from pulumi_slicefleet.spec.names import FLEET_LABEL
from pulumi_slicefleet.spec.site import Site


@dataclass(frozen=True)
class StackState:
    export: dict[str, Any]

    @property
    def resources(self) -> list[Record]:
        return _sdk.records_in(self.export)

    @property
    def pending(self) -> list[tuple[str, Record]]:
        return _sdk.pending_in(self.export)

    @property
    def urns(self) -> set[str]:
        """Of what exists."""
        return {each["urn"] for each in self.resources if not _sdk.awaits_replacement(each)}

    def of_type(self, resource_type: str) -> list[Record]:
        return [record for record in self.resources if record["type"] == resource_type]

    @property
    def sites(self) -> list[Site]:
        """Of the fleets' clusters that it holds, or that a killed run was making."""
        records = [*self.resources, *(record for _, record in self.pending)]
        return list(
            {site.cluster_id: site for site in filter(None, map(site_of, records))}.values()
        )

    @property
    def applied(self) -> Applied | None:
        """The clusters' own records fill in for a run that ended before its outputs were saved."""
        outputs = [stack.get("outputs") for stack in self.of_type(STACK)]
        saved = Applied.from_outputs(outputs[0] if outputs else None)
        said = {each.site.cluster_id: each for each in (saved.clusters if saved else ())}
        known = dict(list(said.items())[:1])
        for cluster in self.of_type(CLUSTER):
            if site := site_of(cluster):
                each = said.get(site.cluster_id) or Applied(
                    site, False, bool(self.of_type(NETWORK))
                )
                if cluster["inputs"].get("deletionProtection"):
                    each = replace(each, deletion_protection=True)
                known[site.cluster_id] = each
        if not known:
            return None
        last, *others = known.values()
        return replace(last, earlier=tuple(others))

    @property
    def in_the_cloud(self) -> list[Record]:
        """The records of real things."""
        return [
            each
            for each in self.resources
            if _sdk.is_custom(each) and not each["type"].startswith("pulumi:")
            if not (_sdk.is_external(each) or _sdk.awaits_replacement(each))
        ]

    def is_older_than(self, moment: datetime | None) -> bool:
        written = _sdk.written_at(self.export)
        return bool(moment and written and datetime.fromisoformat(written) < moment)

    def pool_urns(self, site: Site) -> dict[str, str]:
        """By the pool's name."""
        prefix = site.pool_id("")
        return {
            record["id"].removeprefix(prefix): record["urn"]
            for record in self.of_type(POOL)
            if record.get("id", "").startswith(prefix)
        }

    def with_resources(self, resources: list[Record]) -> "StackState":
        """The same stack with these resources, and nothing pending."""
        return StackState(_sdk.export_with(self.export, resources))


def site_of(record: Record) -> Site | None:
    """None unless it is a fleet's cluster."""
    if record["type"] != CLUSTER:
        return None
    inputs = record.get("inputs", {})
    # An adopted one has no label.
    is_labelled = FLEET_LABEL in inputs.get("resourceLabels", {})
    if not (is_labelled or CLUSTER_COMPONENT in _sdk.ancestor_types_in(record["urn"])):
        return None
    zone = inputs["nodeLocations"][0]
    return Site.model_construct(name=inputs["name"], project=inputs["project"], zone=zone)
