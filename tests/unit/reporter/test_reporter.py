import ast
import io
import math
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from collections import deque
from pathlib import Path

import pytest

from slicefleet import reporter as module
from slicefleet.reporter import Reporter
from tests.unit.fakes import timing
from tests.unit.fakes.google import METADATA_TOKEN
from tests.unit.fakes.server import DROP, HANG, NotHttp, Refusal, Reply

GAP = 0.02
SERIES = "v3/projects/my-project/timeSeries"


@pytest.fixture
def server(monitoring, monkeypatch):
    timing.speed_up_reporter(monkeypatch, shortest_interval=GAP, longest_pause=8 * GAP)
    monkeypatch.setenv("no_proxy", "*")
    monitoring.time_series.shortest_gap = GAP
    return monitoring


@pytest.fixture
def series(server):
    return server.time_series


@pytest.fixture
def env(server):
    return {
        "SLICEFLEET_REPORT": "1",
        "SLICEFLEET_PROJECT": "my-project",
        "SLICEFLEET_JOB": "run",
        "SLICEFLEET_REPORT_INTERVAL": str(GAP),
        "SLICEFLEET_REPORT_ENDPOINT": f"http://{server.host}",
        "GCE_METADATA_HOST": server.host,
    }


def writes(server):
    return [call for call in server.calls if call.method == "POST"]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_it_writes_a_heartbeat_before_any_step_and_the_last_step_at_the_end(server, series, env):
    with Reporter(environ=env) as reporter:
        until(lambda: len(series.values("heartbeat")) >= 2)
        assert series.values("step") == []
        for step in range(5_000):
            reporter.step(step, seconds=0.25)
        reporter.close(60)
    assert (series.values("step")[-1], series.values("step_seconds")[-1]) == (4_999, 0.25)
    assert {(call.path, call.token) for call in writes(server)} == {
        ("/v3/projects/my-project/timeSeries", "from-metadata")
    }
    assert len(server.calls_to(METADATA_TOKEN)) == 1


@pytest.mark.parametrize(
    "change",
    [
        {"SLICEFLEET_REPORT": ""},
        {"SLICEFLEET_REPORT": "0"},
        {"SLICEFLEET_WORKER": "3"},
        {"SLICEFLEET_JOB": ""},
    ],
)
def test_it_is_off_unless_asked_for_on_the_first_host(change, server, env):
    with Reporter(environ=env | change) as reporter:
        reporter.step(1)
    assert (reporter.enabled, server.calls) == (False, [])


def test_arguments_win_over_the_environment(server, env):
    server.tokens.add("t")
    Reporter(
        environ=env | {"SLICEFLEET_REPORT": ""}, enabled=True, project="p", token=lambda: "t"
    ).close(60)
    first = writes(server)[0]
    assert (first.path, first.token) == ("/v3/projects/p/timeSeries", "t")


@pytest.mark.parametrize(
    ("given", "used"), [(None, 60), ("30", 30), (1, 5), ("soon", 60), (math.inf, 60)]
)
def test_an_interval_that_the_api_would_refuse_is_replaced(given, used):
    assert Reporter(interval=given, environ={}).interval == used


def test_step_time_comes_from_the_clock_through_gaps_repeats_and_restores():
    steps = [(10, 0.0), (20, 20.0), (20, 29.0), (30, 40.0), (5, 500.0), (6, 502.0)]
    assert module._latest(deque((number, None, at) for number, at in steps)) == (6, 2.0)


def test_a_partial_error_loses_one_series_and_is_said_once(series, env, capfd):
    series.refused_metric = "step_seconds"
    with Reporter(environ=env) as reporter:
        reporter.step(7, 1.0)
        until(lambda: len(series.values("step")) >= 3)
    assert capfd.readouterr().err.count("could not be written") == 1


