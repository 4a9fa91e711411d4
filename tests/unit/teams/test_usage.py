"""From the controller's ledger to the bill."""

import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_slicefleet.clients.conditions import epoch, timestamp
from pulumi_slicefleet.recovery.hosts import Flavor, Host, slices_of
from pulumi_slicefleet.recovery.jobs import TrainingJob
from pulumi_slicefleet.recovery.ledger import RESTATED_EVERY, Entry, Holder, Ledger, chips_by_holder
from pulumi_slicefleet.recovery.quota import Claim
from pulumi_slicefleet.recovery.workers import Worker
from pulumi_slicefleet.spec.job_labels import JOB_UID_LABEL
from pulumi_slicefleet.spec.names import POOL_LABEL, TPU_RESOURCE
from slicefleet.usage.sums import LONGEST_SILENCE, add_up
from tests.unit.builders import stack_text
from tests.unit.jobs.objects import jobset

FLAVOR = "tpu-v5-lite-podslice-16x16"
ALL = Holder(FLAVOR)
ADA = Holder(FLAVOR, "tpu-team-a", "run", "ada@example.com")
XPK = Holder(FLAVOR, "default", "run", "")
DAY = epoch("2026-01-05T00:00:00Z")


def logged(states, start=0):
    """`states` pairs seconds with the chips that are held for that long. A round takes a minute."""
    ledger, now = Ledger(), start
    for seconds, chips in states:
        for at in range(0, seconds, 60):
            if entry := ledger.entry(now + at, chips):
                yield Entry.of(json.loads(entry.as_line()))
        now += seconds


_STATE = st.fixed_dictionaries(
    {ALL: st.just(8)}, optional=dict.fromkeys((ADA, XPK), st.integers(1, 4))
)


@given(st.lists(st.tuples(st.integers(1, 3000), _STATE), min_size=1, max_size=8), st.data())
def test_any_period_adds_up_to_what_was_held_in_it(states, data):
    seconds = [chips for length, chips in states for _ in range(length)]
    since = data.draw(st.integers(0, len(seconds) - 1))
    until = data.draw(st.integers(since + 1, len(seconds)))
    entries = [each for each in logged(states) if each.at >= since - LONGEST_SILENCE]

    sums = add_up(entries, since, until)

    for holder in (ADA, XPK):
        assert sums.chip_seconds[holder] == sum(e.get(holder, 0) for e in seconds[since:until])
    assert sum(sums.chip_seconds.values()) == 8 * (until - since)


def test_a_silence_is_billed_to_nobody():
    state = [(int(RESTATED_EVERY), {ALL: 8, ADA: 8})]
    sums = add_up([*logged(state), *logged(state, 9000)], 0, 9600)
    assert sums.recorded_seconds == LONGEST_SILENCE + 600
    assert sums.chip_seconds[ADA] == 8 * sums.recorded_seconds


def test_a_job_is_not_billed_for_machines_that_have_not_come():
    flavor = Flavor(FLAVOR, {}, vms=2, chips_per_vm=4, flex_pools=["np-0", "np-1"])
    hosts = [Host(name, {POOL_LABEL: "np-0"}, "True", 0, True, False, False) for name in "ab"]
    workers = [Worker(n, "default", n, "run", 0, 0, 0, 0, node=n) for n in "ab"]
    workers.append(Worker("c", "default", "c", "waits", 0, 0, 0, 0))

    def admitted(job):
        usage = {"flavors": {TPU_RESOURCE: FLAVOR}, "resourceUsage": {TPU_RESOURCE: "8"}}
        status = {"conditions": [{"type": "Admitted", "status": "True"}]}
        status["admission"] = {"podSetAssignments": [usage]}
        return Claim({"metadata": {"name": job, "namespace": "default"}, "status": status})

    slices, claims = slices_of(hosts, [flavor]).values(), [admitted("run"), admitted("waits")]
    assert chips_by_holder([flavor], slices, claims, {}, workers) == {ALL: 8, XPK: 8}


