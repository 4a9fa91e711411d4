import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_slicefleet.checks.report import check_config
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.pools.differences import differences
from slicefleet.adopt.survey import Contents
from tests.unit.adopt.clusters import FLAVOR, PRIORITIES, SITE, Found, pool, reserved, xpks
from tests.unit.builders import codes
from tests.unit.observe.things import PROJECT, REGION

BIG = {"initialNodeCount": 64, "placementPolicy": {"type": "COMPACT", "tpuTopology": "16x16"}}


def test_an_xpk_cluster_becomes_a_short_stack_file():
    assert Found().keys == {
        "gcp:project": PROJECT,
        "gcp:zone": SITE.zone,
        "name": "dev",
        "slices": {"np": {"type": "v5litepod-16", "count": 4, "maxPodsPerNode": 15}},
        "network": {
            "existing": {
                "network": "private",
                "subnet": "dev-subnet",
                "podRangeName": "gke-dev-pods-1a2b3c4d",
            },
            "nodeRange": "10.10.0.0/18",
            "podRange": "10.224.0.0/12",
            "controlPlaneRange": "172.16.0.32/28",
        },
        "cluster": {"releaseChannel": "RAPID", "nodeServiceAccount": "default"},
        "dns": {"install": False, "replicas": 6},
        "kueue": {"install": False},
        "jobset": {"install": False},
        "adopted": {
            "cluster": SITE.cluster_id,
            "slices": {"np": "0-3"},
            "flavors": {"v5litepod-16": FLAVOR},
            "objects": [
                "cluster-queue",
                "multislice-queue",
                *PRIORITIES,
                "dev-resources-configmap",
                "dev-metadata-configmap",
            ],
            "workloadIdentity": False,
        },
    }


def test_gaps_in_the_indexes_stay_gaps():
    keys = Found([pool(index) for index in (1, 2, 5, 10)]).keys
    assert keys["slices"]["np"]["without"] == [0, 3, 4, 6, 7, 8, 9]
    assert keys["adopted"]["slices"] == {"np": "1-2, 5, 10"}


def test_a_second_reservation_is_an_override():
    pools = [pool(index, reserved("a" if index < 3 else "b")) for index in range(5)]
    group = Found([*pools, pool(5)]).keys["slices"]["np"]
    assert group["reservation"] == "a"
    assert group["overrides"] == {"3-4": {"reservation": "b"}, "5": {"capacity": "on-demand"}}


_CONFIGS = st.tuples(
    st.sampled_from([{}, {"spot": True}, {"flexStart": True}, reserved("a"), reserved("b")]),
    st.sampled_from([{}, {"hostMaintenancePolicy": {"maintenanceInterval": "PERIODIC"}}]),
    st.sampled_from([{}, {"diskSizeGb": 50}]),
    st.sampled_from([{}, {"labels": {"a": "1"}}, {"labels": {"a": "no", "b": "010"}}]),
).map(lambda parts: {key: value for part in parts for key, value in part.items()})
_ZONES = st.sampled_from([SITE.zone, f"{REGION}-b"])


@given(st.dictionaries(st.integers(0, 12), st.tuples(_CONFIGS, _ZONES), min_size=1))
def test_any_mix_of_settings_is_stated_exactly(mix):
    found = Found([pool(i, config, locations=[zone]) for i, (config, zone) in mix.items()])
    live = found.cluster(SITE).pools
    assert [each.index for each in found.spec.pools()] == sorted(mix)
    assert not any(differences(each, live[each.name].settings) for each in found.spec.pools())


def test_every_pool_that_gcloud_was_recorded_making_is_taken_over(shared):
    types = {}
    for path in sorted((shared / "gcloud-wire").glob("nodepool-*.json")):
        sent = json.loads(path.read_text())["requests"][0]["body"]["nodePool"]
        told = {"maxPodsConstraint": {"maxPodsPerNode": "110"}, **sent, "status": "RUNNING"}
        told |= {"name": "dev-np-0", "locations": [SITE.zone]}
        told["config"].setdefault("diskSizeGb", 100)
        found = Found([told], topologies={"tpu7x-128-4x4x4-placement-policy": "4x4x4"})
        assert not differences(
            found.spec.pools()[0], found.cluster(SITE).pools["dev-np-0"].settings
        )
        types[path.stem.removeprefix("nodepool-")] = found.keys["slices"]["np"]["type"]
    assert types.pop("v5litepod-8-single-host") == "v5litepod-8t"
    assert len(types) >= 7
    assert all(recorded.startswith(kind) for recorded, kind in types.items())


def test_a_workload_policy_is_used_and_never_owned():
    placed = {"placementPolicy": {"policyName": "shared"}, "initialNodeCount": 16}
    found = Found(
        [pool(0, {"machineType": "tpu7x-standard-4t"}, **placed)], None, {"shared": "4x4x4"}
    )
    assert found.keys["slices"]["np"]["workloadPolicy"] == "shared"
    assert "shared" in found.proposal.left_alone


