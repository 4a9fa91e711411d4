"""Run a command, and write down what its whole process tree used. Linux only.

    python benchmarks/meter.py REPORT SECONDS_BETWEEN_SAMPLES COMMAND...

The total of CPU time is the kernel's own count, orphans included. Memory is sampled, as
proportional set sizes, so that a page which 60 processes share counts once.
"""

import contextlib
import ctypes
import json
import os
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import psutil

_SET_CHILD_SUBREAPER = 36


@dataclass
class ProcessUsage:
    """As of the last sample that saw it. The command's own CPU time is exact."""

    command: str = ""
    cpu_seconds: float = 0.0
    peak_mb: float = 0.0


@dataclass(frozen=True)
class Usage:
    started: float
    ended: float
    cpu_seconds: float
    peak_mb: float
    processes: list[ProcessUsage]

    @property
    def seconds(self) -> float:
        return self.ended - self.started

    @classmethod
    def read(cls, report: Path) -> Self:
        fields = json.loads(report.read_text())
        return cls(**fields | {"processes": [ProcessUsage(**p) for p in fields["processes"]]})


def metered(command: Sequence[object], report: Path, interval: float) -> list[str]:
    """The command line that runs `command` under the meter, and exits as it does."""
    return [str(arg) for arg in (sys.executable, "-P", __file__, report, interval, *command)]


class _Sampler(threading.Thread):
    def __init__(self, interval: float) -> None:
        super().__init__()
        self._interval = interval
        self.done = threading.Event()
        self.peak_mb = 0.0
        self.seen: dict[psutil.Process, ProcessUsage] = {}

    def run(self) -> None:
        while not self.done.wait(self._interval):
            tree = psutil.Process().children(recursive=True)
            self.peak_mb = max(self.peak_mb, sum(map(self.sample, tree)))

    def sample(self, process: psutil.Process) -> float:
        usage = self.seen.setdefault(process, ProcessUsage())
        try:
            usage.cpu_seconds = sum(process.cpu_times()[:2])
            usage.command = " ".join(process.cmdline()) or usage.command
            megabytes = process.memory_full_info().pss / 1e6
        except psutil.Error:
            return 0.0
        usage.peak_mb = max(usage.peak_mb, megabytes)
        return megabytes


def _reap_orphans() -> None:
    """A process's time is counted only once it has been waited for."""
    while orphans := psutil.Process().children():
        for orphan in orphans:
            with contextlib.suppress(psutil.NoSuchProcess):
                orphan.kill()
            os.waitpid(orphan.pid, 0)


def _main(report: str, interval: str, *command: str) -> int:
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)
    sampler = _Sampler(float(interval))
    started = time.time()
    with subprocess.Popen(command) as process:
        sampler.start()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        ended = time.time()
        sampler.done.set()
        sampler.join()
        sampler.sample(psutil.Process(process.pid))  # ended, and not yet reaped: its exact time
        code = process.wait()
    _reap_orphans()
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    processes = list(sampler.seen.values())
    usage = Usage(started, ended, used.ru_utime + used.ru_stime, sampler.peak_mb, processes)
    Path(report).write_text(json.dumps(asdict(usage)))
    return code


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