def test_a_deleted_job_is_its_submitters_until_it_has_let_its_chips_go():
    ledger, job = Ledger(), TrainingJob(jobset("run", user=ADA.user))
    claim = Claim({"metadata": {"name": "run", "labels": {JOB_UID_LABEL: job.uid}}})
    assert (
        ledger.submitters([job], [claim]) == ledger.submitters([], [claim]) == {job.uid: ADA.user}
    )
    assert ledger.submitters([], []) == ledger.submitters([], [claim]) == {}


def test_nobody_is_billed_for_chips_that_have_gone():
    sums = add_up(logged([(60, {ADA: 8}), (60, {ADA: 8, ALL: 4}), (60, {ADA: 8, ALL: 8})]), 0, 180)
    assert dict(sums.chip_seconds) == {ADA: 60 * 4 + 60 * 8, ALL: 0}


@pytest.fixture
def usage(slicefleet, cloud, tmp_path):
    place = {"project_id": "my-project", "location": "us-central1", "cluster_name": "train"}
    source = {"type": "k8s_container", "labels": place | {"namespace_name": "slicefleet-system"}}

    def run(chips, *flags, **stack):
        (file := tmp_path / "Pulumi.dev.yaml").write_text(
            stack_text(**{"np": {"usdPerChipHour": 2}} | stack)
        )
        cloud.log_entries[:] = [
            {
                "resource": source,
                "timestamp": timestamp(e.at),
                "jsonPayload": json.loads(e.as_line()),
            }
            for e in logged([(3600, chips)], DAY)
        ]
        return slicefleet(
            "usage", file, "--since", "2026-01-05", "--until", "2026-01-05T01:00", *flags
        )

    return run


@pytest.mark.parametrize(
    ("by", "names"),
    [
        ("team", ["a", "default"]),
        ("user", ["ada@example.com", "unknown"]),
        ("job", ["a/run", "default/run"]),
    ],
)
def test_rows_are_at_the_stacks_price_with_the_idle_chips_last(usage, by, names):
    report = usage({ALL: 1024, ADA: 512, XPK: 256}, "--by", by, "--json").json

    assert [list(each.values()) for each in report["rows"]] == [
        [names[0], 512, 1024],
        [names[1], 256, 512],
        ["idle", 256, 512],
    ]
    assert (report["total"]["usd"], report["unrecordedHours"]) == (2048, 0)


def test_a_parked_type_has_its_price_and_one_that_has_gone_has_none(usage):
    assert usage({ALL: 10}, "--json", np={"count": 0}).json["total"]["usd"] == 12
    assert "unknown" in usage({ALL: 10}, np={"type": "v6e-16"}).out
    live = {"type": "v5litepod-256", "count": 2, "usdPerChipHour": 1}
    slices = {"np": live, "parked": live | {"count": 0, "usdPerChipHour": 4}}
    assert usage({ALL: 10}, "--json", slices=slices).json["total"]["usd"] == 10


@pytest.mark.parametrize("name", ["=1+1", "@x", "-2", "+a", "1e5", "true", "mar-1", "\tx", "a,b"])
def test_in_csv_a_name_stays_text(usage, name, tmp_path):
    chips = {ALL: 8, ADA._replace(user=name): 4}
    done = usage(chips, "--by", "user", "--csv", "--plot", tmp_path / "use.svg")

    (row, _) = csv.DictReader(done.out.splitlines())
    assert row == {"name": name if name == "a,b" else f"'{name}", "chipHours": "4.0", "usd": "8.0"}
    assert "idle" in (tmp_path / "use.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--since", "last week"), "is not a date"),
        (("--since", "2026-02-01"), "ends before it begins"),
        (("--since", "2025-01-01", "--until", "2025-01-02"), "no record"),
        (("--since", "0001-01-01T00:00+05:00"), "before 1970"),
        (("--since", "2999-01-01"), "in the future"),
        (("--csv", "--json"), "Leave one out"),
        (("--until", "2026-01-05T03:00"), "1 h 59 min of the period has no record"),
    ],
)
def test_what_it_cannot_tell_it_says(usage, flags, said):
    assert said in usage({ALL: 8}, *flags).err
