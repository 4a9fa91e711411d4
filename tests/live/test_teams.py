"""Two teams on one fleet, with their members' own tokens, through the real Kueue and API server.

One fleet takes the tests in order: with no teams, with two, with other shares, and with none again.
It has five slices of two hosts that are shared out, and one more that is `separate`.
"""

import contextlib
import copy
import threading
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.live.researcher import IMAGE, Researcher
from tests.live.rig import jobsets
from tests.live.rig.hosts import Hosts
from tests.live.rig.kubernetes import streams
from tests.live.rig.kubernetes.client import KubeError, is_true
from tests.live.rig.kubernetes.recovery import NAMESPACE
from tests.live.rig.waiting import wait_for

CHIPS, FLAVOR = 8, "tpu-v4-podslice-2x2x2"
SLICE = jobsets.Slice("tpu-v4-podslice", "2x2x2", vms=2)
PRETRAINING, EVALS = "tpu-team-pretraining", "tpu-team-evals"
TEAMS = {
    "pretraining": {"members": ["pretraining@example.com"], "share": {"np": 2}},
    "evals": {"members": ["evals@example.com"], "share": {"np": 2, "own": 1}, "maxPriority": "low"},
}
PRIORITY = "kueue.x-k8s.io/priority-class"
NO_CHIPS = {"limits": {"google.com/tpu": "0"}}
SHORTEST_BILLED_SECONDS = 150


@pytest.fixture(scope="module")
def fleet(new_module_fleet):
    edits = {
        "slices.np": {"type": "v4-16", "count": 5, "usdPerChipHour": 2},
        "slices.own": {"type": "v4-16", "count": 1, "separate": True, "usdPerChipHour": 2},
        "dns.mode": "kube-dns",
        "project.researchers": ["researchers@example.com"],
        "project.securityGroup": "gke-security-groups@example.com",
    }
    made = new_module_fleet("dev", edits)
    made.up()
    return made


@pytest.fixture(scope="module")
def people(fleet):
    """Ada is in pretraining, Bo in evals and Cy in both. Ro is a researcher, in no team."""
    return [
        Researcher(fleet, 2, person=f"{name}@example.com") for name in ("ada", "bo", "cy", "ro")
    ]


def up(fleet, *flags, check=True):
    return fleet.slicefleet("up", "dev", "--yes", "--json", *flags, check=check)


def uids(fleet, job, slices):
    return {pod["metadata"]["uid"] for pod in fleet.cluster.pods.wait_ready(job, 2 * slices)}


def shares(fleet):
    """Of `np`, by the name of the queue or the cohort."""
    holders = fleet.kube.list("clusterqueues") + fleet.kube.list("cohorts")
    return {each["metadata"]["name"]: share_in(each) for each in holders if share_in(each)}


def share_in(holder):
    flavors = {each["name"]: each for each in holder["spec"]["resourceGroups"][0]["flavors"]}
    return int(flavors[FLAVOR]["resources"][0]["nominalQuota"]) // CHIPS


def watching(fleet, kind, namespace=None):
    """Every event from now on, with when it came."""
    events = []

    def follow():
        with contextlib.suppress(Exception):  # the server goes away at the end
            for change, thing in Researcher(fleet).kube.watch(kind, namespace):
                events.append((time.time(), change, thing))

    threading.Thread(target=follow, daemon=True).start()
    return events


def clear(fleet, *, but="meter"):
    for each in fleet.kube.list("jobsets", None):
        if (name := each["metadata"]["name"]) != but:
            fleet.kube.delete("jobsets", name, each["metadata"]["namespace"])

    def left():
        pods = fleet.kube.list("pods", None, f"xpk.google.com/workload notin ({but}),job-name")
        claims = [e for e in fleet.kube.list("workloads", None) if but not in e["metadata"]["name"]]
        return pods or [each for each in claims if each["metadata"]["namespace"] != NAMESPACE]

    wait_for("the jobs to go", lambda: not left())


