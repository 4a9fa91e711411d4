"""Which workers `job exec` and `job port-forward` choose. tests/live has the protocol."""

import json
import socket
from base64 import b64encode
from hashlib import sha1

import pytest
from kubernetes.client import ApiClient, Configuration
from websocket import ABNF, frame_buffer

from pulumi_slicefleet.clients.kubernetes import Kubernetes
from pulumi_slicefleet.errors import SlicefleetError, UnreachableError
from slicefleet.backends.google import pod_streams
from slicefleet.jobs import Jobs, Streams, access
from tests import tls
from tests.unit.jobs.objects import pod, running, succeeded

LATER = "2026-01-05T11:00:00Z"


@pytest.fixture
def ran(cluster, monkeypatch):
    """The job `run` is up on two slices. Gives what was run, by place."""
    calls = {}

    def run_in(_, found, container, command, streams):
        place = found["metadata"]["name"].removeprefix("run-slice-job-")[:3]
        calls[place] = (container, command)
        if place == "1-1":
            raise UnreachableError("Its node has gone.")
        streams.stdout(f"in {place}\n".encode())
        return 7 if place == "1-2" else 0

    monkeypatch.setattr(pod_streams, "run_in", run_in)
    cluster.put("jobsets", running())
    cluster.put_all("pods", [pod(index // 4, index % 4) for index in range(7)])
    return calls


@pytest.mark.parametrize(
    ("typed", "program"),
    [
        ((), ["bash"]),
        (("--", "ls | wc"), ["bash", "-c", "ls | wc"]),
        (("--", "echo", "$HOME", "--json"), ["echo", "$HOME", "--json"]),
    ],
)
def test_one_worker_runs_the_command_and_gives_its_exit_code(job, ran, typed, program):
    done = job("exec", "run", "--slice", 1, "--worker", 2, *typed)
    assert (done.code, done.out, ran) == (7, "in 1-2\n", {"1-2": ("jax-tpu", program)})


def test_a_worker_that_cannot_be_reached_stops_no_other(job, ran):
    done = job("exec", "run", "--all", "--slice", 1, "--json", "--", "true")
    assert (done.code, done.json["ok"]) == (1, False)
    assert [tuple(each.values()) for each in done.json["workers"]] == [
        (1, 0, 0, "in 1-0\n"),
        (1, 1, None, "Its node has gone."),
        (1, 2, 7, "in 1-2\n"),
        (1, 3, None, "This worker is not running."),
    ]


def test_all_with_a_worker_means_that_one_of_each_slice(job, ran, monkeypatch):
    monkeypatch.setattr(access, "KEPT_BYTES", 4)
    done = job("exec", "run", "--all", "--worker", 0, "--", "true")
    shown = "slice 0, worker 0: exit 0\n  0-0\nslice 1, worker 0: exit 0\n  1-0\n"
    assert (done.code, done.out) == (0, shown)


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        (("exec", "run", "--slice", 2), 1, "no slice 2"),
        (("exec", "run", "--all", "--worker", 4, "--", "true"), 1, "no worker 4"),
        (("exec", "run", "--slice", 1, "--worker", 3), 1, "worker 3 is not running"),
        (("exec", "run", "--all"), 2, "no command"),
        (("exec", "run", "--json", "--", "true"), 2, "--all"),
        (("exec", "theirs"), 1, "--force"),
        (("exec", "over", "--all", "--", "true"), 1, "has succeeded"),
        (("port-forward", "theirs", "0:80"), 1, "--force"),
        (("port-forward", "over", "0:80"), 1, "has succeeded"),
        (("port-forward", "run", "http"), 2, "not a port"),
        (("port-forward", "run", "0:65536"), 2, "no such port"),
    ],
)
def test_what_cannot_be_done_is_refused(job, cluster, ran, args, code, said):
    cluster.put_all("jobsets", [running("theirs", user="ada@example.com"), succeeded("over")])
    done = job(*args)
    assert (done.code, said in done.err, ran) == (code, True, {}), done.err


def test_a_forward_outlives_a_restart_and_frees_its_port(stack, cluster, ran, monkeypatch):
    def relay(_, found, port, connection):
        connection.sendall(f"{found['metadata']['name'][-5:]}:{port}".encode())

    def answer():
        with socket.create_connection(("127.0.0.1", local)) as connection:
            return connection.makefile().read()

    monkeypatch.setattr(pod_streams, "relay", relay)
    jobs, again = Jobs(stack), pod(suffix="bbbbb")
    again["metadata"]["creationTimestamp"] = LATER
    with jobs.port_forward("run", 8888) as local:
        assert answer() == "aaaaa:8888"
        cluster.put("pods", again)
        assert answer() == "bbbbb:8888"
        with pytest.raises(SlicefleetError, match=f"Cannot listen on port {local}"):
            jobs.port_forward("run", 80, local_port=local).__enter__()
    with pytest.raises(ConnectionRefusedError):
        answer()


def run_against(status, stdin):
    """A command that prints its input in capitals once that has ended, and then gives `status`."""
    printed = []

    class Exec(tls.Handler):
        def do_GET(self):  # noqa: N802
            key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
            self.send_response(101)
            self.send_header("Upgrade", "websocket")
            self.send_header("Connection", "Upgrade")
            self.send_header(
                "Sec-WebSocket-Accept", b64encode(sha1(key.encode()).digest()).decode()
            )
            self.end_headers()
            frames, given = frame_buffer(self.rfile.read, True), b""
            while (data := frames.recv_frame().data) != b"\xff\x00":
                given += data[1:]
            for data in (b"\x01" + given.upper(), b"\x03" + status):
                self.wfile.write(ABNF(1, 0, 0, 0, ABNF.OPCODE_BINARY, 0, data).format())
            self.wfile.write(ABNF(1, 0, 0, 0, ABNF.OPCODE_CLOSE, 0, b"").format())

    server = tls.Server(Exec)
    settings = Configuration(
        host=server.url.rstrip("/"), api_key={"BearerToken": "t"}, ssl_ca_cert=str(tls.ca_file())
    )
    worker = {"metadata": {"name": "pod", "namespace": "default"}}
    streams = Streams(stdout=printed.append, stderr=printed.append, stdin=stdin.fileno())
    try:
        code = pod_streams.run_in(Kubernetes(ApiClient(settings)), worker, "c", ["tr"], streams)
    finally:
        server.stop()
    return code, b"".join(printed)


def test_the_input_ends_and_an_exit_code_is_told_from_a_command_that_did_not_end(tmp_path):
    (file := tmp_path / "input").write_text("a" * 50_000)
    failure = {"status": "Failure", "message": "executable file not found"}
    exited = failure | {"details": {"causes": [{"reason": "ExitCode", "message": "3"}]}}
    with file.open() as stdin:
        assert run_against(json.dumps(exited).encode(), stdin) == (3, b"A" * 50_000)
        for status, said in [(json.dumps(failure).encode(), "not found"), (b"", "closed before")]:
            with pytest.raises(SlicefleetError, match=said):
                run_against(status, stdin)
