"""Acting on a command while it runs."""

import contextlib
import os
import signal
import time

import psutil

from tests.sandbox.machine.invariants import MANNERS, ViolationError

POLITE_STOPS = ("Ctrl-C", "Ctrl-C", "SIGTERM")
KILLS = ("kill -9", "kill -9 of the engine")

_LONGEST_COMMAND = 300
_STALLED_SECONDS = 1.5
"""Long enough for every step that the engine has let go to reach the cloud."""
_SIGNAL_SECONDS = 0.7
_PAUSE, _REPAIR = "short; trying again in", "to be repaired by GKE"


class Steering:
    """Each `until_` returns False if the command ended first."""

    def __init__(self, running, project, cloud):
        self._running, self._project, self._cloud = running, project, cloud
        self._leader = psutil.Process(running.process.pid)
        self._orphans = []
        self._deadline = time.monotonic() + _LONGEST_COMMAND
        self._had_locks = set(project.locks())
        self._repairs = 0
        self.stopped_by = None

    def clean_up(self):
        """Not before the sequence ends: the next command must cope with a killed one's orphans."""
        is_running = self._running.process.poll() is None
        family = [*self._leader.children(recursive=True), self._leader] if is_running else []
        _kill([*family, *self._orphans])

    def until_writes(self, count):
        """Or until a slow step begins. At 0, until the stack is locked."""
        if count == 0:
            return self._until(lambda: set(self._project.locks()) - self._had_locks)
        cloud = self._cloud
        return self._until(lambda: cloud.count_writes() >= count or cloud.is_operating())

    def until_stalled(self):
        """Until the engine can do no more before a slow step ends."""
        if not self._until(self._cloud.is_operating):
            return False
        seen = None
        while seen != (seen := self._cloud.count_writes()):
            time.sleep(_STALLED_SECONDS)
        return True

    def until_pause(self, number):
        """Of --retry-for."""
        return self._until(lambda: self._running.text.count(_PAUSE) >= number)

    def until_closed(self):
        return self._until(self._cloud.closed)

    def stop(self, way):
        self.stopped_by, self._orphans = way, self._leader.children(recursive=True)
        match way:
            case "Ctrl-C":
                os.killpg(self._leader.pid, signal.SIGINT)
            case "SIGTERM":
                self._leader.terminate()
            case "kill -9":
                self._leader.kill()
            case "kill -9 of the engine":
                _kill(self._leader.children())
        time.sleep(_SIGNAL_SECONDS)

    def finish(self):
        self._until(lambda: self._cloud.hurry(repairs=False))
        self._cloud.hurry(repairs=False)
        return self._running.wait(expect=None)

    def _until(self, check):
        while self._running.process.poll() is None:
            if check():
                return True
            if (repairs := self._running.text.count(_REPAIR)) > self._repairs:
                self._repairs = repairs
                self._cloud.hurry(repairs=True)
            if time.monotonic() > self._deadline:
                raise ViolationError(MANNERS, [f"it ran for over {_LONGEST_COMMAND} s"])
            time.sleep(0.05)
        return False


def _kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
