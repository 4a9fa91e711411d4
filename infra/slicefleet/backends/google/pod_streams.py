"""Kubernetes' `exec` and `portforward`. Each message starts with the number of its channel."""

import contextlib
import json
import os
import select
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from pulumi_slicefleet.clients import kinds
from pulumi_slicefleet.clients.kubernetes import Kubernetes
from pulumi_slicefleet.errors import SlicefleetError, UnreachableError
from pulumi_slicefleet.plain_data import Json
from slicefleet.backends.job_services import Streams

if TYPE_CHECKING:
    from websocket import WebSocket

_INPUT, _STDOUT, _STDERR, _STATUS, _RESIZE, _CLOSE = 0, 1, 2, 3, 4, 255
_PORT_DATA, _PORT_ERROR = 0, 1
_PORT_NUMBER_BYTES = 2
"""Each channel of a forwarded port starts with the port's number."""

_CHUNK_BYTES = 2**14
_TICK_SECONDS = 0.25
_PING_SECONDS = 20
"""Proxies on the way close a connection that is silent."""


def run_in(
    kubernetes: Kubernetes, pod: Json, container: str, command: Sequence[str], streams: Streams
) -> int:
    doing = f"run {command[0]} in {pod['metadata']['name']}"
    wanted = {
        "stdin": streams.stdin is not None,
        "stdout": True,
        "stderr": streams.terminal_size is None,
        "tty": streams.terminal_size is not None,
    }
    query = [("container", container), *(("command", each) for each in command)]
    query += [(name, "true") for name, is_wanted in wanted.items() if is_wanted]
    # Version 5 is the first that can end the input.
    link = kubernetes.websocket(_path(pod, "exec"), doing, query, "v5.channel.k8s.io")
    size, status = None, b""

    def resize() -> None:
        nonlocal size
        if streams.terminal_size and size != (now := streams.terminal_size()):
            size = now
            _send(link, _RESIZE, json.dumps({"Width": now.columns, "Height": now.lines}).encode())

    def end_input() -> None:
        _send(link, _CLOSE, bytes([_INPUT]))

    for channel, data in _exchange(link, streams.stdin, end_input, resize):
        if channel == _STATUS:
            status += data
        elif channel in (_STDOUT, _STDERR):
            (streams.stdout if channel == _STDOUT else streams.stderr)(data)
    return _exit_code(status, doing)


def relay(kubernetes: Kubernetes, pod: Json, port: int, connection: socket.socket) -> None:
    doing = f"reach port {port} of {pod['metadata']['name']}"
    query = [("ports", str(port))]
    link = kubernetes.websocket(_path(pod, "portforward"), doing, query, "v4.channel.k8s.io")
    begun: set[int] = set()
    # The runtime may close the link before it has said why.
    complaint = "it closed the connection with no answer"

    def hang_up() -> None:
        nonlocal complaint
        complaint = ""
        link.send_close()

    with contextlib.suppress(ConnectionError):  # The local end has gone.
        for channel, data in _exchange(link, connection.fileno(), hang_up):
            if channel not in begun:
                begun.add(channel)
                data = data[_PORT_NUMBER_BYTES:]
            if data and channel == _PORT_DATA:
                complaint = ""
                connection.sendall(data)
            elif data and channel == _PORT_ERROR and complaint:
                complaint = data.decode(errors="replace").rstrip(".")
    if complaint:
        raise SlicefleetError(
            f"Could not {doing}: {complaint}.", "Check that the job listens on that port."
        )


def _path(pod: Json, subresource: str) -> str:
    metadata = pod["metadata"]
    return kinds.PODS.path(metadata["name"], subresource, namespace=metadata["namespace"])


def _send(link: "WebSocket", channel: int, data: bytes) -> None:
    """A command may end before its input does, and what it printed is still to be read."""
    from websocket import WebSocketException

    with contextlib.suppress(WebSocketException, OSError):
        link.send_binary(bytes([channel]) + data)


def _exchange(
    link: "WebSocket",
    source: int | None,
    at_its_end: Callable[[], object],
    each_turn: Callable[[], object] = lambda: None,
) -> Iterator[tuple[int, bytes]]:
    """Send what the file descriptor `source` has, and yield what comes, until the link closes."""
    from websocket import ABNF, WebSocketException

    wire, unsent, pinged = link.sock, b"", time.monotonic()
    assert isinstance(wire, ssl.SSLSocket)
    try:
        while True:
            each_turn()
            # A send that had to wait could wait for ever, on a command whose output nobody reads.
            readable, writable, _ = select.select(
                [wire.fileno()] if unsent or source is None else [wire.fileno(), source],
                [wire.fileno()] if unsent else [],
                [],
                0 if wire.pending() else _TICK_SECONDS,
            )
            if wire.pending() or wire.fileno() in readable:
                kind, frame = link.recv_data_frame(control_frame=True)
                if kind == ABNF.OPCODE_CLOSE:
                    return
                if kind == ABNF.OPCODE_BINARY and frame.data:
                    yield frame.data[0], frame.data[1:]
            if writable:
                _send(link, _INPUT, unsent)
                unsent = b""
            if source is not None and source in readable and not (unsent := _read(source)):
                source = None
                at_its_end()
            if not unsent and time.monotonic() - pinged > _PING_SECONDS:
                pinged = time.monotonic()
                link.ping()
    except (WebSocketException, OSError):
        return  # The other end seldom closes it by the book. The caller knows what is missing.
    finally:
        link.shutdown()  # type: ignore[no-untyped-call]


def _read(source: int) -> bytes:
    """A source that has broken has ended."""
    with contextlib.suppress(OSError):
        return os.read(source, _CHUNK_BYTES)
    return b""


def _exit_code(status: bytes, doing: str) -> int:
    if not status:
        raise UnreachableError(f"Could not {doing}: the connection closed before it ended.")
    said = json.loads(status)
    if said["status"] == "Success":
        return 0
    for cause in said.get("details", {}).get("causes", ()):
        if cause.get("reason") == "ExitCode":
            return int(cause["message"])
    raise SlicefleetError(f"Could not {doing}: {said['message'].rstrip('.')}.")
