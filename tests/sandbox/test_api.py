"""`slicefleet.api`, called as a program would: with no terminal, and off the main thread."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from pulumi_slicefleet.errors import ConsentNeededError, UsageError
from slicefleet import api, events
from tests.conftest import ROOT
from tests.manual import blocks
from tests.sandbox.rehearsal import FOREVER, pools


@pytest.fixture
def fleet(fleet, monkeypatch, capfd):
    """Whatever the test does, nothing may be printed and no signal handler set."""
    monkeypatch.chdir(fleet.folder)
    monkeypatch.delenv("SLICEFLEET_SANDBOX", raising=False)
    handlers = []
    with monkeypatch.context() as patch:
        patch.setattr(signal, "signal", lambda *args: handlers.append(args))
        yield fleet
    assert (tuple(capfd.readouterr()), handlers) == (("", ""), [])


def kinds(heard):
    """Their kinds in order, without repeats and notes."""
    names = [type(each).__name__ for each in heard]
    return [name for name in dict.fromkeys(names) if name not in ("Note", "FetchingPulumi")]


def test_a_thread_checks_plans_grows_reads_and_deletes_a_fleet(fleet):
    before = fleet.folder / "before.yaml"
    before.write_text(fleet.stack_file.read_text())
    fleet.edit({"slices.np.count": 6})
    heard, previews = [], []

    def agree(preview):
        previews.append(preview)
        return len(fleet.slices()) == 4

    def program():
        assert api.check("dev").totals.slices == 6
        added = api.plan(fleet.stack_file, before).slices_with("create")
        assert {pool.name for pool in added} == pools(4, 5)
        assert {each.name for each in api.status("dev", sandbox=True).drift} == pools(4, 5)
        return api.up("dev", sandbox=True, confirm=agree, on_event=heard.append)

    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(program).result()

    assert [(each.is_preview, each.changes["create"]) for each in previews] == [(True, 2)]
    assert (outcome.ok, outcome.is_preview, outcome.is_sandbox) == (True, False, True)
    assert kinds(heard)[:4] == ["SandboxOpened", "ChecksPassed", "Previewed", "RunStarted"]
    assert isinstance(heard[-1], events.RunEnded)
    steps = [each.step for each in heard if isinstance(each, events.StepChanged)]
    assert {each.name for each in steps if (each.op, each.state) == ("create", "done")} == pools(
        4, 5
    )
    fleet.assert_converged(6)

    assert api.down("dev", sandbox=True).ok
    assert api.status("dev", sandbox=True).cluster is None


def test_a_refusal_is_raised_and_a_declined_preview_changes_nothing(fleet):
    births = fleet.births()
    fleet.edit({"slices.np.type": "v6e-256"})

    with pytest.raises(ConsentNeededError, match="recreate 4 slices"):
        api.up("dev", sandbox=True, confirm=lambda _: True)
    with pytest.raises(api.DeclinedError, match=r"^Nothing was changed\.$"):
        api.up("dev", sandbox=True, allow_loss="np", confirm=lambda _: False)
    with pytest.raises(TypeError, match="not callable"):  # and not taken for "do not ask"
        api.down("dev", sandbox=True, confirm=False)
    assert fleet.births() == births


@pytest.mark.parametrize("how", ["a request", "an exception"])
def test_a_run_that_is_stopped_records_the_steps_under_way(fleet, how):
    fleet.edit({"slices.np.count": 5})
    stop = api.Stop()

    def on_event(event):
        if not isinstance(event, events.RunGoesOn):
            return
        if stop.requests:
            fleet.finish_operations()
        elif fleet.with_status("PROVISIONING"):
            if how == "an exception":
                fleet.finish_operations()
                raise LookupError
            stop.request()

    def up():
        return api.up("dev", sandbox=api.Conditions(FOREVER), on_event=on_event, stop=stop)

    if how == "a request":
        assert up().problem.startswith("Interrupted.")
        with pytest.raises(api.StoppedError):
            up()
    else:
        with pytest.raises(LookupError):
            up()

    state = fleet.state()
    assert not state.get("pending_operations")
    assert not fleet.locks()
    assert fleet.slices()["dev-np-4"].id in {each.get("id") for each in state["resources"]}


@pytest.mark.parametrize(
    "arguments", [{"batch": 0}, {"retry_seconds": -1}, {"retry_seconds": float("nan")}]
)
def test_an_argument_that_cannot_work_is_a_usage_error(fleet, arguments):
    with pytest.raises(UsageError):
        api.up("dev", sandbox=True, **arguments)


@pytest.mark.parametrize("faults", [["stockout:dev-np-1"], ("stockout", "dev-np-1")])
def test_a_fault_that_is_no_pair_is_a_usage_error(faults):
    with pytest.raises(UsageError, match="is not a pair"):
        api.Conditions(faults=faults)


def test_the_manuals_program_runs(fleet, capfd):
    fleet.edit({"slices.np.count": 5})
    (block,) = blocks("python", pages=[ROOT / "docs/api.md"])

    exec(block.text, {})

    printed = capfd.readouterr().out
    assert "create dev-np-4: done" in printed
    assert "dev-np-4 is idle" in printed
