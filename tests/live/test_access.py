"""`job exec` and `job port-forward`, through the real API server."""

import contextlib
import os
import pty
import random
import subprocess
import termios

import pytest
import requests

from tests import tls
from tests.live.researcher import Researcher
from tests.live.rig.kubernetes import streams
from tests.live.rig.waiting import wait_for

MANY_BYTES = random.Random(0).randbytes(8 * 2**20)
WEB, UNUSED = 8888, 6006


class Echo(tls.Handler):
    def do_POST(self):  # noqa: N802
        self.reply(200, self.rfile.read(int(self.headers["Content-Length"])))


@pytest.fixture
def me(fleet):
    """Someone whose job `run` is up on two slices, with a web server on `WEB`."""
    person, web = Researcher(fleet), tls.Server(Echo, secure=False)
    person.submit("run", 2)
    ports = {WEB: web.server_port, UNUSED: streams.free_port()}
    with streams.serving(fleet.cluster, person.pods.wait_ready("run", 8), ports):
        yield person
    web.stop()


def start_exec(fleet, *args, **files):
    command = ["slicefleet", "job", "exec", fleet.stack, "run", *args]
    return subprocess.Popen(command, cwd=fleet.project_folder, env=fleet.environment(), **files)


def test_a_command_runs_in_one_worker_or_in_many(me, fleet):
    one = me.job("exec", "run", "--slice", 1, "--worker", 2, "--", "echo $POD; echo oh >&2")
    assert (one.out[:18], one.err) == ("run-slice-job-1-2-", "oh\n")
    assert me.job("exec", "run", "--", "echo", "$POD", "a&b=c d").out == "$POD a&b=c d\n"

    echo = f"head -c {len(MANY_BYTES)}"  # kwok does not pass the end of the input on
    both = start_exec(fleet, "--", echo, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    is_whole = both.communicate(MANY_BYTES, timeout=240)[0] == MANY_BYTES
    assert (is_whole, both.returncode) == (True, 0)

    line = "echo $POD; [[ $POD != *-1-3-* ]]"
    many = me.job("exec", "run", "--all", "--json", "--", line, check=False)
    *good, bad = many.json["workers"]
    assert [(each["exitCode"], each["output"][:18]) for each in good] == [
        (0, f"run-slice-job-{index // 4}-{index % 4}-") for index in range(7)
    ]
    assert (many.code, bad["slice"], bad["worker"], bad["exitCode"] == 0) == (1, 1, 3, False)


def test_a_shell_gets_a_terminal_of_our_size_and_gives_ours_back(me, fleet):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (31, 97))
    os.set_blocking(ours, False)
    before, screen = termios.tcgetattr(theirs), bytearray()
    shell = start_exec(fleet, stdin=theirs, stdout=theirs, stderr=theirs)

    def answers(keys, text):
        os.write(ours, keys)
        with contextlib.suppress(BlockingIOError):
            screen.extend(os.read(ours, 2**16))
        assert shell.poll() is None, screen
        return text in screen

    wait_for("raw mode", lambda: termios.tcgetattr(theirs) != before or answers(b"", b"\0"))
    wait_for("the size", lambda: answers(b"stty size\r", b"31 97"))
    termios.tcsetwinsize(theirs, (40, 120))
    wait_for("the new size", lambda: answers(b"stty size\r", b"40 120"))
    os.write(ours, b"exit\r")

    assert (shell.wait(120), termios.tcgetattr(theirs)) == (0, before)


def test_ports_are_forwarded_and_one_that_is_closed_is_named(me):
    forward = me.start("port-forward", "run", f"0:{WEB}", f"0:{UNUSED}", "--json")
    wait_for("the ports", lambda: forward.out.endswith("}\n") or forward.code is not None)
    web, unused = (f"http://127.0.0.1:{each['local']}/" for each in forward.json["ports"])

    with pytest.raises(requests.ConnectionError):
        requests.get(unused, timeout=120)
    for body in (b"hello", MANY_BYTES):
        is_whole = requests.post(web, body, timeout=300).content == body
        assert is_whole

    assert forward.code is None
    forward.kill()
    (complaint,) = forward.wait(check=False).err.splitlines()
    assert complaint.startswith(f"Could not reach port {UNUSED} of run-slice-job-0-0-")
    assert complaint.endswith("Check that the job listens on that port.")
