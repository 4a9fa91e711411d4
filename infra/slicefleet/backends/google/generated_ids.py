"""Finding what a killed run made under an ID that only Google knew: alerts and the like."""

import json
from collections.abc import Mapping

from pulumi_slicefleet._sdk import Record
from pulumi_slicefleet.clients.google import Google
from pulumi_slicefleet.resources import kind_of


def find_generated_ids(config: Mapping[str, str], record: Record) -> list[str] | None:
    """The IDs of those with its title and labels. None if they would not prove it ours."""
    kind, inputs = kind_of(record["type"]), record["inputs"]
    labels, dashboard = inputs.get("userLabels", {}), inputs.get("dashboardJson")
    # A dashboard's title holds the fleet's name; the others have it in a label.
    if not (kind.api and kind.collection and (labels or dashboard) and "project" in inputs):
        return None
    title = (json.loads(dashboard) if dashboard else inputs).get("displayName")
    google, plural = Google(config), kind.collection[1].rpartition(".")[2]
    collection = google.collection(kind.api, *kind.collection)
    where = {"parent" if dashboard else "name": f"projects/{inputs['project']}"}
    return [
        each["name"]
        for page in google.pages(collection, f"list the project's {plural}", **where)
        for each in page.get(plural, ())
        if (each.get("displayName"), each.get("userLabels", {})) == (title, labels)
    ]
