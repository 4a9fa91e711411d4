"""The namespaces that hold the rig: no network but loopback, and no process that outlives it."""

import fcntl
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from slicefleet.engine.pulumi_cli import fetched_pulumi
from tests.live.rig import parts

ROOT = Path(__file__).parents[3]
MARK = "SLICEFLEET_RIG_INSIDE"
OLD_PULUMI = "SLICEFLEET_RIG_OLD_PULUMI"
"""The folder of the Pulumi that slicefleet fetches, which has no hooks."""

_GET_FLAGS, _SET_FLAGS, _UP = 0x8913, 0x8914, 1  # SIOCGIFFLAGS, SIOCSIFFLAGS, IFF_UP
_PASSED_ON = ("TERM", "LANG", "COLUMNS", "CI", "PYTHONPYCACHEPREFIX")


class NotIsolatedError(Exception):
    """Rig code was started where it could reach a real network."""


def require() -> None:
    """Raise unless this process is inside the rig's namespace."""
    with socket.socket() as probe:
        up = [name for _, name in socket.if_nameindex() if _flags(probe, name) & _UP]
    if up != ["lo"] or MARK not in os.environ:
        raise NotIsolatedError("live tests run only in their own namespace: use `make live`")


def run(command: Sequence[str], scratch: Path) -> int:
    """Run `command` in new namespaces, with none of the caller's credentials or settings."""
    unshare = shutil.which("unshare")
    if unshare is None:
        raise parts.PartError("could not find unshare: the rig needs Linux and util-linux")
    flags = ["--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        flags.append("--map-root-user")
    (scratch / "home").mkdir()
    env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | {
        MARK: "1",
        OLD_PULUMI: str(fetched_pulumi()),
        parts.CACHE_VARIABLE: str(parts.CACHE),
        "HOME": str(scratch / "home"),
        "TMPDIR": str(scratch),
        "PATH": os.pathsep.join([str(parts.BIN), str(Path(sys.executable).parent), os.defpath]),
    }
    init = [sys.executable, "-m", __name__, *command]
    with subprocess.Popen([unshare, *flags, *init], cwd=ROOT, env=env) as inside:
        # Ctrl-C reaches the command by itself. Ending `unshare` ends everything in it.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: inside.kill())
        return inside.wait()


def _flags(probe: socket.socket, interface: str) -> int:
    reply = fcntl.ioctl(probe, _GET_FLAGS, struct.pack("16s24x", interface.encode()))
    return struct.unpack_from("H", reply, 16)[0]


def _init(command: Sequence[str]) -> int:
    """Be process 1: bring loopback up, and reap orphans until `command` ends."""
    with socket.socket() as probe:
        fcntl.ioctl(probe, _SET_FLAGS, struct.pack("16sH22x", b"lo", _flags(probe, "lo") | _UP))
    child = subprocess.Popen(command)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True:
        pid, status = os.wait()
        if pid == child.pid:
            return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_init(sys.argv[1:]))
