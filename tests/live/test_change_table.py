"""Our table of what a change does, put to the real providers: each row, and each input we send."""

import copy

import pytest

from pulumi_slicefleet import resources
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.plain_data import value_at
from pulumi_slicefleet.resources import BUCKET, CLUSTER, FIREWALL, NETWORK, POOL, PROJECT, SUBNET
from pulumi_slicefleet.stackfile.config import read_config
from pulumi_slicefleet.testing import record_config
from tests.edits import edited, set_path
from tests.live import other_values
from tests.live.leaves import leaves
from tests.live.rig import gcp_plugin, shared
from tests.live.rig.diffs import Providers
from tests.live.rig.isolation import ROOT

CONFIG_MAP = "kubernetes:core/v1:ConfigMap"  # for the rows that hold for any Kubernetes object
PRIORITY_CLASS = "kubernetes:scheduling.k8s.io/v1:PriorityClass"
SUBJECTS = {POOL: "mixed-train-0", CONFIG_MAP: "mixed-resources-configmap"}
GUARDED = (CLUSTER, POOL, SUBNET)

VERDICTS = {Effect.UPDATE: "update", Effect.RECREATE_NODES: "update", Effect.REPLACE: "replace"}
# What the provider tries where the table says that the API will refuse.
ATTEMPTS = {
    (SUBNET, "secondaryIpRanges"): "update",
    (BUCKET, "location"): "replace",
    (PRIORITY_CLASS, "value"): "update",
}
# The keys that bring inputs which the shared fleet does not have.
OPTIONAL_KEYS = {
    "cluster.authorizedNetworks": ["203.0.113.0/24"],
    "cluster.version": "1.35.1-gke.1000",
    "network.serviceRange": "10.8.0.0/20",
    "project.create": True,
    "project.folder": "123456789012",
    "slices.debug.version": "1.35.1-gke.1000",
}

# Known faults, by type. Each is a strict expected failure, so a fix must take it off its list.
HAS_NO_ROW = {
    CLUSTER: [
        "addonsConfig.gcsFuseCsiDriverConfig.enabled",
        "authenticatorGroupsConfig.securityGroup",
        "datapathProvider",
        "ignoreNodeCountChanges",
        "initialNodeCount",
        "networkingMode",
        "privateClusterConfig.enablePrivateNodes",
        "removeDefaultNodePool",
        "resourceLabels.slicefleet-fleet",
        "skipNodePoolRefresh",
        "workloadIdentityConfig.workloadPool",
    ],
    POOL: [
        "autoscaling.locationPolicy",
        "autoscaling.maxNodeCount",
        "autoscaling.minNodeCount",
        "management.autoRepair",
        "management.autoUpgrade",
        "nodeConfig.gvnic.enabled",
        "nodeConfig.oauthScopes[]",
        "nodeConfig.resourceLabels.slicefleet-fleet",
        "nodeConfig.resourceLabels.slicefleet-group",
    ],
    SUBNET: ["privateIpGoogleAccess"],
}
IS_REPLACED_UNFORESEEN = {
    BUCKET: ["hierarchicalNamespace.enabled", "project"],
    CLUSTER: ["datapathProvider", "initialNodeCount", "networkingMode"],
    FIREWALL: ["direction"],
    NETWORK: ["autoCreateSubnetworks"],
    POOL: ["nodeConfig.oauthScopes[]"],
    "gcp:artifactregistry/repository:Repository": ["format"],
    "gcp:logging/metric:Metric": ["metricDescriptor.labels[].key"],
}


def sent_inputs():
    """Each input that the program sends to Google's provider, with a resource that has it."""
    stack = ROOT / "stacks/Pulumi.mixed.yaml"
    text = edited(stack.read_text(), shared.every_kind_edits() | OPTIONAL_KEYS)
    found = {}
    for sent in record_config(read_config(text.encode(), stack.name)):
        for leaf in leaves(dict(sent.inputs)):
            # The engine keeps a change to an ignored input from the provider.
            if sent.type.startswith("gcp:") and not leaf.is_under(sent.ignore_changes):
                found.setdefault((sent.type, leaf.name), (sent, leaf))
    return list(found.values())


def case_id(kind, path):
    return f"{kind.rpartition(':')[2]}-{path}"


def cases(inputs, faults, reason):
    known = {(kind, name) for kind, names in faults.items() for name in names}
    assert known <= {(sent.type, leaf.name) for sent, leaf in inputs}, "no longer sent"
    fault = pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)
    return [
        pytest.param(
            sent,
            leaf,
            id=case_id(sent.type, leaf.name),
            marks=[fault] if (sent.type, leaf.name) in known else [],
        )
        for sent, leaf in inputs
    ]


