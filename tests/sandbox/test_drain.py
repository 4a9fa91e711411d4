"""`up --drain` stops no job, and `--batch` takes slices in the order that costs least."""

import signal

import pytest

from tests.sandbox.rehearsal import pools

pytestmark = pytest.mark.slow


def rebuilt(fleet, before):
    return {name for name, _ in fleet.births().items() - before.items()}


def test_each_slice_goes_as_it_falls_idle_and_the_deadline_names_who_is_left(fleet):
    fleet.occupy("dev-np-2", job="short")
    fleet.occupy("dev-np-3", job="long")
    fleet.edit({"slices.np.count": 1})
    # Like most transforms, it counts on every slice having a nodeConfig.
    fleet.transform("nodeConfig.gvnic.enabled", True)

    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    running = fleet.start_up("--drain", "1h", "--allow-loss", "np")
    signal.signal(signal.SIGHUP, inherited)
    running.until("the idle slice has gone", lambda: "dev-np-1" not in fleet.slices())
    assert fleet.closed() == pools(2, 3)
    assert "closed dev-np-2" in fleet.run("sandbox", "occupy", "dev", "dev-np-2", expect=1).err
    assert fleet.run("status", "dev", "--sandbox", "--json").json["closed"] == sorted(pools(2, 3))
    fleet.release("short")
    running.until("the next has gone", lambda: "dev-np-2" not in fleet.slices())
    running.process.send_signal(signal.SIGHUP)
    running.wait(expect=1)
    assert not fleet.closed()

    error = fleet.up("--drain", "1s", "--allow-loss", "np", expect=3).json["error"]
    assert "default/long is on dev-np-3" in error["message"]
    assert (fleet.jobs(), fleet.slices_in_quota(), fleet.closed()) == ({"long"}, 2, set())


def test_the_next_up_reopens_what_a_killed_drain_left_closed(fleet):
    fleet.occupy()
    fleet.edit({"name": "moved"})
    running = fleet.start_up("--drain", "1h", "--allow-loss", "cluster")
    running.until("it waits", lambda: "waiting up to" in running.text)
    running.process.kill()
    running.wait(expect=None)
    assert fleet.closed() == pools(0, 1, 2, 3)

    fleet.up(expect=3)

    assert not fleet.closed()


def test_a_change_rolls_through_a_busy_fleet_and_kills_nothing(fleet):
    before = fleet.births()
    fleet.occupy("dev-np-0", "dev-np-1")
    fleet.edit({"slices.np.capacity": "spot"})

    running = fleet.start_up("--drain", "1h", "--batch", "2", "--allow-loss", "np")
    running.until("it waits", lambda: "waiting up to" in running.text)
    assert (rebuilt(fleet, before), fleet.jobs()) == (pools(2, 3), {"llama"})
    fleet.occupy("dev-np-2", "dev-np-3", job="next")
    fleet.release()
    running.wait()

    assert (rebuilt(fleet, before), fleet.jobs()) == (pools(0, 1, 2, 3), {"next"})
    fleet.assert_converged(4)


def test_a_renamed_group_gives_up_its_machines_first_and_a_batch_at_a_time(fleet):
    fleet.occupy("dev-np-0", "dev-np-1")
    fleet.edit({"slices": {"nq": {"type": "v5litepod-256", "count": 4}}})
    roll = ("--allow-loss", "np", "--batch", "2")

    fleet.up(*roll, "--fault", "stockout:dev-nq-1", expect=1)

    assert fleet.slices().keys() == pools(0, 1) | {"dev-nq-0", "dev-nq-1"}
    assert (fleet.slices_in_quota(), fleet.jobs()) == (3, {"llama"})
    fleet.up(*roll)
    fleet.assert_converged(4)
