"""Helm's own lock: the record of an install or upgrade that was killed halfway."""

from collections.abc import Mapping

from pulumi_slicefleet.clients import kinds
from pulumi_slicefleet.clients.kubernetes import METADATA_ONLY, connect
from pulumi_slicefleet.spec.site import Site

_UNFINISHED = "status in (pending-install,pending-upgrade,pending-rollback)"


def forget_unfinished(config: Mapping[str, str], site: Site, release_id: str) -> None:
    """Helm then takes up again from the last finished revision. No running object is touched."""
    namespace, _, release = release_id.rpartition("/")
    doing = f"clear the unfinished Helm release {release}"
    secrets = kinds.SECRETS.path(namespace=namespace or "default")
    labels = f"owner=helm,name={release},{_UNFINISHED}"
    with connect(site, config) as client:
        for record in list(client.list(secrets, doing, labels=labels, form=METADATA_ONLY)):
            client.send("DELETE", f"{secrets}/{record['metadata']['name']}", doing)