FAULTS = {
    "denied": Refusal(403, "denied"),
    "over quota": Reply(429, []),
    "failing": Reply(500, None),
    "not HTTP": NotHttp(b"\0junk"),
    "hanging up": DROP,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_it_backs_off_from_a_server_in_trouble_and_recovers(fault, server, series, env, capfd):
    server.fail(SERIES, FAULTS[fault])
    with Reporter(environ=env) as reporter:
        reporter.step(1)
        until(lambda: len(writes(server)) >= 4)
        assert writes(server)[3].at - writes(server)[2].at >= 8 * GAP
        server.recover()
        until(lambda: series.values("step"))
    assert capfd.readouterr().err.count("slicefleet reporter:") == 1


def test_a_server_that_never_answers_holds_up_no_step_and_no_memory(server, env):
    server.fail(SERIES, HANG)
    reporter = Reporter(environ=env)
    until(lambda: writes(server))
    tracemalloc.start()
    for step in range(100_000):
        reporter.step(step)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    reporter.close(timeout=0)
    assert held < 1_000_000
    server.recover()
    reporter.close(60)


def test_a_step_is_never_converted_on_the_training_thread(series, env):
    class OnDevice:
        def __int__(self):
            readers.add(threading.current_thread())
            return 3

    readers = set()
    with Reporter(environ=env) as reporter:
        reporter.step(OnDevice(), math.nan)
        until(lambda: series.values("step"))
    assert threading.current_thread() not in readers
    assert series.values("step_seconds") == []


def test_a_step_that_is_no_number_leaves_the_heartbeat_going(server, series, env, capfd):
    with Reporter(environ=env) as reporter:
        reporter.step("three")
        beats = len(writes(server))
        until(lambda: len(series.values("heartbeat")) > beats + 1)
    assert "not a number" in capfd.readouterr().err


def test_as_a_filter_it_copies_every_byte_and_outlives_sigterm(series, env):
    series.shortest_gap = 5  # another process, so the real limit
    first = b"\xff\0 junk\r" + b"x" * 200_000 + b"\n"
    last = b"I0317 completed step: 41, seconds: 0.434, loss: 1.0\nsaving, with no newline"
    command = [sys.executable, "-I", "-S", module.__file__, "--interval", "5"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, **pipes) as process:
        until(lambda: series.values("heartbeat"))
        process.send_signal(signal.SIGTERM)
        assert process.communicate(first + last)[0] == first + last
    assert process.returncode == 0
    assert all(("task_id", "output") in key for key in series.points)
    assert (series.values("step")[-1], series.values("step_seconds")[-1]) == (41, 0.434)


@pytest.mark.parametrize(
    ("line", "step"),
    [
        ("[batch=3/100]:", "3"),
        ("step 12: loss 0.5", "12"),
        ("| Training Device=xla:0 Step=40 Loss=0.3", "40"),
        ("Waiting for step 0 to finish", None),
        ("[Eval batch=3/100]", None),
    ],
)
def test_the_filter_knows_common_step_lines(line, step):
    found = module.re.search(module.STEP_PATTERN, line)
    assert (found and found[found.lastindex]) == step


def test_the_step_number_goes_on_rising_in_a_new_epoch(series, env):
    log = io.BytesIO(b"[epoch=1][batch=5/5]:\n[epoch=3][batch=2/5]:\n")
    with Reporter(environ=env) as reporter:
        module.relay(log, io.BytesIO(), reporter, module.STEP_PATTERN)
        reporter.close(60)
    assert series.values("step")[-1] == 12


def test_it_is_python_3_9_and_needs_only_the_standard_library():
    tree = ast.parse(Path(module.__file__).read_text(), feature_version=(3, 9))
    imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    imported |= {node.names[0].name for node in ast.walk(tree) if isinstance(node, ast.Import)}
    assert {name.partition(".")[0] for name in imported} <= sys.stdlib_module_names
    assert not hasattr(module, "UTC")  # new in 3.11, and linters like to put it in
