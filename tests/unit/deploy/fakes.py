"""A fleet's state and its live side, with only what recovery looks at."""

from dataclasses import replace

from pulumi_slicefleet.changes.losses import cluster_settings
from pulumi_slicefleet.observe.model import LiveCluster, LivePool
from pulumi_slicefleet.resources import CLUSTER, POOL
from pulumi_slicefleet.spec.names import FLEET_LABEL
from slicefleet.engine.state import StackState
from slicefleet.stacks import load_stack
from tests.conftest import ROOT

STACK = load_stack(str(ROOT / "stacks/Pulumi.dev.yaml"))
SITE = STACK.spec.site
GROUP = "slicefleet:index:SliceGroup"


def urn(resource_type, name):
    return f"urn:pulumi:dev::slicefleet::{resource_type}::{name}"


def record(resource_type, name, resource_id="", **more):
    fields = {"urn": urn(resource_type, name), "type": resource_type, "custom": True}
    return fields | ({"id": resource_id} if resource_id else {}) | more


def pool_record(index, **more):
    name = f"dev-np-{index}"
    inputs = {"name": name, "cluster": "dev", "project": SITE.project, "location": SITE.region}
    inputs["nodeConfig"] = {"resourceLabels": {FLEET_LABEL: "dev"}}
    fields = {"urn": urn(f"{GROUP}${POOL}", name), "inputs": inputs}
    return record(POOL, name, SITE.pool_id(name)) | fields | more


CLUSTER_RECORD = record(
    CLUSTER,
    "dev",
    SITE.cluster_id,
    provider="gcp",
    inputs={
        "name": "dev",
        "project": SITE.project,
        "location": SITE.region,
        "nodeLocations": [SITE.zone],
        "resourceLabels": {FLEET_LABEL: "dev"},
    },
)


def state(*records, pending=()):
    resources = [CLUSTER_RECORD, record(GROUP, "dev-np", custom=False), *records]
    operations = [{"type": doing, "resource": each} for doing, each in pending]
    return StackState({"deployment": {"resources": resources, "pending_operations": operations}})


def live_pool(index, status="RUNNING", reason="", **more):
    settings = STACK.spec.pools()[0].settings
    return replace(LivePool(f"dev-np-{index}", status, reason, 64, settings, "dev", "np"), **more)


def live(*pools):
    settings = cluster_settings(STACK.spec)
    return LiveCluster("RUNNING", "1.34", "dev", settings, {pool.name: pool for pool in pools})
