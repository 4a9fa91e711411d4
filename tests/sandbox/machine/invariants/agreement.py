"""Where the cloud, the state and the file differ."""

import math
from collections import Counter

from kubernetes.utils import parse_quantity

from pulumi_slicefleet.resources import CLUSTER, POOL
from tests.sandbox.machine.cloud import group_of, name_of
from tests.sandbox.machine.stack import settings_of
from tests.sandbox.machine.states import records_in


def disagreements(record):
    if record.answer.code != 0:
        return
    # Nothing can lead the product to a cluster that neither the state nor the file names.
    lost = {known_id for resource_type, known_id in record.strays if resource_type == CLUSTER}
    ours = [each for each in record.after if lost.isdisjoint((each.id, each.cluster))]
    if record.command.verb == "up":
        yield from _cloud_against_state(ours, record.state, record.strays)
        yield from _cloud_against_file(ours, record.stack, record.strays)
        return
    if left := [each for each in ours if (each.type, each.id) not in record.strays]:
        yield f"{len(left)} resources are left, such as {left[0].id}"
    if records := records_in(record.state):
        yield f"the state still has {len(records)} records"


def _cloud_against_file(ours, stack, strays):
    clusters = [each for each in ours if each.type == CLUSTER]
    if [name_of(each) for each in clusters] != [stack.name]:
        yield f"the clusters are {[name_of(each) for each in clusters]}, not {stack.name}"
        return
    protection = stack.get("cluster.deletionProtection")
    if clusters[0].inputs["deletionProtection"] != protection:
        yield f"the cluster's deletion protection is not {protection}"
    yield from _pools_against_file(stack, [each for each in ours if each.type == POOL])
    yield from _add_ons_against_file(stack, ours, strays)


def _cloud_against_state(resources, state, strays):
    records = records_in(state)
    recorded = Counter((record["type"], record.get("id")) for record in records)
    existing = Counter((each.type, each.id) for each in resources)
    for key in existing - recorded:
        if key[0] == POOL or key not in strays:
            yield f"{' '.join(key)} is outside the state"
    for resource_type, known_id in recorded - existing:
        yield f"{resource_type} {known_id} is only in the state"
    live = {each.id: settings_of(each.inputs) for each in resources if each.type == POOL}
    for record in records:
        if record.get("initErrors"):
            yield f"the state has {record.get('id')} as failed"
        if record["type"] == POOL and record["id"] in live:
            said = settings_of(record["inputs"])
            yield from _differences(name_of(record["id"]), live[record["id"]], said, "state")
    if state.get("pending_operations"):
        yield "the state has pending operations"


def _pools_against_file(stack, pools):
    yield from (f"{name_of(pool)} is {pool.status}" for pool in pools if pool.status != "RUNNING")
    wanted = stack.slices()
    live = {name_of(pool): settings_of(pool.inputs) for pool in pools if group_of(pool)}
    if live.keys() != wanted.keys():
        yield f"the slices are {sorted(live)}, and the file has {sorted(wanted)}"
    for name in sorted(live.keys() & wanted.keys()):
        yield from _differences(name, live[name], wanted[name], "file")
    system = [
        (pool.inputs["nodeConfig"]["machineType"], pool.inputs["nodeCount"])
        for pool in pools
        if not group_of(pool)
    ]
    if system != [(stack.system_machine, stack.get("cluster.systemPool.count", 3))]:
        yield f"the system pools are {system}"


def _add_ons_against_file(stack, resources, strays):
    wanted = Counter()
    for settings in stack.slices().values():
        wanted[settings["topology"]] += math.prod(map(int, settings["topology"].split("x")))
    quota = Counter()
    for queue in (each for each in resources if each.inputs.get("kind") == "ClusterQueue"):
        for group in queue.inputs["spec"].get("resourceGroups", ()):
            for flavor in group["flavors"]:
                chips = sum(parse_quantity(each["nominalQuota"]) for each in flavor["resources"])
                quota[flavor["name"].rpartition("-")[2]] += int(chips)
    if quota != wanted:
        yield f"the quota is {dict(quota)} chips, and the slices have {dict(wanted)}"

    images = {key: each["image"] for key, each in stack.get("imageCache", {}).items()}
    cached = {
        name_of(each): each.inputs["spec"]["template"]["spec"]["containers"][0]["image"]
        for each in resources
        if each.inputs.get("kind") == "DaemonSet"
        and (name_of(each) in images or (each.type, each.id) not in strays)
    }
    if cached != images:
        yield f"the cached images are {cached}, and the file has {images}"


def _differences(name, live, other, where):
    for key, value in live.items():
        if value != other[key]:
            yield f"{name} has {key} {value} in the cloud, and {other[key]} in the {where}"
