"""What `check`, `plan`, the guard and the components make of teams."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_slicefleet.changes.standing import Standing
from pulumi_slicefleet.cloud.leaving import Changeover
from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.fleet import Fleet
from pulumi_slicefleet.observe.model import LiveQueue, Readiness
from pulumi_slicefleet.sizing.shares import counts_by_name, fitted, planned_shares
from pulumi_slicefleet.testing import record, record_config
from slicefleet.plan.teams import notes
from tests.unit.builders import checked, codes, config_of, recorded, said, spec_of, stack_text
from tests.unit.test_guards import Live, refusal

V5E = {"type": "v5litepod-256"}


def team(share=None, **more):
    return {"members": "people@example.com", "share": share or {}, **more}


@given(st.dictionaries(st.sampled_from("abcdef"), st.integers(0, 99)), st.integers(0, 300))
def test_fitted_shares_use_all_that_they_may_and_are_fair_to_within_a_slice(asked, usable):
    shares, total = fitted(asked, usable), sum(asked.values())

    assert sum(shares.values()) == min(total, usable)
    for name, share in shares.items():
        assert share <= asked[name]
        assert abs(share - asked[name] * min(1, usable / (total or 1))) < 1
    assert shares == fitted(dict(reversed(asked.items())), usable)


def test_groups_of_one_shape_pool_their_shares_unless_they_are_separate():
    slices = {"a": V5E | {"count": 1}, "b": V5E | {"count": 3}}
    slices["c"] = V5E | {"count": 2, "separate": True}
    spec = spec_of(slices=slices, teams={"x": team({"a": 2, "b": 1, "c": 1})})

    assert counts_by_name(planned_shares(spec)) == {
        "x": {"v5litepod-256": 3, "v5litepod-256 (c)": 1},
        "common": {"v5litepod-256": 1, "v5litepod-256 (c)": 1},
    }


@pytest.mark.parametrize(
    ("teams", "error"),
    [
        ({"a": team({"np": 2}), "b": team({"np": 3})}, "teams.b.share: shares-above-fleet"),
        ({"a": team({"pn": 1})}, "teams.a.share.pn: no-such-group"),
        ({"a": team({"np": -1})}, "teams.a.share.np: invalid-value"),
        ({"a": team({"np": 0.5})}, "teams.a.share.np: invalid-value"),
        ({"a": team(maxPriority="top")}, "teams.a.maxPriority: invalid-value"),
        ({"a": team(buckets="data")}, "teams.a.buckets: no-such-bucket"),
        ({"a": team(fileSystems="home")}, "teams.a.fileSystems: no-such-file-system"),
        ({"a": {"share": {"np": 1}}}, "teams.a.members: missing-key"),
        ({"default": team()}, "teams.default: invalid-name"),
        ({"a" * 55: team()}, f"teams.{'a' * 55}: name-too-long"),
    ],
)
def test_what_is_refused(teams, error):
    assert codes(checked(teams=teams)) == [error]


def test_a_parked_fleet_keeps_its_shares_and_a_queued_group_has_none():
    teams = {"a": team({"np": 3})}
    assert "add up to 3 (a 3)" in said(checked(np={"count": 2}, teams=teams), "shares-above-fleet")
    assert codes(checked(np={"count": 0}, teams=teams)) == []
    queued = {"capacity": "flex-start", "queued": True}
    assert codes(checked(np=queued, teams=teams)) == ["teams.a.share.np: share-of-queued"]


def test_a_plan_gives_each_teams_slices_before_and_after(slicefleet, tmp_path):
    (old := tmp_path / "old.yaml").write_text(stack_text(teams={"a": team({"np": 3})}))
    (new := tmp_path / "new.yaml").write_text(stack_text(teams={"b": team({"np": 2})}))

    plan = slicefleet("plan", new, "--from", old, "--json").json

    assert [(each["name"], each["before"], each["after"]) for each in plan["teams"]] == [
        ("a", 3, 0),
        ("b", 0, 2),
        ("common", 1, 2),
    ]
    assert plan["ok"]
    assert any("--allow-loss team:a" in note for note in plan["notes"])
    assert "Share of b: v5litepod-256" in slicefleet("plan", new, "--from", old).out


def test_a_team_is_removed_only_if_it_is_known_to_have_no_job():
    live = Live(teams={"a": team()})
    seen = Readiness(queues={"tpu-team-a": LiveQueue({})}, team_jobs={"a": ["waits"]})

    live.readiness = lambda _: seen
    assert "--allow-loss team:a" in refusal(live.edit)
    assert live.edit("team:a") == live.edit(teams={"a": team({"np": 1})}) == []
    live.readiness = lambda _: replace(seen, team_jobs=None)
    refusal(live.edit, UnreachableError)
    live.readiness = lambda _: replace(seen, team_jobs={"b": ["theirs"]})
    assert live.edit() == []


def test_a_team_gets_its_own_buckets_and_mounts_and_nobody_loses_any():
    storage = {"fileSystems": {"home": {"kind": "filestore"}, "other": {"kind": "filestore"}}}
    teams = {"a": team(buckets="data", fileSystems="home")}
    text = stack_text(storage=storage) + "  slicefleet:project: {}\n"
    without = record_config(config_of(text))
    made = record_config(config_of(text + f"  slicefleet:teams: {json.dumps(teams)}\n"))

    def grants(recording):
        found = recording.of_type("BucketIAMMember")
        return {(each.inputs["bucket"], each.inputs["member"]) for each in found}

    assert grants(without) < grants(made)
    assert grants(made) - grants(without) == {
        ("my-project-train-data", "group:people@example.com"),
        ("my-project-train-data", "serviceAccount:my-project.svc.id.goog[tpu-team-a/train-jobs]"),
    }
    claims = [each.inputs["metadata"] for each in made.of_type("PersistentVolumeClaim")]
    assert [each["name"][:4] for each in claims if each["namespace"] == "tpu-team-a"] == ["home"]
    roles = {e.inputs["role"] for e in made.of_type("IAMMember") if "people@" in e.inputs["member"]}
    assert "roles/container.clusterViewer" in roles


def test_only_a_team_that_may_borrow_can_pass_its_share_or_use_a_queued_group():
    flex = V5E | {"count": 1, "capacity": "flex-start", "queued": True}
    teams = {"a": team({"np": 1}), "b": team({"np": 2}, borrow=False)}
    made = recorded(slices={"np": V5E | {"count": 4}, "flex": flex}, teams=teams)

    def quota(name):
        (group,) = made.one("ClusterQueue", f"train-tpu-team-{name}").inputs["spec"][
            "resourceGroups"
        ]
        return [flavor["resources"][0] for flavor in group["flavors"]]

    assert quota("a") == [{"name": "google.com/tpu", "nominalQuota": "256"}]
    assert quota("b") == [{"name": "google.com/tpu", "nominalQuota": "512", "borrowingLimit": "0"}]
    queues = [each.inputs["metadata"] for each in made.of_type("LocalQueue")]
    queued = {each["namespace"] for each in queues if each["name"] == "queued-provisioning"}
    assert queued == {"default", "tpu-team-a"}


def test_shares_fall_before_any_rises():
    slices = {"a": V5E | {"count": 4}, "b": {"type": "v6e-16", "count": 4}}
    old = {"leaves": {"a": 1}, "falls": {"a": 2}, "swaps": {"b": 2}, "rises": {"a": 1}}
    new = {"falls": {"a": 1}, "swaps": {"a": 1}, "rises": {"a": 2}}
    was, now = (
        spec_of(slices=slices, teams={name: team(share) for name, share in each.items()})
        for each in (old, new)
    )
    standing = Standing(None, frozenset(), shares=counts_by_name(planned_shares(was)))
    made = record(lambda: Fleet("fleet", now, changeover=Changeover(standing=standing)))
    holders = {name: made.one("ClusterQueue", f"train-tpu-team-{name}") for name in old}
    holders["common"] = made.one("Cohort")
    first = made.one("ClusterQueue", "train-broken-slices")

    assert all(made.waits_for(each, first) for each in holders.values())
    assert {
        name: {other for other in holders if holders[other].urn in each.depends_on}
        for name, each in holders.items()
    } == {
        "leaves": set(),
        "falls": set(),
        "swaps": {"leaves", "falls"},
        "rises": {"leaves", "falls", "swaps"},
        "common": {"leaves", "falls", "swaps"},
    }


def test_an_adopted_queue_joins_the_cohort_by_a_patch():
    cpus = {"name": "cpu-user", "resources": [{"name": "cpu", "nominalQuota": "480"}]}
    for_heads = {"coveredResources": ["cpu"], "flavors": [cpus]}
    adopted = {"cluster": "projects/my-project/locations/us-central1/clusters/train"}
    adopted |= {"objects": ["cluster-queue"], "resourceGroups": [for_heads]}
    network = {"existing": {"network": "vpc", "subnet": "tpus"}}
    made = recorded(adopted=adopted, network=network, teams={"a": team({"np": 1})})

    spec = made.one("ClusterQueuePatch").inputs["spec"]
    assert spec["cohortName"] == "fleet"
    assert "withinClusterQueue" not in spec["preemption"]
    assert made.waits_for(made.one("Cohort"), made.one("ClusterQueuePatch"))
    own = made.one("ClusterQueue", "train-tpu-team-a").inputs["spec"]["resourceGroups"]
    assert own[1:] == [for_heads]


def test_likely_slips_get_a_fix_that_can_be_followed():
    assert "like `{np: 4}`" in str(checked(teams={"a": team(4)}).findings[0])
    assert "at least one" in str(checked(teams={"a": {"members": []}}).findings[0])
    slow = checked(teams={"a": team()}, jobs={"gracePeriod": "1h"})
    assert codes(slow) == ["jobs.gracePeriod: grace-period-too-long"]


def test_a_plan_names_who_and_what_a_team_loses():
    old = spec_of(storage={}, teams={"a": team(buckets="data")})
    new = spec_of(storage={}, teams={"a": team(members="others@example.com")})

    assert list(notes(old, new)) == [
        "The team a no longer includes people@example.com.",
        "The team a loses data, which its jobs may be using.",
    ]
