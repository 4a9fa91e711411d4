"""The stand-in cloud, read and changed through its store, with a journal of every write."""

import json
import sqlite3
import time
from dataclasses import replace

from pulumi_slicefleet.plain_data import value_at
from pulumi_slicefleet.resources import CLUSTER, POOL
from slicefleet.backends.sandbox.pools import REPAIR_SECONDS
from slicefleet.backends.sandbox.store import CLOSED, JOB, Resource, Store

_COLUMNS = "inputs outputs type id cluster created_at operation done_at error repaired_at".split()  # noqa: SIM905
# Comparing before and after would miss a pool that came and went, and the order of it all.
_JOURNAL = f"""
CREATE TABLE journal (is_removal, {", ".join(_COLUMNS)});
CREATE TRIGGER put AFTER INSERT ON resources BEGIN
    INSERT INTO journal VALUES (0, {", ".join(f"new.{each}" for each in _COLUMNS)}); END;
CREATE TRIGGER removal AFTER DELETE ON resources BEGIN
    INSERT INTO journal VALUES (1, {", ".join(f"old.{each}" for each in _COLUMNS)}); END;
"""


def name_of(resource):
    """Of a pool or a cluster, or of the cluster with that ID."""
    return getattr(resource, "id", resource).rpartition("/")[2]


def group_of(pool):
    """None for the system pool."""
    return (value_at(pool.inputs, "nodeConfig.resourceLabels") or {}).get("slicefleet-group")


class Cloud:
    def __init__(self, path):
        self.store = Store(path)
        self._db = sqlite3.connect(path, timeout=120, isolation_level=None)
        self._db.executescript(_JOURNAL)

    def writes(self):
        """Since `forget_writes`, in order: whether it was removed, and what."""
        rows = self._db.execute("SELECT * FROM journal ORDER BY rowid").fetchall()
        return [
            (bool(is_removal), Resource(json.loads(inputs), json.loads(outputs), *rest))
            for is_removal, inputs, outputs, *rest in rows
        ]

    def count_writes(self):
        return self._db.execute("SELECT count(*) FROM journal").fetchall()[0][0]

    def forget_writes(self):
        self._db.execute("DELETE FROM journal")

    def resources(self):
        """What a state may have a record of."""
        return [each for each in self.store.find() if each.type not in (JOB, CLOSED)]

    def clusters(self):
        return {name_of(each): each for each in self.store.find(type=CLUSTER)}

    def slices(self):
        return {name_of(each): each for each in self.store.find(type=POOL) if group_of(each)}

    def jobs(self):
        """Each is on one slice, and is named after it."""
        return {job.id: job for job in self.store.find(type=JOB)}

    def closed(self):
        return self.store.find(type=CLOSED)

    def open_slices(self):
        """Those on which a job may start."""
        taken = {*self.jobs(), *(each.id for each in self.closed())}
        slices = self.slices().items()
        return [name for name, pool in slices if pool.status == "RUNNING" and name not in taken]

    def start_jobs(self, names):
        """Returns the slices that were still open, and so got one."""
        with self.store.transaction():
            names = [name for name in names if name in self.open_slices()]
            for name in names:
                cluster = self.slices()[name].cluster
                self.store.put(Resource({"pools": [name]}, {}, JOB, name, cluster))
        return names

    def end_job(self, name):
        """It leaves its slice first, which is how the journal tells it from one that was killed."""
        with self.store.transaction():
            if job := self.jobs().get(name):
                self.store.put(replace(job, inputs={"pools": []}))
                self.store.remove(job)

    def delete_pool(self, name):
        self.end_job(name)
        self.store.remove(self.slices()[name])

    def is_operating(self):
        return any(pool.done_at > time.time() for pool in self.store.find(type=POOL))

    def hurry(self, *, repairs):
        """End the operations under way, and the repairs too or else the latency in them."""
        with self.store.transaction():
            now = time.time()
            for pool in self.store.find(type=POOL):
                if pool.done_at > now:
                    self.store.put(pool := replace(pool, done_at=0))
                latest = now if repairs else now + REPAIR_SECONDS
                if pool.repaired_at and pool.repaired_at > latest:
                    self.store.put(replace(pool, repaired_at=latest))
