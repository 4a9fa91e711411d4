"""Requests to stop reach Pulumi, whatever the caller is doing meanwhile."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from slicefleet.caller import Caller
from slicefleet.engine import process
from slicefleet.stop import Stop

# Like the real one in a long step, it ends only at the second interrupt.
PULUMI = """
import pathlib, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
for name in ("started", "first"):
    pathlib.Path(name).touch()
    if not signal.sigtimedwait([signal.SIGINT], 60):
        sys.exit("never interrupted")
pathlib.Path("second").touch()
"""


@pytest.fixture
def engine(tmp_path, monkeypatch):
    program = tmp_path / "pulumi"
    program.write_text(f"#!{sys.executable}\n{PULUMI}")
    program.chmod(0o755)
    monkeypatch.setattr(process, "find_pulumi", lambda _: (program, ""))
    return process.Engine(tmp_path, "dev", {}, Caller(stop=Stop()))


def appears(file):
    deadline = time.monotonic() + 30
    while not file.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return file.exists()


def test_requests_are_passed_on_while_the_caller_is_held_up(engine, tmp_path):
    heard = {}

    def follow(_):
        assert appears(tmp_path / "started")
        for name in ("first", "second"):
            if name not in heard:
                engine.caller.stop.request()
                heard[name] = appears(tmp_path / name)

    run = engine.operate(["up"], follow)

    assert heard == {"first": True, "second": True}
    # `pulumi destroy` exits 0 when it is interrupted, as this one did.
    assert (run.is_interrupted, run.ok) == (True, False)


def test_an_exception_is_a_first_request_and_a_second_still_stops_the_run(engine, tmp_path):
    def follow(_):
        assert appears(tmp_path / "started")
        raise BrokenPipeError

    with ThreadPoolExecutor(1) as thread:
        call = thread.submit(engine.operate, ["up"], follow)
        assert appears(tmp_path / "first")
        assert not call.done()
        engine.caller.stop.request()
        assert appears(tmp_path / "second")

    assert isinstance(call.exception(), BrokenPipeError)
