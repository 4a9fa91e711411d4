"""Finding and ending the processes of a sandbox's jobs, whoever has become their parent.

Each is started with a variable that names a folder, and hands it on to whatever it starts.
"""

import contextlib
import os
import time
from pathlib import Path

import psutil

_MARK = "SLICEFLEET_SANDBOX_PROCESS"
_MOST_ROUNDS = 500
_LOOPBACK_OF_ANY = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def mark(folder: Path) -> dict[str, str]:
    return {_MARK: str(folder)}


def kill_marked(folder: Path, session: int | None = None) -> None:
    """Those marked with this folder or one below it, those of the session, and their children."""
    found: list[psutil.Process] = []
    for _ in range(_MOST_ROUNDS):  # one may start another as it is killed
        # One that is dying has lost its mark already.
        if not (found := [*{*filter(_is_alive, found), *_marked(folder, session)}]):
            return
        for each in found:
            with contextlib.suppress(psutil.Error):
                each.kill()
        time.sleep(0.02)


def listening_address(folder: Path, port: int) -> str | None:
    """The address at which a process with that mark listens on the port, if one does."""
    pids = {each.pid for each in _marked(folder, None)}
    for each in psutil.net_connections("tcp"):
        is_ours = each.pid in pids and each.status == psutil.CONN_LISTEN
        if is_ours and each.laddr and each.laddr.port == port:
            return _LOOPBACK_OF_ANY.get(each.laddr.ip, each.laddr.ip)
    return None


def _marked(folder: Path, session: int | None) -> list[psutil.Process]:
    found = []
    for each in map(_process, psutil.pids()):
        with contextlib.suppress(psutil.Error, OSError):
            if each is None or each.status() == psutil.STATUS_ZOMBIE:
                continue
            if os.getsid(each.pid) == session or _has_mark(each, folder):
                found += [each, *each.children(recursive=True)]
    return [each for each in found if each.pid != os.getpid()]


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _process(pid: int) -> psutil.Process | None:
    try:
        return psutil.Process(pid)
    except psutil.Error:
        return None


def _has_mark(process: psutil.Process, folder: Path) -> bool:
    named = process.environ().get(_MARK)
    return named is not None and Path(named).is_relative_to(folder)
