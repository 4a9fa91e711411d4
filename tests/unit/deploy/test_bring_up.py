"""Which runs `up` makes, against an engine that follows a script."""

import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from pulumi_slicefleet._sdk import name_in
from pulumi_slicefleet.changes.consent import Consent
from pulumi_slicefleet.changes.losses import Loss
from pulumi_slicefleet.changes.steps import Step
from pulumi_slicefleet.errors import (
    ConsentNeededError,
    SlicefleetError,
    UnreachableError,
    UsageError,
)
from pulumi_slicefleet.observe.model import EmptyReader, LiveJob
from pulumi_slicefleet.resources import POOL
from pulumi_slicefleet.spec.adopted import AdoptedSpec
from slicefleet.caller import Caller
from slicefleet.commands.deploy.display import Display
from slicefleet.deploy.adopted import stale_record
from slicefleet.deploy.bring_up import BringUp, UpRequest
from slicefleet.deploy.convergence import LONGEST_REPAIR
from slicefleet.deploy.rolling import require_rollable
from slicefleet.deploy.take_down import TakeDown
from slicefleet.engine.process import PastRun
from slicefleet.engine.run import EngineRun
from slicefleet.events import EngineStep
from slicefleet.stop import StoppedError
from tests.unit.deploy.fakes import SITE, STACK, live, live_pool, pool_record, state

STOCKOUT = ("ERROR", "GCE_STOCKOUT")
DEADLINE = ("ERROR", "DEADLINE_EXCEEDED")


class Fleet(EmptyReader):
    """The backend, its engine and the clock. A rebuilt pool fails `stockouts` more times."""

    stack, is_sandbox, find_generated_ids, has_hooks = STACK, True, None, False

    def __init__(self, monkeypatch):
        self.reader = self.engine = self
        self.caller = Caller(Display(aside=True).show)
        self.pools = {f"dev-np-{index}": live_pool(index) for index in range(4)}
        self.running_jobs, self.runs, self.stockouts, self.now = [], [], 0, 0.0
        self.closed, self.judged_preview, self.past = set(), EngineRun(True), []
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        monkeypatch.setattr(time, "sleep", lambda more: setattr(self, "now", self.now + more))

    def cluster(self, site):
        return live(*self.pools.values())

    def jobs(self, site):
        if self.running_jobs is None:
            raise UnreachableError("The cluster did not answer.")
        return self.running_jobs

    def history(self):
        return self.past

    def renew_sign_in(self, state):
        pass

    def set_closed(self, site, pools):
        reopened, self.closed = self.closed - set(pools), set(pools)
        return reopened

    def read_state(self):
        return state(*map(pool_record, range(4)))

    def operate(self, args, follow=None, env=None):
        if args[0] == "preview" and follow is None:
            return self.judged_preview
        replaced = [name_in(arg) for arg in args if arg.startswith("urn:")]
        self.runs.append((args[0], self.now, replaced))
        for name in replaced if args[0] == "up" else ():
            self.pools[name] = live_pool(name[-1], *(STOCKOUT if self.stockouts else ()))
            self.stockouts = max(0, self.stockouts - 1)
        steps = {
            name: EngineStep(
                "replace", POOL, name, "failed" if self.pools[name].is_dead else "done"
            )
            for name in replaced
        }
        return EngineRun(all(pool.is_healthy for pool in self.pools.values()), steps=steps)

    def preflight(self):
        return ()

    def work(self, **request):
        return BringUp(self, UpRequest(Consent(), **request))

    def up(self, **request):
        return self.work(**request).apply()

    @property
    def replaced(self):
        return [replaced for _, _, replaced in self.runs]


@pytest.fixture
def fleet(monkeypatch):
    return Fleet(monkeypatch)


def test_retry_for_backs_off_until_capacity_comes(fleet):
    fleet.pools["dev-np-1"], fleet.stockouts = live_pool(1, *STOCKOUT), 3

    assert fleet.up(retry_seconds=3600).ok
    assert fleet.runs == [("up", at, ["dev-np-1"]) for at in (0, 10, 30, 70)]


def test_retry_for_gives_up_on_time(fleet):
    fleet.pools["dev-np-1"], fleet.stockouts = live_pool(1, *STOCKOUT), 99

    assert [failure.name for failure in fleet.up(retry_seconds=45).failed] == ["dev-np-1"]
    assert [at for _, at, _ in fleet.runs] == [0, 10, 30, 45]


def test_a_stop_ends_the_pause_between_two_tries(fleet):
    fleet.pools["dev-np-1"], fleet.stockouts = live_pool(1, *STOCKOUT), 99

    def stop_at_the_pause(event):
        if "trying again" in getattr(event, "text", ""):
            fleet.caller.stop.request()

    fleet.caller = Caller(stop_at_the_pause)
    with pytest.raises(StoppedError):
        fleet.up(retry_seconds=3600)
    assert (len(fleet.runs), fleet.now) == (1, 0)


