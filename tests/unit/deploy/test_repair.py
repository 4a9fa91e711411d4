"""What recovery writes into a state."""

import copy

import pytest

from pulumi_slicefleet.resources import NETWORK, RELEASE
from slicefleet.engine.repair import repaired, unread
from tests.unit.deploy.fakes import (
    CLUSTER_RECORD,
    SITE,
    live,
    live_pool,
    pool_record,
    record,
    state,
)

ALERT = "gcp:monitoring/alertPolicy:AlertPolicy"


def repair(before, cluster, lookalikes=None):
    return repaired(before, {SITE.cluster_id: cluster}, lambda _: lookalikes)


def unread_ids(found):
    return [each["id"] for each in unread(found.state)]


def test_a_state_that_is_right_is_left_as_it_is():
    before = state(pool_record(0))

    assert repair(before, live(live_pool(0))).state.resources == before.resources


@pytest.mark.parametrize("pending", [[], [("creating", pool_record(0, id=""))]])
def test_a_pool_of_ours_gets_the_urn_that_the_program_gives_it(pending):
    after = repair(state(pending=pending), live(live_pool(0))).state

    assert [(each["urn"], each["id"]) for each in unread(after)] == [
        (pool_record(0)["urn"], SITE.pool_id("dev-np-0"))
    ]
    assert after.pending == []


@pytest.mark.parametrize("fleet", [None, "another"])
@pytest.mark.parametrize(
    "before", [state(), state(pool_record(0)), state(pending=[("creating", pool_record(0))])]
)
def test_a_pool_that_is_not_ours_never_ends_up_in_the_state(before, fleet):
    after = repair(before, live(live_pool(0, fleet=fleet))).state

    assert after.pool_urns(SITE) == {}


@pytest.mark.parametrize("known", [pool_record(0), pool_record(0, urn="urn:a::b::c::renamed")])
def test_a_pool_is_never_recorded_twice(known):
    before = state(known, pending=[("creating", pool_record(0))])

    assert repair(before, live(live_pool(0))).state.resources == before.resources


def test_the_second_half_of_a_killed_replacement_is_taken_over():
    new = pool_record(0, inputs=pool_record(0)["inputs"] | {"version": "new"})
    before = state(pool_record(0, pendingReplacement=True), pending=[("creating", new)])

    mended = repair(before, live(live_pool(0))).state

    (after,) = unread(mended)
    assert mended.urns - before.urns == {new["urn"]}
    assert (after["inputs"]["version"], "pendingReplacement" in after) == ("new", False)


@pytest.mark.parametrize("doing", ["updating", "deleting"])
def test_what_a_killed_run_was_changing_is_read_again(doing):
    network = record(NETWORK, "vpc", "vpc-id")

    assert unread_ids(repair(state(network, pending=[(doing, network)]), live())) == ["vpc-id"]


def test_a_helm_release_is_taken_over_though_it_is_kept_on_delete():
    inputs = {"name": "kueue", "namespace": "kueue-system"}
    release = record(RELEASE, "dev-kueue", inputs=inputs, retainOnDelete=True)

    found = repair(state(pending=[("creating", release)]), live())

    assert unread_ids(found) == ["kueue-system/kueue"]


def test_a_pool_deleted_by_hand_goes_with_every_mention_of_it():
    urn = pool_record(0)["urn"]
    queue = record("queue", "q", "q", dependencies=[urn], propertyDependencies={"spec": [urn]})

    found = repair(state(pool_record(0), queue), live())

    assert found.gone == ["dev-np-0"]
    assert urn not in str(found.state.export)


def test_a_cluster_deleted_by_hand_takes_its_pools_and_objects_out_of_the_state():
    network = record(NETWORK, "vpc", "vpc-id")
    queue = record("queue", "q", "q", deletedWith=CLUSTER_RECORD["urn"])

    after = repair(state(network, pool_record(0), queue), None).state

    assert [each["id"] for each in after.resources if each["custom"]] == ["vpc-id"]


@pytest.mark.parametrize(
    ("lookalikes", "taken", "untraceable"),
    [(["a"], ["a"], 0), ([], [], 0), (["a", "b"], [], 1), (None, [], 1)],
)
def test_what_the_server_names_is_taken_over_only_beyond_doubt(lookalikes, taken, untraceable):
    found = repair(state(pending=[("creating", record(ALERT, "stalled"))]), live(), lookalikes)

    assert (unread_ids(found), len(found.untraceable)) == (taken, untraceable)


def test_a_first_run_that_saved_no_outputs_still_guards_its_cluster():
    before = state()
    assert (before.applied.site, before.applied.deletion_protection) == (SITE, False)

    before.resources[0] = CLUSTER_RECORD | {
        "inputs": CLUSTER_RECORD["inputs"] | {"deletionProtection": True}
    }
    assert before.applied.deletion_protection


def test_the_state_that_it_was_given_is_left_as_it_was():
    gone = pool_record(0)
    needs = {"dependencies": [gone["urn"]], "propertyDependencies": {"spec": [gone["urn"]]}}
    queue = record("kubernetes:core/v1:ConfigMap", "queue", "default/queue", **needs)
    before = state(gone, queue, pending=[("updating", queue)])
    kept = copy.deepcopy(before)

    after = repaired(before, {SITE.cluster_id: live()}, lambda _: None).state

    assert before == kept
    assert after.resources[-1]["propertyDependencies"] == {"spec": []}
