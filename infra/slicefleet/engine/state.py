"""A stack's state, as `pulumi stack export` gives it."""

from dataclasses import dataclass, replace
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
        """The cluster's own record fills in for a run that ended before its outputs were saved."""
        outputs = [stack.get("outputs") for stack in self.of_type(STACK)]
        applied = Applied.from_outputs(outputs[0] if outputs else None)
        for cluster in self.of_type(CLUSTER):
            if site := site_of(cluster):
                applied = applied or Applied(site, False, bool(self.of_type(NETWORK)))
                if cluster["inputs"].get("deletionProtection"):
                    applied = replace(applied, deletion_protection=True)
        return applied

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