def test_a_retry_does_not_recreate_again_what_came_back(fleet):
    fleet.stockouts = 1

    assert fleet.up(recreate=["dev-np-0", "dev-np-1"], retry_seconds=60).ok
    assert fleet.replaced == [["dev-np-0", "dev-np-1"], ["dev-np-0"]]


def test_a_repair_that_never_ends_is_given_up_on_and_rebuilt(fleet):
    fleet.pools["dev-np-1"] = live_pool(1, *DEADLINE)

    assert fleet.up().ok
    ((_, at, replaced),) = fleet.runs
    assert (at >= LONGEST_REPAIR, replaced) == (True, ["dev-np-1"])


def test_recreate_does_not_wait_for_a_repair(fleet):
    fleet.pools["dev-np-1"] = live_pool(1, *DEADLINE)

    assert fleet.up(recreate=["dev-np-1"]).ok
    assert fleet.runs == [("up", 0, ["dev-np-1"])]


@pytest.mark.parametrize(
    ("jobs", "rebuilt"),
    [
        ([LiveJob("llama", "default", frozenset({"dev-np-1"}))], False),
        (None, False),
        ([LiveJob("llama", "default", *[frozenset({"dev-np-1"})] * 2)], True),
    ],
    ids=["a job is on it", "nobody can say", "a job only waits for it"],
)
def test_a_dead_slice_is_rebuilt_only_if_no_job_is_on_it(fleet, jobs, rebuilt):
    fleet.pools["dev-np-1"], fleet.running_jobs = live_pool(1, "RUNNING_WITH_ERROR"), jobs

    assert fleet.up().ok is rebuilt
    assert fleet.replaced == [["dev-np-1"] * rebuilt]


def test_a_dead_adopted_slice_is_rebuilt_only_when_named(fleet):
    fleet.pools["dev-np-1"] = replace(live_pool(1, "RUNNING_WITH_ERROR"), is_adopted=True)

    assert not fleet.up().ok
    assert fleet.up(recreate=["dev-np-1"]).ok
    assert fleet.replaced == [[], ["dev-np-1"]]


def test_no_run_starts_if_the_provider_would_replace_an_adopted_slice(fleet):
    fleet.pools["dev-np-1"] = replace(live_pool(1), is_adopted=True)
    step = Step("replace", POOL, "dev-np-1", SITE.pool_id("dev-np-1"), differing=["version"])
    fleet.judged_preview = EngineRun(True, guarded={"urn": [step]})

    with pytest.raises(ConsentNeededError, match=r"recreate dev-np-1 \(for version\)"):
        fleet.up()
    assert fleet.runs == []


def test_no_run_starts_after_a_preview_that_failed(fleet):
    fleet.judged_preview = EngineRun(False, problems=["Error 503"], changes={"create": 1})

    outcome = fleet.up()

    assert (outcome.ok, outcome.problem, outcome.changes, fleet.runs) == (
        False,
        "Error 503",
        {},
        [],
    )


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_command_that_another_has_overtaken_makes_no_more_runs(fleet, is_killed):
    work = fleet.work()
    if is_killed:
        fleet.pools["dev-np-4"], fleet.read_state = (
            live_pool(4),
            lambda: state(*map(pool_record, range(5))),
        )
    else:
        fleet.past = [PastRun(datetime.now(UTC), has_changes=False)]

    with pytest.raises(SlicefleetError, match="Another run"):
        work.apply()
    assert fleet.runs == []


def on(*indexes):
    return [LiveJob("llama", "default", frozenset(f"dev-np-{index}" for index in indexes))]


def test_a_roll_takes_idle_slices_before_busy_ones(fleet):
    fleet.running_jobs = on(0, 1)

    BringUp(fleet, UpRequest(Consent.parse("np"), list(fleet.pools), batch=2)).apply()

    assert fleet.replaced == [["dev-np-2", "dev-np-3"], ["dev-np-0", "dev-np-1"]]


def test_a_drain_gives_up_on_time_and_spares_a_job_whatever_the_consent(fleet):
    fleet.running_jobs = on(1)
    request = UpRequest(Consent.parse("cluster"), ["dev-np-0", "dev-np-1"], drain_seconds=7200)

    with pytest.raises(ConsentNeededError, match="default/llama is on dev-np-1"):
        BringUp(fleet, request).apply()

    assert (fleet.replaced, fleet.now, fleet.closed) == ([["dev-np-0"]], 7200, set())


def test_a_drain_takes_nothing_while_the_cluster_cannot_be_asked(fleet):
    fleet.running_jobs = None

    with pytest.raises(UnreachableError):
        BringUp(fleet, UpRequest(Consent.parse("np"), ["dev-np-0"], drain_seconds=60)).apply()
    assert (fleet.runs, fleet.closed) == ([], set())


