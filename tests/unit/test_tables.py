"""The table of pool fields and the records of resource types fit the provider and the program."""

import ast
import json

import pulumi_gcp as gcp
import pytest
from googleapiclient.discovery_cache import get_static_doc

from pulumi_slicefleet.cloud.input_names import inputs_of
from pulumi_slicefleet.plain_data import put_at, value_at
from pulumi_slicefleet.pools.differences import differences
from pulumi_slicefleet.pools.inputs import pool_inputs
from pulumi_slicefleet.pools.settings import FIELDS, PoolSettings
from pulumi_slicefleet.resources import KINDS, POOL, kind_of, rule_at
from pulumi_slicefleet.sizing.system_pool import node_pools
from pulumi_slicefleet.testing import record_stack
from tests.conftest import ROOT
from tests.unit.builders import spec_of, stack_text

STACKS = sorted([*ROOT.glob("stacks/Pulumi.*.yaml"), *ROOT.glob("examples/Pulumi.*.yaml")])
GROUPS = [
    {},
    {"type": "v5litepod-4"},
    {"type": "tpu7x-128"},
    {"capacity": "spot", "diskSizeGb": 200, "maxPodsPerNode": 16, "labels": {"team": "a"}},
    {"capacity": "flex-start", "version": "1.35.1-gke.1000"},
    {"type": "v6e-256", "acceleratorNetwork": True, "zone": "us-central1-b"},
    {"reservation": "mine", "maintenanceInterval": "PERIODIC"},
]


@pytest.mark.parametrize("row", FIELDS, ids=lambda row: f"{row.name}:{row.input_path}")
def test_a_row_names_an_input_of_the_provider_and_a_field_of_gke(row):
    args = "NodePool"
    for name in row.input_path.split("."):
        assert name in inputs_of(getattr(gcp.container, f"{args}Args"), but=())
        args += name[0].upper() + name[1:]

    # The provider talks to the beta API.
    schemas = json.loads(get_static_doc("container", "v1beta1"))["schemas"]
    field = {"$ref": "NodePool"}
    for name in row.gke_path.split("."):
        field = schemas[field["$ref"]]["properties"][name]

    assert rule_at(POOL, row.input_path).effect is row.effect


@pytest.mark.parametrize("group", GROUPS, ids=str)
def test_what_is_sent_reads_back_as_what_was_wanted(group):
    spec = spec_of(np=group)
    for pool in node_pools(spec):
        inputs = pool_inputs(spec.site, pool)
        told = {"config": {"metadata": inputs["nodeConfig"].get("metadata")}}
        for row in FIELDS:
            put_at(told, row.gke_path, value_at(inputs, row.input_path))
        assert differences(pool, PoolSettings.read(told)) == []
        assert differences(pool, PoolSettings.read({})) != []


def test_every_google_type_that_a_shipped_stack_makes_has_a_record():
    made = {each.type for stack in STACKS for each in record_stack(stack)}
    assert {token for token in made if token.startswith("gcp:")} <= KINDS.keys()
    assert POOL in made


@pytest.mark.parametrize("kind", KINDS.values(), ids=lambda kind: kind.name)
def test_a_record_needs_a_section_that_a_stack_can_have(kind):
    project = {"create": True, "folder": "1", "billingAccount": "01AB23-45CD67-89EF01"}
    project["budget"] = {"monthlyAmount": 1}
    text = stack_text(storage={"repository": True}, monitoring={"emails": ["a@example.com"]})
    everything = spec_of(text=f"{text}  slicefleet:project: {json.dumps(project)}")
    assert kind_of(kind.token) is kind
    assert kind.is_needed_by(everything)
    assert kind.is_needed_by(spec_of()) == (not kind.needs)


def test_few_files_read_the_record_of_an_adoption():
    """The rest ask `ClusterPlan`, or a pool's `is_adopted`."""
    readers = {
        "/".join(file.parts[-2:])
        for folder in ("components", "infra")
        for file in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(file.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr == "adopted"
    }
    assert readers == {
        "spec/fleet.py",  # makes the plan
        "checks/adopted.py",  # checks the record itself
        "changes/applied.py",  # stores it in the outputs
        # These hand it on whole.
        "changes/guards.py",
        "plan/simulated_fleet.py",
        "pulumi_slicefleet/fleet.py",
    }
