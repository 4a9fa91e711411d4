"""`Jobs`: all that `slicefleet job` does. Clients are imported when the cluster is first needed."""

import dataclasses
import os
import statistics
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from pulumi_slicefleet.errors import UsageError
from pulumi_slicefleet.sizing.cost import pool_price
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.job_destination import destination_of
from pulumi_slicefleet.spec.job_layout import ANY_JOB, SLICE_JOB, command_container
from pulumi_slicefleet.spec.names import DEFAULT_TEAM
from pulumi_slicefleet.spec.shapes import parse_shape
from pulumi_slicefleet.wording import quoted, suggestion
from slicefleet.backends.choice import open_backend
from slicefleet.backends.job_services import JobServices, Streams, local_user
from slicefleet.caller import Caller, OnEvent, ignore
from slicefleet.jobs.aim import Aim
from slicefleet.jobs.build import rehearsal
from slicefleet.jobs.build.draft import Draft, draft_job
from slicefleet.jobs.build.manifest import Abilities
from slicefleet.jobs.manifest import Object
from slicefleet.jobs.read import links
from slicefleet.jobs.read.jobset import describe
from slicefleet.jobs.request import FIRST, JobRequest
from slicefleet.jobs.state import Job, State, WorkerResult
from slicefleet.jobs.validation import check_name
from slicefleet.progress.formats.step_count import steps_in_command
from slicefleet.progress.options import Options
from slicefleet.stacks import load_stack

if TYPE_CHECKING:
    from pulumi_slicefleet.clients.kubernetes import Kubernetes
    from slicefleet.backends.protocol import Backend
    from slicefleet.jobs.read.cluster import JobCluster
    from slicefleet.jobs.read.person import Person
    from slicefleet.jobs.read.why import Explanation
    from slicefleet.progress.report import Progress


@dataclass(frozen=True)
class Submission:
    job: Job
    console_url: str
    """Empty in the sandbox, as is `logs_url`."""
    logs_url: str
    warnings: tuple[str, ...]


