"""What the record must say of the queues, for the quota to follow `count` and all else to stay."""

from collections.abc import Collection, Iterable

from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec import names
from pulumi_slicefleet.spec.shapes import Shape
from pulumi_slicefleet.spec.site import Site
from slicefleet.adopt.obstacles import other_queue
from slicefleet.adopt.slices import Keys
from slicefleet.adopt.survey import Contents


def queue_record(site: Site, contents: Contents, shapes: Iterable[Shape]) -> Keys:
    leads_to = contents.local_queues.get(names.LOCAL_QUEUE, {}).get("clusterQueue")
    if leads_to not in (None, names.CLUSTER_QUEUE):
        raise other_queue(site, leads_to)
    groups = contents.cluster_queues.get(names.CLUSTER_QUEUE, {}).get("resourceGroups", [])
    in_use = [
        flavor["name"]
        for group in groups
        if names.TPU_RESOURCE in group["coveredResources"]
        for flavor in group["flavors"]
    ]
    flavors: dict[str, str] = {}
    for shape in dict.fromkeys(shapes):
        # One of our own name may be there unused, and could not be made a second time.
        for name in (*in_use, shape.flavor):
            if name not in flavors.values() and _selects(contents.flavors.get(name, {}), shape):
                flavors[shape.name] = name
                break

    record = {
        "flavors": flavors,
        "objects": [
            *({names.CLUSTER_QUEUE} & contents.cluster_queues.keys()),
            *({names.LOCAL_QUEUE} & contents.local_queues.keys()),
            *(name for name in names.PRIORITIES if name in contents.priority_classes),
            *(name for name in site.xpk_config_maps if name in contents.config_maps),
        ],
        "resourceGroups": [] if _only_chips(groups, flavors.values()) else groups,
    }
    return {key: value for key, value in record.items() if value}


def _selects(flavor: Json, shape: Shape) -> bool:
    """xpk leaves the topology out for some clusters."""
    labels = {names.TOPOLOGY_LABEL: shape.topology, **flavor.get("nodeLabels", {})}
    return shape.node_labels.items() <= labels.items()


def _only_chips(groups: list[Json], ours: Collection[str]) -> bool:
    return all(
        flavor["name"] in ours
        and quota["name"] == names.TPU_RESOURCE
        and quota.keys() == {"name", "nominalQuota"}
        for group in groups
        for flavor in group["flavors"]
        for quota in flavor["resources"]
    )
