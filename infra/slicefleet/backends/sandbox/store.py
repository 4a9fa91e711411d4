"""What exists in the stand-in cloud: one SQLite file, shared by every process of a run."""

import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import Any

from pulumi_slicefleet.errors import SlicefleetError

FORMAT = 1
JOB = "job"
"""The type of a job's hold on slices, whose inputs name the pools. A pretend job is only this."""
JOBSET = "jobset"
"""The type of a job that `job submit` made. Its hold has its name in the input `jobset`."""
BROKEN = "broken"
"""The type of the mark that `sandbox break` leaves on a slice. Its ID is the pool's name."""
CLOSED = "closed"
"""The type of the mark that a drain leaves on a slice. Its ID is the pool's name."""

_SCHEMA = """CREATE TABLE resources (
    inputs TEXT, outputs TEXT, type TEXT, id TEXT, cluster TEXT, created_at REAL,
    operation TEXT, done_at REAL, error TEXT, repaired_at REAL, PRIMARY KEY (type, id, cluster))"""


@dataclass(frozen=True)
class Resource:
    """Its status follows from the clock, so a pool goes on being built with no process alive."""

    inputs: dict[str, Any]
    outputs: dict[str, Any]
    """What the cloud adds to the inputs."""
    type: str
    id: str
    cluster: str = ""
    """The ID of the cluster that it lives in, and goes with."""
    created_at: float = field(default_factory=time.time)
    operation: str = ""
    """Its status until `done_at`. After STOPPING it is gone."""
    done_at: float = 0.0
    error: str = ""
    repaired_at: float | None = None

    @property
    def status(self) -> str:
        now = time.time()
        if now < self.done_at:
            return self.operation
        is_repaired = self.repaired_at is not None and now >= self.repaired_at
        return "ERROR" if self.error and not is_repaired else "RUNNING"


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        try:
            self._db = sqlite3.connect(
                path, timeout=120, isolation_level=None, check_same_thread=False
            )
            self._db.execute("PRAGMA synchronous = OFF")  # still safe against a killed process
            with self.transaction():
                (found,) = self._db.execute("PRAGMA user_version").fetchone()
                if not found:
                    self._db.execute(_SCHEMA)
                    self._db.execute(f"PRAGMA user_version = {FORMAT}")
        except sqlite3.DatabaseError as error:
            raise _unusable(path, str(error)) from None
        if found not in (0, FORMAT):
            raise _unusable(path, f"it has format {found}, and this slicefleet reads {FORMAT}")

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Nobody else writes inside this block, and it happens whole or not at all."""
        with self._lock, self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def find(self, **equal_to: str) -> list[Resource]:
        """By any of `type`, `id` and `cluster`."""
        tests = ["NOT (operation = 'STOPPING' AND done_at <= ?)", *(f"{c} = ?" for c in equal_to)]
        query = f"SELECT * FROM resources WHERE {' AND '.join(tests)} ORDER BY type, id"
        rows = self._run(query, time.time(), *equal_to.values())
        return [Resource(json.loads(row[0]), json.loads(row[1]), *row[2:]) for row in rows]

    def get(self, **equal_to: str) -> Resource | None:
        return next(iter(self.find(**equal_to)), None)

    def put(self, resource: Resource) -> None:
        inputs, outputs, *rest = astuple(resource)
        row = (json.dumps(inputs), json.dumps(outputs), *rest)
        self._run(f"INSERT OR REPLACE INTO resources VALUES ({', '.join('?' * len(row))})", *row)

    def remove(self, resource: Resource) -> None:
        """It, and whatever lives in it."""
        query = "DELETE FROM resources WHERE (type, id, cluster) = (?, ?, ?) OR cluster = ?"
        # An empty ID must not match all that lives in no cluster.
        self._run(query, resource.type, resource.id, resource.cluster, resource.id or None)

    def operations(self, cluster: str) -> int:
        """How many are under way."""
        query = "SELECT count(*) FROM resources WHERE cluster = ? AND done_at > ?"
        return int(self._run(query, cluster, time.time())[0][0])

    def _run(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()


def _unusable(path: Path, why: str) -> SlicefleetError:
    return SlicefleetError(
        f"The sandbox's store {path} cannot be used: {why}.",
        f"Start again with `slicefleet sandbox reset {path.parent.name}`.",
    )