INPUTS = sent_inputs()
ROWS = [
    pytest.param(kind, rule, id=case_id(kind, rule.path))
    for kind in [*resources.KINDS, CONFIG_MAP]
    for rule in resources.kind_of(kind).rules
]


@pytest.fixture(scope="module")
def providers(every_kind):
    providers = Providers(every_kind)
    # This fleet did not make its project, so that one is read as an import would read it.
    providers.read(PROJECT, "projects/my-project")
    yield providers
    providers.stop()


def subject(providers, kind, name=""):
    suffix = "" if kind == PROJECT else name or SUBJECTS.get(kind, "")
    return next(r for r in providers.state if r["type"] == kind and r["urn"].endswith(suffix))


def with_value(inputs, path, value):
    set_path(changed := copy.deepcopy(inputs), path, value)
    return changed


def with_row_changed(inputs, path):
    return with_value(inputs, path, other_values.for_row(path, value_at(inputs, path)))


def with_leaf_changed(inputs, leaf, sent):
    if (old := leaf.value_in(inputs)) is None:
        return leaf.copied(sent.inputs, inputs)
    return leaf.set_in(inputs, other_values.for_leaf(leaf.name, old))


def tables_verdict(kind, rule, old, new):
    effect = rule.effect_of(value_at(old, rule.path), value_at(new, rule.path))
    return ATTEMPTS[kind, rule.path] if effect is Effect.IMPOSSIBLE else VERDICTS[effect]


@pytest.mark.parametrize(("kind", "rule"), ROWS)
def test_the_provider_replaces_exactly_where_the_table_says(providers, kind, rule):
    resource = subject(providers, kind)
    changed = with_row_changed(resource["inputs"], rule.path)

    verdict = providers.verdict(resource, changed)

    assert verdict == tables_verdict(kind, rule, resource["inputs"], changed)


@pytest.mark.parametrize(
    ("sent", "leaf"),
    cases(
        [(sent, leaf) for sent, leaf in INPUTS if sent.type in GUARDED],
        HAS_NO_ROW,
        "the table has no row for this input, so a change to it passes as an update, unasked",
    ),
)
def test_every_input_of_a_guarded_type_has_a_row(sent, leaf):
    assert leaf.is_under(rule.path for rule in resources.kind_of(sent.type).rules)


@pytest.mark.parametrize(
    ("sent", "leaf"),
    cases(
        # The provider cannot judge these. The last test holds it to that list.
        [each for each in INPUTS if not each[1].is_under(gcp_plugin.NEWER_THAN_THE_PROVIDER)],
        IS_REPLACED_UNFORESEEN,
        "the table takes a change to this input for an update, and the provider replaces",
    ),
)
def test_the_table_foresees_a_change_to_any_input_that_we_send(providers, sent, leaf):
    resource = subject(providers, sent.type, f"::{sent.name}")
    changed = with_leaf_changed(resource["inputs"], leaf, sent)
    rule = resources.rule_at(sent.type, leaf.path)

    verdict = providers.verdict(resource, changed)

    assert verdict == tables_verdict(sent.type, rule, resource["inputs"], changed)


@pytest.mark.parametrize(
    ("kind", "path", "reason"),
    [(BUCKET, "location", "Already exists"), (PRIORITY_CLASS, "value", "may not be changed")],
    ids=["Bucket-location", "PriorityClass-value"],
)
def test_the_api_refuses_what_the_table_calls_impossible(providers, kind, path, reason):
    """Not a subnet's ranges, which the stand-in would refuse only because we had told it to."""
    resource = subject(providers, kind)

    refusal = providers.refusal(resource, with_row_changed(resource["inputs"], path))

    assert resources.rule_at(kind, path).effect is Effect.IMPOSSIBLE
    assert reason in refusal


def test_a_wider_node_range_updates_in_place(providers):
    subnet = subject(providers, SUBNET)
    wider = with_value(subnet["inputs"], "ipCidrRange", "10.10.0.0/17")

    assert providers.verdict(subnet, wider) == "update"


@pytest.mark.parametrize("kind", [*resources.KINDS, CONFIG_MAP])
def test_unchanged_inputs_are_no_change(providers, kind):
    """Or the verdicts above could come from something other than the one edit."""
    named = {f"::{sent.name}" for sent, _ in INPUTS if sent.type == kind}
    subjects = [subject(providers, kind, name) for name in {"", *named}]

    assert {providers.verdict(each, each["inputs"]) for each in subjects} == {"same"}


def test_the_provider_knows_every_input_but_the_listed_few(providers):
    assert providers.unknown_inputs() == set(gcp_plugin.NEWER_THAN_THE_PROVIDER)
