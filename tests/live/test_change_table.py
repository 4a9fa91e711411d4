"""Each row of our table of what a change does, put to the real providers."""

import copy

import pytest

from pulumi_slicefleet import resources
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.plain_data import value_at
from tests.edits import set_path
from tests.live.rig import gcp_plugin
from tests.live.rig.diffs import Providers

CONFIG_MAP = "kubernetes:core/v1:ConfigMap"  # for the rows that hold for any Kubernetes object
PROJECT = "gcp:organizations/project:Project"
SUBJECTS = {resources.POOL: "mixed-train-0", CONFIG_MAP: "mixed-resources-configmap"}

# Any other input is text, and gains a suffix.
NEW_VALUES = {
    "amount": {"specifiedAmount": {"units": "1"}},
    "conditions": [{"displayName": "other", "conditionPrometheusQueryLanguage": {"query": "up"}}],
    "controlPlaneEndpointsConfig": {
        "dnsEndpointConfig": {"allowExternalTraffic": True},
        "ipEndpointsConfig": {"enabled": True},
    },
    "deletionProtection": False,
    "enableMultiNetworking": False,
    "ipAllocationPolicy.servicesSecondaryRangeName": "services",
    "ipCidrRange": "10.20.0.0/18",
    "location": "us-east5",
    "maintenancePolicy": {"dailyMaintenanceWindow": {"startTime": "11:00"}},
    "masterAuthorizedNetworksConfig": {"cidrBlocks": [{"cidrBlock": "203.0.113.0/24"}]},
    "maxPodsPerNode": 64,
    "minMasterVersion": "1.35",
    "mtu": 1460,
    "name": "another",
    "network": "projects/my-project/global/networks/another",
    "nodeConfig.diskSizeGb": 200,
    "nodeConfig.flexStart": True,
    "nodeConfig.hostMaintenancePolicy": {"maintenanceInterval": "PERIODIC"},
    "nodeConfig.labels": {"team": "other"},
    "nodeConfig.metadata": {"disable-legacy-endpoints": "true", "other": "value"},
    "nodeConfig.reservationAffinity": {"consumeReservationType": "NO_RESERVATION"},
    "nodeConfig.spot": True,
    "nodeConfig.workloadMetadataConfig": {"mode": "GCE_METADATA"},
    "nodeCount": 3,
    "nodeLocations": ["us-central1-c"],
    "placementPolicy": {"type": "COMPACT", "tpuTopology": "8x16"},
    "privateClusterConfig.masterIpv4CidrBlock": "172.16.0.48/28",
    "region": "us-east5",
    "releaseChannel": {"channel": "STABLE"},
    "secondaryIpRanges": [{"rangeName": "mixed-pods", "ipCidrRange": "10.192.0.0/12"}],
    "serviceAccountId": "projects/-/serviceAccounts/another@my-project.iam.gserviceaccount.com",
    "sourceRanges": ["10.10.0.0/17"],
    "thresholdRules": [{"thresholdPercent": 0.1}],
    "value": 1,
    "version": "1.35.1-gke.1000",
    "workloadPolicy": {"type": "HIGH_THROUGHPUT", "acceleratorTopology": "4x4x8"},
}
VERDICTS = {
    Effect.UPDATE: {"update"},
    Effect.RECREATE_NODES: {"update"},
    Effect.REPLACE: {"replace"},
    Effect.IMPOSSIBLE: {"update", "replace"},  # the provider tries; only Google refuses
}
ROWS = [
    pytest.param(kind, rule, id=f"{kind.rpartition(':')[2]}-{rule.path}")
    for kind in [*resources.KINDS, CONFIG_MAP]
    for rule in resources.rules_for(kind)
]


@pytest.fixture(scope="module")
def providers(every_kind):
    providers = Providers(every_kind)
    # This fleet did not make its project, so that one is read as an import would read it.
    providers.read(PROJECT, "projects/my-project")
    yield providers
    providers.stop()


def subject(providers, kind):
    suffix = SUBJECTS.get(kind, "")
    return next(r for r in providers.state if r["type"] == kind and r["urn"].endswith(suffix))


def with_value(inputs, path, value):
    set_path(changed := copy.deepcopy(inputs), path, value)
    return changed


@pytest.mark.parametrize(("kind", "rule"), ROWS)
def test_the_provider_replaces_exactly_where_the_table_says(providers, kind, rule):
    resource = subject(providers, kind)
    old = value_at(resource["inputs"], rule.path)
    new = NEW_VALUES.get(rule.path, f"{old or 'other'}x")

    verdict = providers.verdict(resource, with_value(resource["inputs"], rule.path, new))

    assert verdict in VERDICTS[rule.effect_of(old, new)]


def test_a_wider_node_range_updates_in_place(providers):
    subnet, wider = subject(providers, resources.SUBNET), "10.10.0.0/17"
    rule = resources.rule_at(resources.SUBNET, "ipCidrRange")

    assert rule.effect_of(subnet["inputs"]["ipCidrRange"], wider) is Effect.UPDATE
    assert providers.verdict(subnet, with_value(subnet["inputs"], rule.path, wider)) == "update"


@pytest.mark.parametrize("kind", [*resources.KINDS, CONFIG_MAP])
def test_unchanged_inputs_are_no_change(providers, kind):
    resource = subject(providers, kind)

    assert providers.verdict(resource, resource["inputs"]) == "same"


def test_the_provider_knows_every_input_but_the_listed_few(providers):
    assert providers.unknown_inputs() == set(gcp_plugin.NEWER_THAN_THE_PROVIDER)