def test_with_no_teams_a_job_can_be_held_released_and_limited(fleet, people):
    *_, ro = people
    assert (shares(fleet), fleet.kube.list("cohorts")) == ({"cluster-queue": 5}, [])
    ro.submit("old", 4)
    ro.submit("brief", 2, "--max-time", "3s")
    assert ro.sees("brief", place=1)["reason"] == (
        "It is number 1 in line. It needs 2 slices, and 1 is free."
    )

    assert ro.job("hold", "old", "--json").json["job"]["state"] == "suspended"
    ended = ro.job("wait", "brief", "--json", check=False)
    assert (ended.code, ended.json["job"]["state"]) == (1, "failed")
    assert "ran out of time" in ended.json["job"]["reason"]
    assert "--replace" in ro.job("release", "brief", check=False).err
    wait_for("its time to live", lambda: is_true(fleet.kube.get("jobsets", "brief"), "Failed"))

    ro.job("release", "old")
    ro.sees("old", state="running", restarts=0)
    assert ro.job("why", "old", "--json").json["attempts"][0]["cause"] == "held"


@pytest.fixture(scope="module")
def teams(fleet, people):
    """Added under the job `old`, which has four slices of the default queue."""
    if not fleet.kube.get("jobsets", "old"):
        people[-1].submit("old", 4)
    before = uids(fleet, "old", 4)
    fleet.edit({"teams": TEAMS})
    up(fleet)
    workloads = watching(fleet, "workloads")
    wait_for("the watch to begin", lambda: workloads)
    began = time.time()
    people[1].submit("meter", 1, "--group", "own")
    return before, workloads, began


@pytest.fixture
def idle(fleet, teams):
    clear(fleet)
    yield
    fleet.check()


def test_adding_teams_evicts_nothing_and_an_owner_takes_its_slices_back(fleet, people, teams):
    ada, _, _, ro = people
    assert shares(fleet) == {PRETRAINING: 2, EVALS: 2, "fleet": 1}
    fleet.up("--refresh", "--expect-no-changes")
    assert uids(fleet, "old", 4) == teams[0]

    ada.submit("own", 2, "--priority", "very-low")

    ada.sees("own", state="running", team="pretraining")
    assert "their owner took them back" in ro.sees("old", state="preempted", place=1)["reason"]
    ada.job("cancel", "own")
    ro.sees("old", state="running", restarts=0)
    assert "reclaimed" in [e["cause"] for e in ro.job("why", "old", "--json").json["attempts"]]


def refusal(action):
    with pytest.raises(KubeError) as raised:
        action()
    assert raised.value.status in (403, 422)
    return str(raised.value)