def test_a_job_that_gets_in_as_the_slice_is_closed_is_waited_for(fleet):
    def job_lands_in_the_preview(args, follow=None, env=None):
        del fleet.operate
        fleet.running_jobs = on(0)
        step = Step("replace", POOL, "dev-np-0", SITE.pool_id("dev-np-0"))
        return EngineRun(True, guarded={"urn": [step]})

    fleet.operate = job_lands_in_the_preview
    with pytest.raises(ConsentNeededError, match="are up"):
        fleet.up(recreate=["dev-np-0"], drain_seconds=60)
    assert (fleet.replaced, fleet.now) == ([[]], 60)


def test_it_says_which_adopted_slices_are_no_longer_as_found():
    adopted = AdoptedSpec(cluster=STACK.spec.site.cluster_id, slices={"np": "0-2"})
    spec = STACK.spec.model_copy(update={"adopted": adopted})
    as_found = {f"dev-np-{index}": live_pool(index, is_adopted=True) for index in range(3)}
    one_rebuilt_one_gone = {"dev-np-0": as_found["dev-np-0"], "dev-np-1": live_pool(1)}
    assert stale_record(spec, as_found) is None
    assert stale_record(spec, one_rebuilt_one_gone).startswith("Take dev-np-1 and dev-np-2 out")


def test_consent_that_names_nothing_is_pointed_out(fleet, capsys):
    consent = Consent.parse(["np,dev-np-1,cluster,dev-pn-1"])
    BringUp(fleet, UpRequest(consent))
    assert capsys.readouterr().err == (
        "warning: --allow-loss: dev-pn-1 is no slice or group of this stack.\n"
    )


def test_a_roll_lets_nothing_more_go_while_a_slice_is_down(fleet):
    fleet.pools["dev-np-0"], fleet.stockouts = live_pool(0, *STOCKOUT), 1
    roll = {"recreate": ["dev-np-1", "dev-np-2", "dev-np-3"], "batch": 2}

    assert not fleet.up(**roll).ok
    assert fleet.replaced == [["dev-np-0"]]

    assert fleet.up(**roll).ok
    assert fleet.replaced[1:] == [["dev-np-0"], ["dev-np-1", "dev-np-2"], ["dev-np-3"]]


def test_a_roll_waits_for_nodes_that_gke_is_still_recreating_and_stops_if_they_fail(
    fleet, monkeypatch
):
    def leave_reconciling(args, *more, **named):
        run = Fleet.operate(fleet, args, *more, **named)
        if args[0] == "up":
            fleet.pools["dev-np-0"] = live_pool(0, "RECONCILING")
        return run

    monkeypatch.setattr(fleet, "operate", leave_reconciling)
    monkeypatch.setattr(
        time, "sleep", lambda _: fleet.pools.update({"dev-np-0": live_pool(0, *STOCKOUT)})
    )

    outcome = fleet.up(recreate=["dev-np-0", "dev-np-1"], batch=1)

    assert [(each.name, each.reason) for each in outcome.failed] == [
        ("dev-np-0", ": ".join(STOCKOUT))
    ]
    assert fleet.replaced == [["dev-np-0"]]


def test_a_roll_may_not_delete_the_account_that_later_batches_run_as():
    lost = [Loss("replace", live_pool(0), "cluster.nodeServiceAccount", "")]
    own = STACK.spec.cluster.model_copy(update={"node_service_account": "a@b.gserviceaccount.com"})

    require_rollable(STACK.spec, lost)
    with pytest.raises(UsageError, match="nodeServiceAccount"):
        require_rollable(STACK.spec.model_copy(update={"cluster": own}), lost)


def test_down_looks_for_jobs_again_just_before_it_destroys(fleet):
    work = TakeDown(fleet, Consent())
    fleet.running_jobs = [LiveJob("llama", "default", frozenset({"dev-np-1"}))]

    with pytest.raises(SlicefleetError, match="llama"):
        work.apply()
    assert fleet.runs == []


def test_a_job_that_starts_while_the_question_is_open_is_not_recreated_from_under(fleet):
    work = fleet.work(recreate=["dev-np-1"])
    fleet.running_jobs = [LiveJob("llama", "default", frozenset({"dev-np-1"}))]

    with pytest.raises(SlicefleetError, match="llama"):
        work.apply()
    assert fleet.runs == []


@pytest.mark.parametrize(
    ("yes", "preview", "answer", "runs"),
    [
        (True, False, None, ["up"]),
        (True, True, None, ["preview"]),
        (False, False, True, ["preview", "up"]),
        (False, False, False, ["preview", "refused"]),
        (False, False, None, ["refused"]),
    ],
)
def test_it_previews_and_asks_unless_told_not_to(
    fleet, slicefleet, monkeypatch, yes, preview, answer, runs
):
    def open_backend(stack, caller, sandbox):
        fleet.caller = caller
        return fleet

    monkeypatch.setattr("slicefleet.api.open_backend", open_backend)
    monkeypatch.setattr("sys.stdin.isatty", lambda: answer is not None)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: answer)

    result = slicefleet("up", "dev", *["--yes"] * yes, *["--preview"] * preview)

    refused = ["refused"] * ("Nothing was changed" in result.err)
    assert [command for command, _, _ in fleet.runs] + refused == runs
    assert bool(result.code) == bool(refused)
