"""Resources that a destroy leaves behind, and the next `up` takes back."""

from collections.abc import Collection

import pulumi

from pulumi_slicefleet.observe.model import FleetReader
from pulumi_slicefleet.spec.site import Site


class Retained:
    """Asks once which of `ids` exist. Spell them as the provider does: any other way replaces."""

    def __init__(self, site: Site, ids: Collection[str], reader: FleetReader | None) -> None:
        self._existing = reader.existing(site, ids) if reader and ids else frozenset()

    def options(self, resource_id: str, parent: pulumi.Resource) -> pulumi.ResourceOptions:
        # Importing what is already in the state, by the same ID, does nothing.
        found = resource_id if resource_id in self._existing else None
        return pulumi.ResourceOptions(parent=parent, retain_on_delete=True, import_=found)