class Jobs:
    """The jobs of one stack's fleet. Every refusal and failure is a `SlicefleetError`.

    `notify` is told what a person would want to know meanwhile, such as why a job waits.

    `team` names one of the stack's, or `default`. Left out, a new job goes to the default queue if
    you may use it, and otherwise to your only team; other jobs are looked for in all that you see.

    With `sandbox`, the jobs are those of the stack's sandbox, and run as processes on this machine.
    `on_event` is then told where that sandbox is.
    """

    def __init__(
        self,
        stack: str | os.PathLike[str],
        *,
        notify: Callable[[str], None] = lambda _: None,
        team: str | None = None,
        sandbox: bool = False,
        on_event: OnEvent = ignore,
    ) -> None:
        self._is_sandbox, self._on_event = sandbox, on_event
        self._stack, self._stack_argument = load_stack(stack), os.fspath(stack)
        is_whole = not self._stack.config.environments
        self._fleet = self._stack.spec if is_whole else self._backend.stack.spec
        if team is not None and team not in (known := [*self._fleet.teams, DEFAULT_TEAM]):
            fix = suggestion(team, known) if self._fleet.teams else "It has none: leave out --team."
            raise UsageError(f"The stack has no team {quoted(team)}.", fix)
        self._team = None if team == DEFAULT_TEAM else team
        self._is_team_open = team is None and bool(self._fleet.teams)
        self._team_of_job: dict[str, str | None] = {}
        self._notify = notify

    def render(self, request: JobRequest) -> Object:
        """The JobSet, with no cluster asked. The submitter in it is the local user's name."""
        draft = self._draft(request, self._team)
        for warning in draft.warnings:
            self._notify(f"warning: {warning}")
        return draft.jobset(local_user(), Abilities())

    def submit(
        self, request: JobRequest, *, replace: bool = False, force: bool = False
    ) -> Submission:
        """`replace` deletes a job of the same name first; `force`, even someone else's."""
        team = self._person.usual_team() if self._is_team_open else self._team
        draft = self._draft(request, team)
        from slicefleet.jobs.submission import submit

        cluster = self._cluster_of(team)
        job, warnings = submit(cluster, draft, replace=replace, force=force)
        self._team_of_job[job.name] = team
        if self._is_sandbox:
            self._notify(
                rehearsal.notice(*self._services.workers_that_run(cluster.jobset(job.name)))
            )
            return Submission(job, "", "", tuple(warnings))
        site, destination = self._fleet.site, cluster.destination
        console_url = links.console_url(site, destination, job.name)
        logs_url = links.logs_url(site, destination, job.name, draft.job.layout)
        return Submission(job, console_url, logs_url, tuple(warnings))

    def get(self, name: str) -> Job:
        cluster = self._holding(name)
        return cluster.describe(cluster.jobset(name))

    def list(
        self, *, states: Collection[State] = (), name: str = "", mine: bool = False
    ) -> list[Job]:
        """Oldest first. `name` is any part of a name."""
        cluster, user = self._cluster_of(self._team), self._person.name if mine else None
        own = [cluster.destination.namespace]
        return cluster.jobs(
            lambda job: (
                (not states or job.state in states)
                and name in job.name
                and (not mine or job.user == user)
            ),
            self._person.visible_namespaces if self._is_team_open else own,
        )

    def wait(self, name: str, *, timeout_seconds: float | None = None) -> Job:
        """The job once it has ended, in whichever way. Raises `WaitTimeoutError`."""
        from slicefleet.jobs.read.waiting import wait_for_end

        return wait_for_end(self._holding(name), name, timeout_seconds)

    def cancel(self, name: str, *, force: bool = False) -> Job:
        """A job that has already ended is returned as it is."""
        from slicefleet.jobs import control

        return control.cancel(self._holding(name), name, force=force)

    def hold(self, name: str, *, force: bool = False) -> Job:
        """Stop it and free its slices, or keep it from starting, until it is released."""
        from slicefleet.jobs import control

        if self._is_sandbox:
            raise rehearsal.needs_kueue("`job hold`", "Stop the job with `job cancel`.")
        return control.set_active(self._holding(name), name, is_active=False, force=force)

    def release(self, name: str, *, force: bool = False) -> Job:
        """Queue a held job again, in its old place."""
        from slicefleet.jobs import control

        if self._is_sandbox:
            raise rehearsal.needs_kueue("`job release`", "No job is ever on hold there.")
        return control.set_active(self._holding(name), name, is_active=True, force=force)

    def delete(self, name: str, *, force: bool = False) -> Job:
        """Stop it if it runs, and take it off the list. Returns it as it was."""
        from slicefleet.jobs import control

        cluster = self._holding(name)
        jobset = cluster.jobset(name)
        if not force:
            control.check_owner(cluster, jobset)
        job = cluster.describe(jobset)
        control.delete(cluster, jobset)
        return job

    def logs(
        self,
        name: str,
        *,
        slice: int = FIRST,
        worker: int = FIRST,
        failed: bool = False,
        follow: bool = False,
        tail: int | None = None,
        timestamps: bool = False,
        stored: bool = False,
    ) -> Iterator[str]:
        """One worker's lines, without their newlines.

        `failed` picks the last failure's culprit. `stored` reads every attempt from Cloud Logging.
        With no `slice` or `worker`, a Pathways job's log is its head's.
        """
        if stored and (failed or follow):
            raise UsageError(
                "--stored reads what is there now.", "Leave out --failed and --follow."
            )
        if failed and (slice or worker or follow):
            raise UsageError(
                "--failed finds the worker itself, and its log has ended.",
                "Leave out --slice, --worker and --follow.",
            )
        from slicefleet.jobs.read.logs import failed_log, worker_log

        if failed:
            lines = failed_log(self._holding(name), name, tail)
        else:
            place = _place(slice, worker)
            lines = worker_log(
                self._holding(name), name, place, tail=tail, follow=follow, is_stored=stored
            )
        return (f"{time} {text}" if timestamps else text for time, text in lines)

    def exec(
        self,
        name: str,
        command: str | Sequence[str],
        streams: Streams,
        *,
        slice: int = FIRST,
        worker: int = FIRST,
        force: bool = False,
    ) -> int:
        """Run a command in one running worker, and return its exit code.

        A string is a line for bash. `force` allows it in someone else's job.
        """
        from slicefleet.jobs.access import RunningJob

        job = RunningJob(self._holding(name), name, force=force)
        return job.run(_place(slice, worker), command, streams)

    def exec_on_all(
        self,
        name: str,
        command: str | Sequence[str],
        *,
        slice: int | None = None,
        worker: int | None = None,
        force: bool = False,
    ) -> Iterator[WorkerResult]:
        """Run a command in every worker, or only in one slice, or in one worker of each slice."""
        from slicefleet.jobs.access import RunningJob

        job = RunningJob(self._holding(name), name, force=force)
        return job.run_on_all(slice, worker, command)

    def port_forward(
        self,
        name: str,
        port: int,
        *,
        local_port: int = 0,
        slice: int = FIRST,
        worker: int = FIRST,
        force: bool = False,
    ) -> AbstractContextManager[int]:
        """Forward a port on 127.0.0.1, which it gives, to a worker's. 0 takes any that is free."""
        from slicefleet.jobs.access import RunningJob

        job = RunningJob(self._holding(name), name, force=force)
        return job.forwarding(_place(slice, worker), port, local_port)

    def why(self, name: str) -> "Explanation":
        """Why each attempt stopped, and where the time went."""
        from slicefleet.jobs.read.why import explain

        cluster = self._holding(name)
        team = (cluster.destination.team or DEFAULT_TEAM) if self._fleet.teams else None
        found = explain(cluster, Aim(self._stack_argument, name, team, self._is_sandbox))
        return dataclasses.replace(
            found, usd_per_hour=_price(self._fleet, found.job) if found.job else None
        )

    def progress(self, name: str, options: Options | None = None) -> "Progress":
        """How fast it goes and when it ends, by its first worker's log."""
        from slicefleet.progress.watch import measure

        options = self.progress_options(name, options or Options())
        return measure(self.logs(name, timestamps=True), options)

    def progress_options(self, name: str, given: Options) -> Options:
        """`given`, with its gaps filled from the job: the hardware, its price and the steps."""
        jobset = self._holding(name).find(name)
        if jobset is None:
            # Its logs outlive it. They do not say on which of several types it ran.
            one_type = len(self._fleet.shapes) == 1
            return dataclasses.replace(given, fleet=self._fleet if one_type else None)
        job, container = describe(jobset, None), command_container(jobset)
        command = [*container.get("command", ()), *container.get("args", ())]
        given = dataclasses.replace(
            given,
            steps=given.steps or steps_in_command(command),
            cut_short=job.state in (State.FAILED, State.CANCELLED),
        )
        if job.type is None:
            return given
        return dataclasses.replace(
            given,
            fleet=self._fleet,
            accelerator=given.accelerator or job.type,
            slices=given.slices or job.slices,
        )

    def _draft(self, request: JobRequest, team: str | None) -> Draft:
        drafting = rehearsal.draft_for_the_sandbox if self._is_sandbox else draft_job
        return drafting(self._fleet, request, destination_of(self._fleet, team), SLICE_JOB)

    def _holding(self, name: str) -> "JobCluster":
        if not self._is_team_open:
            return self._cluster_of(self._team)
        if name not in self._team_of_job:
            check_name(name)
            self._team_of_job[name] = self._person.team_with(name)
        return self._cluster_of(self._team_of_job[name])

    def _cluster_of(self, team: str | None) -> "JobCluster":
        from slicefleet.jobs.read.cluster import JobCluster

        return JobCluster(
            site=self._fleet.site,
            destination=destination_of(self._fleet, team),
            usual_layout=ANY_JOB if self._fleet.pathways else SLICE_JOB,
            plan=self._fleet.cluster_plan,
            services=self._services,
            kubernetes=self._kubernetes,
            person=self._person,
            notify=self._notify,
        )

    @cached_property
    def _backend(self) -> "Backend":
        return open_backend(self._stack, Caller(self._on_event), self._is_sandbox)

    @cached_property
    def _services(self) -> JobServices:
        return self._backend.job_services()

    @cached_property
    def _kubernetes(self) -> "Kubernetes":
        return self._services.kubernetes()

    @cached_property
    def _person(self) -> "Person":
        from slicefleet.jobs.read.person import Person

        return Person(self._kubernetes, self._fleet.teams)


def _place(slice_index: int, worker: int) -> tuple[int, int] | None:
    return None if slice_index is FIRST and worker is FIRST else (slice_index, worker)


def _price(fleet: FleetSpec, job: Job) -> float | None:
    """Dollars an hour, at the mean price of the fleet's slices of its type."""
    prices = [pool_price(pool) for pool in fleet.pools() if pool.shape.name == job.type]
    if not (job.type and (known := [each.usd_per_chip_hour for each in prices if each])):
        return None
    return statistics.fmean(known) * parse_shape(job.type).chips * job.slices
