"""What `adopt` does before it needs Pulumi. tests/live/test_adopt.py has the rest."""

import pytest

from pulumi_slicefleet.observe.readers import reader_for
from slicefleet.adopt.records import adopted_records
from slicefleet.engine.state import StackState
from slicefleet.preflight import preflight
from slicefleet.scaffold.files import write_stack
from slicefleet.stacks import load_stack
from tests.unit.adopt.clusters import SITE, Found, cluster, pool
from tests.unit.fakes.kubernetes import JOBSET, KUEUE, OLD_KUEUE
from tests.unit.observe.things import CLUSTER, PROJECT, SUBNET, ZONE

ADOPT = ("adopt", "dev", "--project", PROJECT, "--zone", ZONE, "--stack", "prod")


@pytest.fixture
def live(cloud, kube, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cloud.answers[CLUSTER] = cluster(endpoint=kube.host)
    cloud.answers[SUBNET] = {"ipCidrRange": "10.10.0.0/18"}
    kube.installed -= {JOBSET, KUEUE}
    return cloud


def refused(slicefleet, folder, *args, code=1):
    before = sorted(folder.rglob("*"))
    outcome = slicefleet(*(args or ADOPT), "--yes", "--json")
    assert (outcome.code, outcome.json["ok"]) == (code, False)
    assert sorted(folder.rglob("*")) == before
    return outcome.err


def test_a_preview_shows_the_plan_and_writes_nothing(live, slicefleet, tmp_path):
    shown, told = slicefleet(*ADOPT, "--preview"), slicefleet(*ADOPT, "--preview", "--json").json

    assert "4 slices of v5litepod-16: dev-np-[0-3]" in shown.out
    assert "default-pool: it has no TPUs" in shown.out
    assert told["slices"] == [f"dev-np-{index}" for index in range(4)]
    assert (told["ok"], told["preview"], told["files"]) == (True, True, [])
    assert list(tmp_path.iterdir()) == []


def test_with_no_terminal_it_needs_yes(live, slicefleet, tmp_path):
    assert slicefleet(*ADOPT).code == 2
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"autopilot": {"enabled": True}}, "Autopilot"),
        ({"ipAllocationPolicy": {}}, "routes-based"),
        ({"resourceLabels": {"slicefleet-fleet": "dev"}}, "slicefleet made it"),
        ({"nodePools": [pool(0, {"resourceLabels": {"slicefleet-fleet": "dev"}})]}, "its pools"),
        ({"controlPlaneEndpointsConfig": {}}, "--enable-dns-access"),
        ({"releaseChannel": {}}, "--release-channel"),
        ({"nodePools": [pool(0, status="PROVISIONING")]}, "still making or deleting dev-np-0"),
    ],
)
def test_a_cluster_that_cannot_be_taken_over_is_refused(live, slicefleet, tmp_path, fields, said):
    live.answers[CLUSTER] |= fields
    assert said in refused(slicefleet, tmp_path)


@pytest.mark.parametrize(
    ("other", "said"),
    [
        ({"name": "dev", "location": ZONE}, "It is zonal"),
        ({"name": "dev", "location": "europe-west4"}, "There is one in europe-west4"),
        ({"name": "dev2", "location": "us-west4"}, "Did you mean `dev2`?"),
    ],
)
def test_a_cluster_that_is_elsewhere_is_pointed_out(live, slicefleet, tmp_path, other, said):
    del live.answers[CLUSTER]
    live.answers[f"projects/{PROJECT}/locations/-/clusters"] = {"clusters": [other]}
    assert said in refused(slicefleet, tmp_path)


def test_a_kueue_too_old_for_our_queues_is_refused(live, kube, slicefleet, tmp_path):
    kube.installed.add(OLD_KUEUE)
    assert "Upgrade it to 0.15" in refused(slicefleet, tmp_path)


def test_a_bad_flag_is_named(live, slicefleet, tmp_path):
    args = [each.replace(ZONE, "us-west4") for each in ADOPT]
    assert "--zone: 'us-west4' is not a zone" in refused(slicefleet, tmp_path, *args, code=2)


def test_no_stack_file_is_overwritten(live, slicefleet, tmp_path):
    slicefleet("init", "prod")
    before = (tmp_path / "stacks/Pulumi.prod.yaml").read_text()
    assert "is not this cluster's" in refused(slicefleet, tmp_path)
    assert (tmp_path / "stacks/Pulumi.prod.yaml").read_text() == before


def test_two_stacks_cannot_adopt_one_cluster(live, slicefleet, tmp_path):
    write_stack(tmp_path, "first", Found().proposal.text)
    assert "--stack first" in refused(slicefleet, tmp_path)


def test_every_commands_reader_takes_what_the_record_names_as_ours(live):
    live.answers[CLUSTER]["nodePools"].append(pool(9))
    read = reader_for(Found().edited().values).cluster(SITE)
    assert read.fleet == "dev"
    assert [
        name for name, each in read.pools.items() if (each.fleet, each.group) == ("dev", "np")
    ] == [f"dev-np-{index}" for index in range(4)]


def test_up_does_not_make_an_adopted_cluster_that_is_gone(live, tmp_path):
    write_stack(tmp_path, "prod", Found().proposal.text)
    findings = preflight(load_stack("prod"), None)
    assert [each.code for each in findings] == ["adopted-is-gone"]


def test_the_first_state_is_protected_and_in_an_order_that_the_engine_takes(tmp_path):
    write_stack(tmp_path, "prod", Found().proposal.text)
    stack = load_stack(str(tmp_path / "stacks/Pulumi.prod.yaml"))

    records = adopted_records(stack, "infra", ["dev-np-0", "dev-np-2"])

    seen = set()
    for each in records:
        assert each["urn"].startswith("urn:pulumi:prod::infra::")
        assert {*each.get("dependencies", ()), *filter(None, [each.get("parent")])} <= seen
        seen.add(each["urn"])
    state = StackState({"deployment": {"resources": records}})
    assert list(state.pool_urns(SITE)) == ["dev-np-0", "dev-np-2"]
    assert [site.cluster_id for site in state.sites] == [SITE.cluster_id]
    assert records[-1]["protect"]
    assert set(state.pool_urns(SITE).values()) < set(records[-1]["dependencies"])