@pytest.mark.parametrize(
    ("odd", "why"),
    [
        (pool(4, status="ERROR"), "it is in ERROR"),
        (pool(4, **BIG), "its type or workload policy"),
        (pool(4, {"serviceAccount": "a@b.iam.gserviceaccount.com"}), "another service account"),
        (pool(4, placementPolicy={}), "it has 4 VMs, and one v5litepod-4 slice has 1"),
        (pool(4, {"machineType": "a3-highgpu-8g"}), "no TPUs"),
        (pool(4, placementPolicy={"tpuTopology": "3x3"}), "no known type"),
        (pool(4, {"diskSizeGb": 1}), "cannot state its diskSizeGb"),
    ],
)
def test_a_pool_that_cannot_be_a_slice_is_listed_and_growth_steps_over_it(odd, why):
    found = Found([pool(0), pool(1), pool(2), odd])
    assert why in found.proposal.left_alone["dev-np-4"]
    grown = check_config(found.edited({"slices.np.count": 5})).valid_spec()
    assert [each.index for each in grown.pools()] == [0, 1, 2, 3, 5]


def test_pools_of_other_names_are_left_alone_and_other_groups_are_taken():
    found = Found([pool(0), pool(0, name="nap-tpu"), pool(0, name="dev-big-7", **BIG)])
    assert found.proposal.slices == ["dev-big-7", "dev-np-0"]
    assert {"default-pool", "nap-tpu"} <= found.proposal.left_alone.keys()


def test_a_cluster_with_no_slice_to_keep_is_refused():
    with pytest.raises(SlicefleetError, match="dev-np-0: it is in ERROR"):
        Found([pool(0, status="ERROR")])


def test_the_default_vpc_has_no_control_plane_range_to_collide_with():
    found = Found(
        networkConfig={
            "network": f"projects/{PROJECT}/global/networks/default",
            "subnetwork": f"projects/{PROJECT}/regions/{REGION}/subnetworks/default",
        },
        ipAllocationPolicy={"clusterIpv4CidrBlock": "172.16.0.0/14"},
        privateClusterConfig={},
    )
    assert found.keys["network"] == {
        "existing": {"network": "default", "subnet": "default"},
        "nodeRange": "10.10.0.0/18",
        "podRange": "172.16.0.0/14",
    }


def test_it_says_that_dataplane_v2_can_never_be_gained_and_check_warns_when_that_matters():
    network = Found().described["networkConfig"] | {"datapathProvider": "LEGACY_DATAPATH"}
    found = Found(networkConfig=network)
    assert any("never gain Dataplane V2" in limit for limit in found.proposal.limits)
    assert not any("Dataplane" in limit for limit in Found().proposal.limits)
    warning = "slices.np.count: no-dataplane-v2"
    assert warning not in codes(check_config(found.edited()), "warning")
    assert warning in codes(check_config(found.edited({"slices.np.count": 250})), "warning")


def test_add_ons_that_are_missing_are_installed_and_kube_dns_stays_while_it_copes():
    small = Found(contents=Contents())
    assert not {"kueue", "jobset"} & small.keys.keys()
    assert small.keys["dns"] == {"install": False, "mode": "kube-dns"}
    large = Found([pool(index, **BIG) for index in range(16)], Contents())
    assert large.spec.dns.install
    assert any("CoreDNS" in change for change in large.proposal.first_up)


def test_it_names_what_new_slices_will_lack():
    found = Found([pool(0, {"tags": ["web"], "taints": [{"key": "team"}]})])
    assert "network tags and taints of their own" in found.proposal.limits[-1]


def test_a_local_queue_that_leads_elsewhere_is_refused():
    with pytest.raises(SlicefleetError, match="leads to theirs"):
        Found(contents=xpks(local_queues={"multislice-queue": {"clusterQueue": "theirs"}}))


@pytest.mark.parametrize(
    ("edit", "error"),
    [
        ({"name": "other"}, "adopted.cluster: adopted-elsewhere"),
        ({"network.existing": None}, "network.existing: adopted-elsewhere"),
        ({"storage": {}}, "storage: no-workload-identity"),
        ({"adopted.slices.np": "3-1"}, "adopted.slices.np: invalid-value"),
        (
            {"adopted": None, "network.existing.podRangeName": None},
            "network.existing.podRangeName: missing-key",
        ),
    ],
)
def test_check_refuses_what_an_adopted_cluster_cannot_do(edit, error):
    assert codes(check_config(Found().edited(edit))) == [error]


def test_an_update_that_the_first_up_makes_to_a_pool_is_announced():
    networked = pool(0, networkConfig={"acceleratorNetworkProfile": "auto"})
    assert "update dev-np-0 in place (slices.np.labels" in Found([networked]).proposal.first_up[-1]
    assert not any("in place (" in change for change in Found().proposal.first_up)
