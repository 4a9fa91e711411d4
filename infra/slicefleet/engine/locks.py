"""The lock that a killed run leaves on a stack, and the processes that outlive it."""

import contextlib
import os
import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import psutil

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.wording import listed

_HOLDER = re.compile(r"created by (.*)@(\S+) \(pid (\d+)\) at (\d{4}-\S+)")
_ENGINE_ADDRESS = re.compile(r"127\.0\.0\.1:\d+")
_CLOCK_SLACK = 5.0
_SAME_BACKEND = ("PULUMI_BACKEND_URL", "PULUMI_HOME", "HOME")


@dataclass(frozen=True)
class Holder:
    user: str
    host: str
    pid: int
    since: datetime

    def __str__(self) -> str:
        return f"{self.user}@{self.host} (pid {self.pid}) since {self.since:%Y-%m-%d %H:%M:%S %Z}"

    @property
    def is_here(self) -> bool:
        return self.host == socket.gethostname()

    @property
    def is_dead(self) -> bool:
        """False wherever it cannot be known."""
        if not self.is_here:
            return False
        try:
            process = psutil.Process(self.pid)
            is_younger = process.create_time() > self.since.timestamp() + _CLOCK_SLACK
            is_another = is_younger and "pulumi" not in process.name()
            return is_another or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True
        except psutil.AccessDenied:
            return False


class LockedError(SlicefleetError):
    def __init__(self, holders: Sequence[Holder]) -> None:
        self.holders = holders
        super().__init__(
            f"Another run holds this stack's lock: {listed([str(each) for each in holders])}.",
            "Wait for it to end, or stop it with Ctrl-C."
            if all(holder.is_here for holder in holders)
            else "Wait for it to end. If you are sure that it is dead, run `pulumi cancel`: "
            "that takes the lock from a live run too.",
        )


def holders_in(message: str) -> list[Holder]:
    """From the CLI's refusal, which reads alike on every backend that has lock files."""
    return [
        Holder(user, host, int(pid), datetime.fromisoformat(since))
        for user, host, pid, since in _HOLDER.findall(message)
    ]


def leftovers(holder: Holder, env: Mapping[str, str], folder: Path) -> list[psutil.Process]:
    """The program and plugins of a dead run, which would go on calling the cloud.

    A run of ours leads a session. A plain `pulumi` does not, so its plugins are known by being
    engineless plugins of this backend and project that started with it.
    """
    found: list[psutil.Process] = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.status() == psutil.STATUS_ZOMBIE or process.uids().real != os.getuid():
                continue
            if process.create_time() < holder.since.timestamp() - _CLOCK_SLACK:
                continue
            in_session = os.getsid(process.pid) == holder.pid and not _is_alive(holder.pid)
            if in_session or _is_stray_plugin(process, env, folder):
                found += [process, *process.children(recursive=True)]
    return list(dict.fromkeys(found))


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _is_stray_plugin(process: psutil.Process, env: Mapping[str, str], folder: Path) -> bool:
    if not _ENGINE_ADDRESS.fullmatch("".join(process.cmdline()[-1:])):
        return False
    theirs = process.environ()
    return (
        all(theirs.get(name) == env.get(name) for name in _SAME_BACKEND)
        and Path(process.cwd()).is_relative_to(folder)
        and not any(parent.name().startswith("pulumi") for parent in process.parents())
    )


def end(processes: Sequence[psutil.Process]) -> None:
    """At once: asked politely, a plugin might first finish or undo what it was doing."""
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