def test_a_hand_written_jobset_gets_round_neither_the_queue_nor_the_priority(fleet, people, idle):
    _, bo, *_ = people
    flags = ("--team", "evals", "--image", IMAGE, "--slices", 1, "--dry-run", "--json")
    model = bo.job("submit", "mine", *flags, "--", "true").json
    del model["metadata"]["annotations"]["slicefleet/submitted-by"]

    def create(edit):
        jobset = copy.deepcopy(model)
        edit(
            jobset["metadata"],
            jobset["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"],
        )
        return bo.kube.create("jobsets", jobset, EVALS)

    for said, edit in [
        ("must wait in its queue", lambda meta, _: meta["labels"].pop("kueue.x-k8s.io/queue-name")),
        ("maxPriority", lambda meta, _: meta["labels"].update({PRIORITY: "medium"})),
        ("maxPriority", lambda meta, _: meta["labels"].pop(PRIORITY)),
        ("priorityClassName", lambda _, pod: pod.update(priorityClassName="very-high")),
        ("name its node", lambda _, pod: pod.update(nodeName="any")),
        ("tolerate TPU nodes", lambda _, pod: pod["containers"][0].pop("resources")),
        ("more than 0", lambda _, pod: pod["containers"][0].update(resources=NO_CHIPS)),
        ("grace period", lambda _, pod: pod.update(terminationGracePeriodSeconds=86_400)),
        ("no finalizer", lambda meta, _: meta.update(finalizers=["example.com/stay"])),
        (
            "may have only",
            lambda meta, _: meta["annotations"].update({"kueue.x-k8s.io/priority-boost": "9"}),
        ),
        (
            "only you",
            lambda meta, _: meta["annotations"].update({"slicefleet/submitted-by": "ada"}),
        ),
    ]:
        assert said in refusal(lambda edit=edit: create(edit))

    create(lambda *_: None)
    bo.sees("mine", state="running", priority="low")
    bo.job("hold", "mine", "--force")
    wait_for("that", lambda: fleet.kube.get("jobsets", "mine", EVALS)["spec"]["suspend"])
    (workload,) = (
        e["metadata"]["name"]
        for e in bo.kube.list("workloads", EVALS)
        if "mine" in e["metadata"]["name"]
    )
    for kind, name, change in [
        ("jobsets", "mine", {"spec": {"suspend": False}}),
        ("jobsets", "mine", {"metadata": {"labels": {PRIORITY: "very-high"}}}),
        ("jobsets", "mine", {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": None}}}),
        ("jobsets", "mine", {"metadata": {"finalizers": ["example.com/stay"]}}),
        ("workloads", workload, {"spec": {"priority": 10_000}}),
    ]:
        assert "slicefleet-" in refusal(lambda a=(kind, name, change): bo.kube.patch(*a, EVALS))

    path = f"apis/jobset.x-k8s.io/v1alpha2/namespaces/{EVALS}/jobsets/mine"
    for orphan in ({"propagationPolicy": "Orphan"}, {"orphanDependents": True}):
        assert "with its pods" in refusal(
            lambda body=orphan: bo.kube.request("DELETE", path, json=body)
        )
    bo.job("cancel", "mine", "--force")
    again = {"status": {"conditions": None, "terminalState": None}}
    assert "has ended" in refusal(lambda: bo.kube.patch("jobsets", "mine/status", again, EVALS))
    bo.job("cancel", "mine", "--force", "--delete")


def test_members_have_rights_over_their_own_jobs_and_secrets_alone(fleet, people, idle):
    ada, bo, cy, ro = people
    ada.submit("run", 1)
    secret = {"metadata": {"name": "hub"}, "stringData": {"token": "t"}}
    bo.kube.create("secrets", secret, EVALS)
    pod = {"metadata": {"name": "bare"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    for action in [
        lambda: bo.kube.delete("jobsets", "run", PRETRAINING),
        lambda: bo.kube.list("pods", PRETRAINING),
        lambda: ada.kube.get("secrets", "hub", EVALS),
        lambda: ro.kube.get("secrets", "hub", EVALS),
        lambda: ro.kube.delete("jobsets", "run", PRETRAINING),
        lambda: bo.kube.create("pods", pod, EVALS),
        lambda: bo.kube.patch("namespaces", EVALS, {"metadata": {"labels": {"a": "b"}}}),
        lambda: jobsets.submit(bo.kube, "by-default", SLICE, 1),
    ]:
        assert "forbidden" in refusal(action)
    flags = ("--image", IMAGE, "--slices", 1, "--", "true")
    assert (
        "cannot act for" in bo.job("submit", "x", "--team", "pretraining", *flags, check=False).err
    )
    assert "--team" in cy.job("submit", "x", *flags, check=False).err

    jobsets.submit(ro.kube, "as-xpk", SLICE, 1)
    bo.submit("run", 1, "--secret", "TOKEN=hub:token")

    def seen_by(person):
        return {(job["team"], job["name"]) for job in person.job("list", "--json").json["jobs"]}

    ro.sees("as-xpk", state="running")
    assert seen_by(ada) == {("pretraining", "run")}
    assert seen_by(cy) == {("pretraining", "run"), ("evals", "run"), ("evals", "meter")}
    assert seen_by(ro) == seen_by(cy) | {(None, "as-xpk")}
    assert "--team" in cy.job("logs", "run", check=False).err
    assert bo.worker("run", 2)["spec"]["serviceAccountName"] == "dev-jobs"

    with streams.serving(fleet.cluster, fleet.cluster.pods.wait_ready("run", 4)):
        assert ada.job("exec", "run", "--", "echo", "in").out == "in\n"
        theirs = ro.job("exec", "run", "--team", "evals", "--force", "--", "true", check=False)
        assert (theirs.code, "is forbidden" in theirs.err) == (1, True)


def test_small_jobs_overtake_a_large_one_only_until_it_fits_the_share(fleet, people, idle):
    ada, bo, _, ro = people
    bo.submit("theirs", 2)
    ro.submit("common", 1, "--priority", "very-high")
    ada.submit("huge", 4)
    ada.sees("huge", state="queued")
    ada.submit("first", 1)
    ada.sees("first", state="running")
    ada.submit("large", 2)
    time.sleep(1)  # ages are in whole seconds
    ada.submit("second", 1)
    ada.sees("second", state="running")

    assert ada.sees("large", state="queued")["reason"] == (
        "It is number 2 in line. It needs 2 slices. Its team uses 2 with a share of 2, and 0 are "
        "free to borrow."
    )
    assert "more than its team's share of 2" in ada.sees("huge", place=1)["reason"]
    ada.job("cancel", "first")
    ada.sees("large", state="running")
    ada.sees("second", state="preempted", restarts=0)

    def teams_in_status():
        report = fleet.slicefleet("status", "dev", "--json", env=ada.env).json
        rows = [
            (t["name"], t["share"], t["used"], t["borrowed"], t["waiting"]) for t in report["teams"]
        ]
        return report["common"], rows

    rows = [("evals", 3, 3, 0, 0), ("pretraining", 2, 2, 0, 2), ("default", 0, 1, 1, 0)]
    wait_for("status to show that", lambda: teams_in_status() == ({"v4-16": 1}, rows))


def test_an_owner_takes_a_borrowers_slice_and_never_a_broken_one(fleet, people, idle):
    ada, bo, *_ = people
    hosts = Hosts(fleet)
    bo.submit("wide", 4)
    used = {pool for (pool,) in jobsets.pools_by_job(fleet.kube, bo.pods.wait_ready("wide", 8))}
    (spare,) = {f"dev-np-{index}" for index in range(5)} - used
    node = fleet.cluster.nodes.of(spare)[0]["metadata"]["name"]
    hosts.die(node)
    hosts.mark_unreachable(node)

    def placeholders():
        found = fleet.kube.list("workloads", NAMESPACE)
        return [each["metadata"]["uid"] for each in found if is_true(each, "Admitted")]

    before = wait_for("the slice to be counted out", placeholders)
    ada.submit("own", 1)

    ada.sees("own", state="running")
    assert "3 are free" in bo.sees("wide", state="preempted", place=1)["reason"]
    assert placeholders() == before
    hosts.repair(spare)
    bo.sees("wide", state="running", restarts=0)


def test_usage_agrees_with_what_kueue_was_seen_to_admit(fleet, people, teams, idle):
    """The truth is from a watch of the test's own, by its own clock."""
    _, events, began = teams
    time.sleep(max(0, began + SHORTEST_BILLED_SECONDS - time.time()))
    clear(fleet, but="nothing")
    wait_for("the last event", lambda: events[-1][1] == "DELETED")
    time.sleep(3)
    ended, seconds, held = time.time(), Counter(), {}
    for at, change, workload in list(events):
        key, namespace = workload["metadata"]["uid"], workload["metadata"]["namespace"]
        if key in held and namespace != NAMESPACE:
            since, chips = held.pop(key)
            seconds[namespace] += chips * (at - since)
        if (
            change != "DELETED"
            and is_true(workload, "Admitted")
            and not is_true(workload, "Finished")
        ):
            (pods,) = workload["status"]["admission"]["podSetAssignments"]
            held[key] = max(at, began), int(pods["resourceUsage"]["google.com/tpu"])

    period = [datetime.fromtimestamp(each, UTC).isoformat() for each in (began, ended)]
    flags = ("usage", "dev", "--since", period[0], "--until", period[1], "--json")
    report = fleet.slicefleet(*flags, env=people[0].env).json
    billed = {row["name"]: row["chipHours"] * 3600 for row in report["rows"]}

    assert billed["evals"] == pytest.approx(seconds[EVALS], rel=0.02)
    assert sum(billed.values()) - billed["idle"] == pytest.approx(seconds.total(), rel=0.02)
    assert sum(billed.values()) == pytest.approx(6 * CHIPS * (ended - began), rel=0.02)
    assert report["total"]["usd"] == pytest.approx(2 * report["total"]["chipHours"], abs=0.01)
    users = {row["name"] for row in fleet.slicefleet(*flags, "--by", "user").json["rows"]}
    assert users == {"ada@example.com", "bo@example.com", "ro@example.com", "unknown", "idle"}


def test_new_shares_are_fitted_to_the_usable_slices_and_evict_nothing(fleet, people, idle):
    _, bo, *_ = people
    bo.submit("steady", 2)
    before = uids(fleet, "steady", 2)
    queues, cohorts = watching(fleet, "clusterqueues"), watching(fleet, "cohorts")
    fleet.faults.by_pool = {"dev-np-5": "stockout"}
    fleet.edit({"slices.np.count": 6, "teams.pretraining.share.np": 5, "teams.evals.share.np": 1})

    assert up(fleet, check=False).code == 1

    assert shares(fleet) == {PRETRAINING: 4, EVALS: 1}
    assert uids(fleet, "steady", 2) == before
    assert most_shared_out(queues + cohorts) == 5


def most_shared_out(events):
    now, totals = {}, []
    for _, change, holder in sorted(events, key=lambda e: int(e[2]["metadata"]["resourceVersion"])):
        now[holder["metadata"]["name"]] = 0 if change == "DELETED" else share_in(holder)
        totals.append(sum(now.values()))
    return max(totals)


def test_removing_a_team_that_has_jobs_needs_consent(fleet, people, idle):
    _, bo, _, ro = people
    clear(fleet, but="nothing")
    bo.submit("held", 1)
    bo.job("hold", "held")
    bo.submit("running", 1)
    ro.submit("stays", 2)
    before = uids(fleet, "stays", 2)
    fleet.faults.by_pool = {}
    fleet.edit({"slices.np.count": 5, "teams.evals": None, "teams.pretraining.share.np": 5})
    queues, cohorts = watching(fleet, "clusterqueues"), watching(fleet, "cohorts")

    refused = up(fleet, check=False)
    assert refused.code == 3
    assert "evals, with 2 jobs: held and running" in refused.json["error"]["message"]
    pods = fleet.cluster.pods.wait_ready("running", 2)
    removal = fleet.start("slicefleet", "up", "dev", "--yes", "--allow-loss", "team:evals")
    wait_for("its pods to be told to stop", lambda: not fleet.cluster.pods.of("running"), 900)
    # A namespace waits for its pods to end, and kwok ends none.
    fleet.cluster.pods.finish(*pods, exit_code=143)
    removal.wait()
    assert (shares(fleet), most_shared_out(queues + cohorts)) == ({PRETRAINING: 5}, 5)

    fleet.edit({"teams": None})
    up(fleet)
    assert [each["metadata"]["name"] for each in fleet.kube.list("clusterqueues")] == [
        "cluster-queue"
    ]
    assert (shares(fleet), fleet.kube.list("cohorts")) == ({"cluster-queue": 5}, [])
    assert fleet.kube.list("namespaces", labels="slicefleet/team") == []
    assert uids(fleet, "stays", 2) == before
