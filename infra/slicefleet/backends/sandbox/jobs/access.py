"""`job exec` and `job port-forward`, for a worker that is a process on this machine."""

import contextlib
import os
import pty
import select
import socket
import subprocess
import termios
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.plain_data import Json
from slicefleet.backends.job_services import Streams
from slicefleet.backends.sandbox.jobs.mounts import rewritten
from slicefleet.backends.sandbox.jobs.processes import listening_address

_CHUNK_BYTES = 2**14
_TICK_SECONDS = 0.1

_Routes = Mapping[int, Callable[[bytes], object]]
"""Where what is read from each file descriptor goes."""


def run_in(pod: Json, command: Sequence[str], streams: Streams) -> int:
    """In the worker's folder and with its variables, so it also ends when the worker does."""
    code = (_on_a_terminal if streams.terminal_size else _on_pipes)(pod, command, streams)
    return 128 - code if code < 0 else code


def relay(pod: Json, folder: Path, port: int, connection: socket.socket) -> None:
    """The worker shares this machine's ports, so only one that it listens on itself is reached."""
    doing = f"reach port {port} of {pod['metadata']['name']}"
    if (address := listening_address(folder, port)) is None:
        raise SlicefleetError(
            f"Could not {doing}: it does not listen there.",
            "Check that the job listens on that port.",
        )
    with contextlib.suppress(ConnectionError), socket.create_connection((address, port)) as worker:
        threading.Thread(target=_pump, args=(connection, worker), daemon=True).start()
        _pump(worker, connection)


def _on_pipes(pod: Json, command: Sequence[str], streams: Streams) -> int:
    stdin = subprocess.DEVNULL if streams.stdin is None else streams.stdin
    process = _start(pod, command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    pipes = ((process.stdout, streams.stdout), (process.stderr, streams.stderr))
    return _follow(process, {pipe.fileno(): write for pipe, write in pipes if pipe}, lambda: None)


def _on_a_terminal(pod: Json, command: Sequence[str], streams: Streams) -> int:
    ours, theirs = pty.openpty()
    try:
        try:
            _resize(ours, streams)
            process = _start(pod, command, preexec_fn=lambda: os.login_tty(theirs))
        finally:
            os.close(theirs)
        routes = {ours: streams.stdout}
        if streams.stdin is not None:
            routes[streams.stdin] = lambda keys: os.write(ours, keys)
        return _follow(process, routes, lambda: _resize(ours, streams))
    finally:
        os.close(ours)


def _start(pod: Json, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    local = pod["local"]
    words = [rewritten(each, local["paths"]) for each in command]
    term = {"TERM": os.environ.get("TERM", "xterm")}
    try:
        return subprocess.Popen(words, cwd=local["folder"], env=term | local["env"], **options)
    except OSError as error:
        raise SlicefleetError(
            f"Could not run {command[0]} in {pod['metadata']['name']}: {error.strerror}."
        ) from None


def _resize(terminal: int, streams: Streams) -> None:
    if streams.terminal_size:
        size = streams.terminal_size()
        termios.tcsetwinsize(terminal, (size.lines, size.columns))


def _follow(
    process: subprocess.Popen[bytes], routes: _Routes, each_turn: Callable[[], None]
) -> int:
    with process:
        try:
            _copy(process, routes, each_turn)
            return process.wait()
        finally:
            process.kill()


def _copy(process: subprocess.Popen[bytes], routes: _Routes, each_turn: Callable[[], None]) -> None:
    """Until the process has ended and nothing is left to read."""
    sources = set(routes)
    while sources:
        each_turn()
        has_ended = process.poll() is not None
        readable = select.select(sources, [], [], 0 if has_ended else _TICK_SECONDS)[0]
        if has_ended and not readable:
            return
        for source in readable:
            try:
                data = os.read(source, _CHUNK_BYTES)
            except OSError:  # a terminal whose other end has closed
                return
            if data:
                routes[source](data)
            else:
                sources.remove(source)


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(_CHUNK_BYTES):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
