"""The one process that runs a sandbox's jobs, in place of JobSet, the kubelets and Kueue's queue.

`supervision.py` starts it, and it ends when no job is left to run.
"""

import os
import signal
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pulumi_slicefleet.clients.conditions import epoch, timestamp
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery import causes
from pulumi_slicefleet.recovery.hosts import Fault
from pulumi_slicefleet.recovery.roster import unrecorded
from pulumi_slicefleet.recovery.workers import Worker
from pulumi_slicefleet.spec.job_layout import replicas, tpu_part
from slicefleet.backends.sandbox.jobs.crew import node_name
from slicefleet.backends.sandbox.jobs.endings import conclude, counting
from slicefleet.backends.sandbox.jobs.placement import free_slices
from slicefleet.backends.sandbox.jobs.pods import (
    KILLED,
    RunningPod,
    finish,
    is_running,
    start_pods,
)
from slicefleet.backends.sandbox.jobs.processes import kill_marked
from slicefleet.backends.sandbox.jobs.records import SECONDS_BETWEEN_LOOKS, LocalJob, Records
from slicefleet.backends.sandbox.store import BROKEN, Store


class Supervisor:
    def __init__(self, records: Records) -> None:
        self._records, self._folders = records, records.folders
        self._running: dict[str, RunningPod] = {}

    def act(self) -> bool:
        """One round, inside a transaction. False once there is nothing left to do."""
        jobs = [job for job in self._records.jobs() if not job.is_over]
        wanted = {pod["metadata"]["uid"] for job in jobs for pod in job.pods}
        for uid in self._running.keys() - wanted:  # its cluster or its namespace has gone
            self._running.pop(uid).kill()
        for job in jobs:
            if job.is_placed:
                self._tend(job)
        for job in jobs:
            if not (job.is_placed or job.is_over):
                self._start(job)
        return not all(job.is_over for job in jobs)

    def _start(self, job: LocalJob) -> None:
        needed = replicas(tpu_part(job.jobset))
        if len(pools := free_slices(self._records.store, job)[:needed]) < needed:
            return
        now = time.time()
        resumed = {"type": "Suspended", "status": "False", "lastTransitionTime": timestamp(now)}
        job.patch({"spec": {"suspend": False}, "status": {"conditions": [resumed]}})
        job.patch(counting(job, "ready"))
        job.pools = pools
        self._records.hold(job, pools)
        try:
            self._running |= start_pods(self._folders, job, pools)
        except OSError as error:
            said = f"The sandbox could not start a worker: {error}."
            job.patch(job.training.failing("CannotStart", said, now))
        self._records.save(job)

    def _tend(self, job: LocalJob) -> None:
        current = {each.uid for each in unrecorded(job.training, map(Worker.of, job.pods))}
        pods = [pod for pod in job.pods if pod["metadata"]["uid"] in current]
        before = repr(pods)
        for pod in filter(is_running, pods):
            if (running := self._running.get(pod["metadata"]["uid"])) and (end := running.end()):
                del self._running[pod["metadata"]["uid"]]
                finish(self._folders, pod, *end)
        live = list(filter(is_running, pods))
        fault = self._fault_under(job, live)
        has_failed = any(pod["status"]["phase"] == "Failed" for pod in pods)
        for pod in live if fault or has_failed or job.training.has_ended else ():
            self._stop(pod, fault)
        # Attempts are told apart by their pods' times, which are in whole seconds.
        is_old_enough = time.time() >= epoch(pods[0]["metadata"]["creationTimestamp"]) + 1
        if is_old_enough and not any(map(is_running, pods)):
            conclude(job, pods)
            self._records.hold(job, [])
        elif repr(pods) == before:
            return
        self._records.save(job)

    def _stop(self, pod: Json, fault: Fault | None) -> None:
        if fault and "deletionTimestamp" not in pod["metadata"]:
            pod["fault"] = asdict(fault)
        pod["metadata"].setdefault("deletionTimestamp", timestamp(time.time()))
        if (running := self._running.get(pod["metadata"]["uid"])) is None:
            finish(self._folders, pod, KILLED)
        elif fault and fault.node == pod["spec"]["nodeName"]:
            running.kill()
        else:
            running.terminate()

    def _fault_under(self, job: LocalJob, live: Sequence[Json]) -> Fault | None:
        held = self._records.held_by(job)
        broken = {
            e.id: e.inputs for e in self._records.store.find(type=BROKEN, cluster=job.cluster)
        }
        for pool in job.pools if live else ():
            if pool in broken:
                return Fault(**broken[pool])
            if pool not in held:
                node = node_name(pool, 0)
                return Fault(causes.REPAIR.name, node, f"The node {node} was deleted.")
        if not job.training.has_ended and any(
            p["metadata"]["uid"] not in self._running for p in live
        ):
            return Fault(causes.SHUTDOWN.name, "", "The sandbox's supervisor was stopped.")
        return None


def main(store: Path, lock: int) -> None:
    """`lock` is an open file, which keeps a second supervisor from starting."""
    records = Records(Store(store))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # noqa: TID251 (a process of our own)
    os.chdir(records.folders.root)
    supervisor, pods = Supervisor(records), records.folders.pods
    try:
        while store.exists():
            with records.store.transaction():
                if not supervisor.act():
                    # Before the transaction ends, so that the next job finds the lock free.
                    os.close(lock)
                    return
            time.sleep(SECONDS_BETWEEN_LOOKS)
    except BaseException:
        kill_marked(pods)
        raise
    kill_marked(pods)  # the sandbox's folder was deleted


if __name__ == "__main__" and Path(sys.argv[1]).exists():  # opening a store would make one
    main(Path(sys.argv[1]), int(sys.argv[2]))
