"""Whose lock may be broken, and whose processes ended."""

import os
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import psutil
import pytest

from slicefleet.caller import Caller
from slicefleet.engine.locks import Holder, LockedError, holders_in, leftovers
from slicefleet.engine.recovery import Recovery
from tests.sandbox.rehearsal import wait_for

# An engine that starts a plugin in a process group of its own, prints its pid and dies.
ENGINE = """\
import subprocess, sys
command = [sys.executable, "-c", "import time; time.sleep(600)", "127.0.0.1:1"]
print(subprocess.Popen(command, process_group=0, stdout=subprocess.DEVNULL).pid)
"""


def holder(pid, host=None, since=None):
    return Holder("me", host or socket.gethostname(), pid, since or datetime.now(UTC))


@pytest.fixture
def dead_run(tmp_path):
    plugins = []

    def run(backend, *, leads_session):
        since, env = datetime.now(UTC), os.environ | {"PULUMI_BACKEND_URL": f"{tmp_path}/{backend}"}
        command = [sys.executable, "-c", ENGINE]
        with subprocess.Popen(
            command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, start_new_session=leads_session
        ) as engine:
            plugins.append(psutil.Process(int(engine.stdout.read())))
        return SimpleNamespace(holder=holder(engine.pid, since=since), env=env, plugin=plugins[-1])

    yield run
    for plugin in filter(psutil.Process.is_running, plugins):
        plugin.kill()


def test_the_holder_is_read_from_pulumis_refusal():
    said = (
        "locked by 1 lock(s).\n  gs://b/x.json: created by a@ci-7 (pid 12) at 2026-01-02T03:04:05Z"
    )

    assert holders_in(said) == [Holder("a", "ci-7", 12, datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC))]


def test_only_a_run_on_this_host_can_be_known_dead(dead_run):
    pid = dead_run("a", leads_session=True).holder.pid

    assert holder(pid).is_dead
    assert not holder(pid, host="another-host").is_dead
    assert not holder(os.getpid()).is_dead


def test_a_pid_that_another_program_has_since_got_is_no_live_run():
    assert holder(os.getpid(), since=datetime.now(UTC) - timedelta(days=30)).is_dead


@pytest.mark.parametrize("leads_session", [True, False])
def test_only_the_dead_runs_own_plugins_are_leftovers(dead_run, tmp_path, leads_session):
    ours = dead_run("ours", leads_session=leads_session)
    dead_run("theirs", leads_session=leads_session)

    assert leftovers(ours.holder, ours.env, tmp_path.resolve()) == [ours.plugin]


@pytest.mark.parametrize("also_live", [False, True])
def test_the_lock_is_broken_once_the_plugins_are_ended_and_never_past_a_live_run(
    dead_run, tmp_path, also_live
):
    run, calls = dead_run("a", leads_session=True), []

    def has_ended():
        try:
            return run.plugin.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    def call(*args):
        wait_for("the plugin to end", has_ended, 60)
        calls.append(args)

    def work():
        if not calls:
            raise LockedError([run.holder, *[holder(os.getpid())] * also_live])
        return "done"

    engine = SimpleNamespace(
        folder=tmp_path,
        program_folder=tmp_path,
        stack="dev",
        env=run.env,
        call=call,
        caller=Caller(),
    )
    recovery = Recovery(SimpleNamespace(engine=engine))

    if also_live:
        with pytest.raises(LockedError, match=f"pid {os.getpid()}"):
            recovery.past_a_dead_lock(work)
        assert (calls, has_ended()) == ([], False)
    else:
        assert recovery.past_a_dead_lock(work) == "done"
        assert calls == [("cancel", "--yes")]
