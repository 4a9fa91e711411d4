"""The guards hold under plain `pulumi up --skip-preview`, and refuse before any change."""

import pytest

from tests.sandbox.rehearsal import pools

pytestmark = pytest.mark.slow


def refusal(fleet, *args):
    before = fleet.cloud()
    run = fleet.pulumi(*args, "--yes", "--skip-preview", "-s", "dev", expect="failure")
    assert fleet.cloud() == before
    assert "Traceback" not in run.out + run.err
    return run.out + run.err


def test_a_slice_with_a_job_on_it_goes_only_with_consent(fleet):
    fleet.run("sandbox", "occupy", "dev", "dev-np-3", "--job", "llama")
    fleet.edit({"slices.np.count": 3})

    said = refusal(fleet, "up")
    assert "default/llama is on dev-np-3" in said
    assert "Remove the idle dev-np-2" in said

    fleet.plain_up(env={"SLICEFLEET_ALLOW_LOSS": "dev-np-3"})
    fleet.assert_converged(3)


def test_an_edit_that_recreates_slices_is_refused_with_the_key_and_the_count(fleet):
    fleet.edit({"slices.np.capacity": "spot"})

    said = refusal(fleet, "up")

    assert "4 slices, 256 VMs" in said
    assert "slices.np.capacity" in said


def test_a_new_name_is_refused_until_the_cluster_is_given_up(fleet):
    fleet.edit({"name": "other"})

    assert "name: dev -> other" in refusal(fleet, "up")

    fleet.up("--allow-loss", "cluster")
    fleet.assert_converged(4)
    assert fleet.slices().keys() == {f"other-np-{index}" for index in range(4)}


def test_a_protected_destroy_is_refused_before_anything_is_deleted(fleet):
    fleet.edit({"cluster.deletionProtection": True})
    warned = "has no resource hooks" in fleet.plain_up().out
    assert warned != any("resourceHooks" in each for each in fleet.state()["resources"])
    fleet.edit({"cluster.deletionProtection": False})

    assert ("protect" if warned else "delete hooks") in refusal(fleet, "destroy")
    assert "run `up`" in fleet.down(expect=1).json["error"]["fix"]


def test_a_run_that_ends_with_a_dead_pool_fails_and_so_does_the_next(fleet):
    fleet.edit({"slices.np.count": 14})

    flags = ("--continue-on-error", "--parallel", "4")
    first = fleet.plain_up(*flags, faults=["stockout:dev-np-5"], expect="failure")
    second = fleet.plain_up(expect="failure")

    assert "10 slices are built in 3 waves" in first.out
    assert "dev-np-5: ERROR: GCE_STOCKOUT" in second.out
    assert fleet.with_status("ERROR") == pools(5)
    assert fleet.slices_in_quota() == 13


def test_a_targeted_run_settles_nothing_for_the_other_slices_and_a_transform_does(fleet):
    first = next(each["urn"] for each in fleet.state()["resources"] if each["urn"].endswith("np-0"))
    consent = {"SLICEFLEET_ALLOW_LOSS": "np"}
    fleet.edit({"slices.np.capacity": "spot"})
    fleet.plain_up("--target", first, env=consent)

    assert "recreate 3 slices" in refusal(fleet, "up")

    fleet.transform("nodeConfig.diskSizeGb", 77)
    fleet.plain_up(env=consent)
    fleet.plain_up("--expect-no-changes")
