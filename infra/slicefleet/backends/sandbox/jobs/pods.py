"""An attempt's pods: the records that the `job` commands read, and the processes behind them."""

import contextlib
import os
import socket
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

from pulumi_slicefleet.clients.conditions import timestamp
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec import job_labels
from pulumi_slicefleet.spec.job_layout import command_part, layout_of, pod_spec
from pulumi_slicefleet.spec.names import POOL_LABEL
from slicefleet.backends.sandbox.jobs import log_files
from slicefleet.backends.sandbox.jobs.container import Container
from slicefleet.backends.sandbox.jobs.crew import Crew, node_name
from slicefleet.backends.sandbox.jobs.folders import Folders
from slicefleet.backends.sandbox.jobs.jax_peers import jax_variables
from slicefleet.backends.sandbox.jobs.mounts import rewritten, stand_ins
from slicefleet.backends.sandbox.jobs.processes import kill_marked, mark
from slicefleet.backends.sandbox.jobs.records import LocalJob
from slicefleet.backends.sandbox.removal import remove_folder

LOOPBACK = "127.0.0.1"
KILLED = 137

_SECONDS_TO_DRAIN = 5
_SITE = Path(__file__).with_name("site")


class RunningPod:
    """It starts as it is made. Its record gets `local`: what `job exec` needs to join it."""

    def __init__(self, folders: Folders, job: LocalJob, pod: Json, env: dict[str, str]) -> None:
        uid, template = pod["metadata"]["uid"], pod_spec(command_part(job.jobset))
        self._folder, self._grace = folders.pod(uid), template["terminationGracePeriodSeconds"]
        self._kill_at: float | None = None
        self._exited_at: float | None = None
        work, paths = self._folder / "work", stand_ins(folders, template, job.buckets)
        work.mkdir(parents=True)
        spec = _local_container(template["containers"][0], paths, Crew.of(job.jobset))
        self._container = Container(
            pod | {"spec": {"containers": [spec]}},
            self._folder,
            job.env | env | mark(self._folder),
            log_files.writer(folders.log(uid)),
        )
        own = self._container.env
        own["PYTHONPATH"] = os.pathsep.join(filter(None, [str(_SITE), own.get("PYTHONPATH")]))
        self._container.start(cwd=work)
        pod["local"] = {"env": own, "folder": str(work), "paths": paths}

    def terminate(self) -> None:
        if self._kill_at is None:
            self._kill_at = time.monotonic() + self._grace
            self._container.terminate()

    def kill(self) -> None:
        kill_marked(self._folder, session=self._container.pid)
        self._container.kill()

    def end(self) -> tuple[int, str] | None:
        """Its exit code and its wrapper's report, once it has ended."""
        container, now = self._container, time.monotonic()
        is_overdue = self._kill_at is not None and now > self._kill_at
        if self._exited_at is None and (container.has_exited or is_overdue):
            self.kill()  # as in a container, nothing outlives the first process
            self._exited_at = now
        if self._exited_at is None:
            return None
        if container.exit_code is None and now < self._exited_at + _SECONDS_TO_DRAIN:
            return None
        return container.wait(), container.termination_message


def start_pods(folders: Folders, job: LocalJob, pools: Sequence[str]) -> dict[str, RunningPod]:
    """By UID. Their records are added to the job's."""
    places, now = Crew.of(job.jobset).places, timestamp(time.time())
    coordinator, started = f"{LOOPBACK}:{_free_port()}", {}
    for rank, (slice_index, worker) in enumerate(places):
        pod = _new_pod(job, slice_index, worker, pools[slice_index], now)
        job.pods.append(pod)
        env = jax_variables(coordinator, coordinator, rank, len(places))
        env["JOB_COMPLETION_INDEX"] = str(worker)
        started[pod["metadata"]["uid"]] = RunningPod(folders, job, pod, env)
    return started


def is_running(pod: Json) -> bool:
    return bool(pod["status"]["phase"] == "Running")


def pool_of(pod: Json) -> str:
    return str(pod["spec"]["nodeSelector"][POOL_LABEL])


def finish(folders: Folders, pod: Json, code: int, message: str = "") -> None:
    """Record its end, and leave neither a process nor a file of it but its log."""
    folder = folders.pod(pod["metadata"]["uid"])
    kill_marked(folder)
    remove_folder(folder, ignore_errors=True)
    ended = {"exitCode": code, "message": message, "finishedAt": timestamp(time.time())}
    pod["status"] = _status(pod, "Failed" if code else "Succeeded", {"terminated": ended})
    pod.pop("local", None)


def _new_pod(job: LocalJob, slice_index: int, worker: int, pool: str, now: str) -> Json:
    (namespace, name), layout, uid = job.training.key, layout_of(job.jobset), uuid.uuid4().hex
    labels = {
        job_labels.JOBSET_LABEL: name,
        job_labels.REPLICATED_JOB_LABEL: layout.part,
        job_labels.SLICE_LABEL: str(slice_index),
        job_labels.WORKER_LABEL: str(worker),
        job_labels.RESTART_LABEL: str(job.training.restarts),
    }
    pod = {
        "metadata": {
            "name": f"{name}-{layout.part}-{slice_index}-{worker}-{uid[:5]}",
            "namespace": namespace,
            "uid": uid,
            "creationTimestamp": now,
            "labels": labels,
        },
        "spec": {
            "nodeName": node_name(pool, worker),
            "nodeSelector": {POOL_LABEL: pool},
            "containers": [{"name": layout.container}],
        },
    }
    return pod | {"status": _status(pod, "Running", {"running": {"startedAt": now}})}


def _status(pod: Json, phase: str, state: Json) -> Json:
    container = {"name": pod["spec"]["containers"][0]["name"], "state": state}
    return {"phase": phase, "containerStatuses": [container]}


def _local_container(container: Json, paths: dict[str, str], crew: Crew) -> Json:
    """The wrapper is told how many workers there really are, and the reporter to send nothing."""
    told = {"SLICES": crew.slices, "WORKERS": crew.workers, "REPORT": 0}
    env = [
        each | {"value": rewritten(each["value"], paths)} if "value" in each else each
        for each in container["env"]
    ]
    env += [{"name": f"SLICEFLEET_{name}", "value": str(value)} for name, value in told.items()]
    report: str = container["terminationMessagePath"]
    return container | {
        "args": [rewritten(each, paths) for each in container["args"]],
        "env": env,
        "volumeMounts": [
            m for m in container["volumeMounts"] if report.startswith(f"{m['mountPath']}/")
        ],
    }


def _free_port() -> int:
    with contextlib.closing(socket.create_server((LOOPBACK, 0))) as probe:
        return int(probe.getsockname()[1])
