"""Starting and ending a sandbox's supervisor, from the commands that need one."""

import fcntl
import os
import subprocess
import sys
import threading

from pulumi_slicefleet.errors import SlicefleetError
from slicefleet.backends.sandbox.jobs.processes import kill_marked, mark
from slicefleet.backends.sandbox.jobs.records import Records

_MODULE = "slicefleet.backends.sandbox.jobs.supervisor"


class Supervision:
    def __init__(self, records: Records) -> None:
        self._records, self._folders = records, records.folders
        self._started: subprocess.Popen[bytes] | None = None

    def keep_up(self) -> None:
        """Start a supervisor if a job needs one and none runs, as after a reboot."""
        if not self._records.store.path.exists():
            raise SlicefleetError("The sandbox has been deleted, and its jobs with it.")
        if self._started and (self._started.returncode or 0) > 0:
            raise SlicefleetError(
                "The process that runs the sandbox's jobs has failed.",
                f"Its log is {self._folders.supervisor_log}.",
            )
        if not self._records.has_work():
            return
        self._folders.jobs.mkdir(exist_ok=True)
        with self._folders.supervisor_lock.open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            self._start(lock.fileno())

    def _start(self, lock: int) -> None:
        """It inherits the lock, so there is no moment at which a second could start."""
        with self._folders.supervisor_log.open("a") as log:
            self._started = subprocess.Popen(
                [sys.executable, "-P", "-m", _MODULE, str(self._records.store.path), str(lock)],
                env={**os.environ, **mark(self._folders.jobs)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[lock],
                start_new_session=True,
            )
        threading.Thread(target=self._started.wait, daemon=True).start()


def stop_if_idle(records: Records) -> None:
    """With no job left to run, return only once no process of the sandbox's is left either."""
    if records.folders.jobs.exists():
        with records.store.transaction():
            if not records.has_work():
                kill_marked(records.folders.jobs)
