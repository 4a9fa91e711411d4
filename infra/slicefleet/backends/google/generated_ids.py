"""Finding what a killed run made under an ID that only Google knew: alerts and the like."""

import json
from collections.abc import Mapping

from pulumi_slicefleet.clients.google import Google
from slicefleet.engine.state import Record

_COLLECTIONS = {
    "gcp:monitoring/alertPolicy:AlertPolicy": ("v3", "alertPolicies"),
    "gcp:monitoring/notificationChannel:NotificationChannel": ("v3", "notificationChannels"),
    "gcp:monitoring/dashboard:Dashboard": ("v1", "dashboards"),
}


def lookalikes(config: Mapping[str, str], record: Record) -> list[str] | None:
    """The IDs of those with its title and labels. None if they would not prove it ours."""
    inputs = record["inputs"]
    labels, dashboard = inputs.get("userLabels", {}), inputs.get("dashboardJson")
    # A dashboard's title holds the fleet's name; the others have it in a label.
    if record["type"] not in _COLLECTIONS or not (labels or dashboard) or "project" not in inputs:
        return None
    title = (json.loads(dashboard) if dashboard else inputs).get("displayName")
    version, kind = _COLLECTIONS[record["type"]]
    google = Google(config)
    collection = getattr(google.service("monitoring", version).projects(), kind)()
    where = {"parent" if dashboard else "name": f"projects/{inputs['project']}"}
    return [
        each["name"]
        for page in google.pages(collection, f"list the project's {kind}", **where)
        for each in page.get(kind, ())
        if (each.get("displayName"), each.get("userLabels", {})) == (title, labels)
    ]
