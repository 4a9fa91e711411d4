"""Getting at a running job: commands in its workers, and ports forwarded to them."""

import contextlib
import socketserver
import threading
from collections.abc import Iterator, Sequence
from multiprocessing.pool import ThreadPool

from pulumi_slicefleet.clients.conditions import container_state
from pulumi_slicefleet.errors import SlicefleetError, UsageError
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec.job_layout import tpu_layout
from slicefleet.backends.job_services import Streams
from slicefleet.jobs.control import check_owner
from slicefleet.jobs.read.cluster import JobCluster
from slicefleet.jobs.read.places import check_place, container_of
from slicefleet.jobs.state import State, WorkerResult

AT_ONCE = 32
KEPT_BYTES = 2**20
"""Of each worker's output, when a command runs in many."""

_Place = tuple[int, int] | None
"""A slice and a worker. With none, it is the first pod that runs the job's command."""


class RunningJob:
    def __init__(self, cluster: JobCluster, name: str, *, force: bool) -> None:
        self._cluster, self._name, self._jobset = cluster, name, cluster.jobset(name)
        if not force:
            check_owner(cluster, self._jobset)

    def run(self, place: _Place, command: str | Sequence[str], streams: Streams) -> int:
        return self._run_in(self._pod(place), _program(command), streams)

    def run_on_all(
        self, only_slice: int | None, only_worker: int | None, command: str | Sequence[str]
    ) -> Iterator[WorkerResult]:
        """In order. A worker that cannot be reached stops no other."""
        program = _program(command)
        slices, workers = self._cluster.services.workers_that_run(self._jobset)
        check_place(self._jobset, only_slice or 0, only_worker or 0)
        pods: dict[tuple[int, int], Json | None] = {}
        for index in range(slices) if only_slice is None else [only_slice]:
            layout = tpu_layout(self._jobset)
            found = self._cluster.worker_pods(self._jobset, index, only_worker, layout)
            for worker in range(workers) if only_worker is None else [only_worker]:
                pods[index, worker] = self._if_running(found.get(worker))
        if not any(pods.values()):
            raise self._not_running("None of those workers is running")
        # Its threads, unlike an executor's, do not keep a program that got Ctrl-C from ending.
        with ThreadPool(AT_ONCE) as pool:
            yield from pool.imap(lambda place: self._result(place, pods[place], program), pods)

    @contextlib.contextmanager
    def forwarding(self, place: _Place, port: int, local_port: int) -> Iterator[int]:
        """Each connection finds the worker afresh, so that forwarding outlives a restart."""
        if not (0 < port < 2**16 and 0 <= local_port < 2**16):
            raise UsageError("There is no such port.", f"Give one from 1 to {2**16 - 1}.")
        self._pod(place)
        cluster, pod_at = self._cluster, self._pod

        class Relay(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                try:
                    cluster.services.relay(pod_at(place), port, self.request)
                except SlicefleetError as error:
                    cluster.notify(f"{error.message} {error.fix}".strip())

        try:
            server = _Server(("127.0.0.1", local_port), Relay)
        except OSError as error:
            raise SlicefleetError(
                f"Cannot listen on port {local_port} here: {error.strerror}.",
                f"Give another local port, as in 9000:{port}, or 0:{port} for any that is free.",
            ) from None
        with server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield server.server_address[1]
            finally:
                server.shutdown()

    def _pod(self, place: _Place) -> Json:
        index, worker = place or (0, 0)
        check_place(self._jobset, index, worker)
        layout = tpu_layout(self._jobset) if place else None
        if pod := self._if_running(self._cluster.worker_pod(self._jobset, index, worker, layout)):
            return pod
        raise self._not_running(f"Slice {index}, worker {worker} is not running")

    def _if_running(self, pod: Json | None) -> Json | None:
        is_running = pod and "running" in container_state(pod, container_of(self._jobset, pod))
        return pod if is_running else None

    def _not_running(self, what: str) -> SlicefleetError:
        job = self._cluster.describe(self._cluster.jobset(self._name))
        verb = "has" if job.state in (State.SUCCEEDED, State.FAILED) else "is"
        return SlicefleetError(
            f"{what}: the job {job.name} {verb} {job.state}. {job.reason}".strip(),
            "`job logs` reads what it printed."
            if job.state.has_ended
            else "Try again once `job list` shows it running.",
        )

    def _run_in(self, pod: Json, program: Sequence[str], streams: Streams) -> int:
        return self._cluster.services.run_in(pod, container_of(self._jobset, pod), program, streams)

    def _result(
        self, place: tuple[int, int], pod: Json | None, program: Sequence[str]
    ) -> WorkerResult:
        if pod is None:
            return WorkerResult(*place, None, "This worker is not running.")
        output = bytearray()

        def keep(data: bytes) -> None:
            output.extend(data)
            del output[:-KEPT_BYTES]

        try:
            code = self._run_in(pod, program, Streams(stdout=keep, stderr=keep))
        except SlicefleetError as error:
            return WorkerResult(*place, None, f"{error.message} {error.fix}".strip())
        return WorkerResult(*place, code, output.decode(errors="replace"))


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 64


def _program(command: str | Sequence[str]) -> list[str]:
    if not command:
        raise UsageError("There is no command to run.", "Give one after `--`.")
    return ["bash", "-c", command] if isinstance(command, str) else list(command)
