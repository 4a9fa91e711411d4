"""Reading jobs from the cluster. No answer here takes more than one slice's pods."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from http import HTTPStatus

from pulumi_slicefleet.clients import kinds
from pulumi_slicefleet.clients.conditions import if_true
from pulumi_slicefleet.clients.kubernetes import Kubernetes, KubernetesError
from pulumi_slicefleet.observe.model import LiveQueue
from pulumi_slicefleet.observe.queues import queues_in
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec import job_labels
from pulumi_slicefleet.spec.cluster_plan import ClusterPlan
from pulumi_slicefleet.spec.job_destination import JobDestination
from pulumi_slicefleet.spec.job_layout import JobLayout, layout_of
from pulumi_slicefleet.spec.site import Site
from slicefleet.backends.job_services import JobServices
from slicefleet.jobs.errors import NoSuchJobError, NotInTeamError
from slicefleet.jobs.read.jobset import describe
from slicefleet.jobs.read.line import Line, is_in_line
from slicefleet.jobs.read.pending import why_pending
from slicefleet.jobs.read.person import Person, is_for_jobs
from slicefleet.jobs.state import Job, State
from slicefleet.jobs.validation import check_name

_PENDING_SAMPLE = "8"


@dataclass(frozen=True, kw_only=True)
class JobCluster:
    """The jobs at one destination in one cluster."""

    site: Site
    destination: JobDestination
    usual_layout: JobLayout
    """Assumed of a job whose JobSet has gone."""
    plan: ClusterPlan
    services: JobServices
    kubernetes: Kubernetes
    person: Person
    notify: Callable[[str], None]
    """Takes remarks for the user, such as why nothing happens yet."""

    def path(self, kind: kinds.KubernetesKind, *below: str) -> str:
        """In the jobs' namespace."""
        return kind.path(*below, namespace=self.destination.namespace)

    @property
    def user(self) -> str:
        return self.person.name

    def find(self, name: str) -> Json | None:
        check_name(name)
        try:
            return self.kubernetes.get(self.path(kinds.JOBSETS, name), f"read the job {name}")
        except KubernetesError as error:
            if error.code == HTTPStatus.FORBIDDEN and (team := self.destination.team):
                raise NotInTeamError(team, error.said) from None
            raise

    def jobset(self, name: str) -> Json:
        if (found := self.find(name)) is None:
            raise NoSuchJobError(name)
        return found

    def describe(self, jobset: Json) -> Job:
        if (job := describe(jobset, None)).state.has_ended:
            return job
        workload = self.workload(jobset)
        is_waiting = workload and is_in_line(workload)
        others = self._workloads(self.destination.namespace).values() if is_waiting else ()
        return self._explained(jobset, workload, self._line(others))

    def jobs(self, wanted: Callable[[Job], bool], namespaces: Sequence[str | None]) -> list[Job]:
        """Of those namespaces, where None is all of them at once."""
        jobsets = [
            jobset
            for namespace in namespaces
            for jobset in self.kubernetes.list(
                kinds.JOBSETS.path(namespace=namespace), "list the jobs"
            )
            if namespace or is_for_jobs(jobset["metadata"]["namespace"])
        ]
        workloads = {k: v for each in namespaces for k, v in self._workloads(each).items()}
        pairs = [(each, workloads.get(each["metadata"]["uid"])) for each in jobsets]
        line = self._line(workloads.values())
        jobs = (self._explained(*each, line) for each in pairs if wanted(describe(*each)))
        return sorted(jobs, key=lambda job: (job.created, job.name))

    def workload(self, jobset: Json) -> Json | None:
        uid = jobset["metadata"]["uid"]
        return self._workloads(self.destination.namespace, f"={uid}").get(uid)

    def queues(self) -> dict[str, LiveQueue] | None:
        """None where they cannot be read."""
        try:
            return queues_in(self.kubernetes.list(kinds.CLUSTER_QUEUES.path(), "read the queues"))
        except KubernetesError:
            return None

    def worker_pod(
        self, jobset: Json, slice_index: int, worker: int, layout: JobLayout | None = None
    ) -> Json | None:
        """The newest, as an earlier attempt's may still be there. By default, of the command's."""
        return self.worker_pods(jobset, slice_index, worker, layout).get(worker)

    def worker_pods(
        self, jobset: Json, slice_index: int, worker: int | None, layout: JobLayout | None
    ) -> dict[int, Json]:
        """The same for each worker of a slice, or for the one that is given."""
        selector = _selector(jobset) | {
            job_labels.REPLICATED_JOB_LABEL: (layout or layout_of(jobset)).part,
            job_labels.SLICE_LABEL: slice_index,
        }
        if worker is not None:
            selector[job_labels.WORKER_LABEL] = worker
        pods = self.kubernetes.list(
            self.path(kinds.PODS), "find the worker", labels=_spelt(selector)
        )
        return {
            int(pod["metadata"]["labels"][job_labels.WORKER_LABEL]): pod
            for pod in sorted(pods, key=_newness)
        }

    def pods_of_first_failure(self, jobset: Json) -> list[Json]:
        """Those of the slice that failed first in this attempt, if they are still there."""
        doing = "find the worker that failed"
        slices = self.kubernetes.list(
            self.path(kinds.JOBS), doing, labels=_spelt(_selector(jobset))
        )
        # `Failed` waits for the slice's other pods to stop; `FailureTarget` does not.
        failed = [
            (found["lastTransitionTime"], each["metadata"]["name"])
            for each in slices
            if (found := if_true(each, "FailureTarget") or if_true(each, "Failed"))
        ]
        if not failed:
            return []
        selector = f"{job_labels.CHILD_JOB_LABEL}={min(failed)[1]}"
        return list(self.kubernetes.list(self.path(kinds.PODS), doing, labels=selector))

    def _workloads(self, namespace: str | None, equal_to: str = "") -> dict[str, Json]:
        """By the UID of their job. Kueue may be replacing one: the newest counts."""
        path, selector = (
            kinds.WORKLOADS.path(namespace=namespace),
            job_labels.JOB_UID_LABEL + equal_to,
        )
        found = self.kubernetes.list_if_served(path, "read Kueue's queue", labels=selector) or ()
        return {
            each["metadata"]["labels"][job_labels.JOB_UID_LABEL]: each
            for each in sorted(found, key=_newness)
        }

    def _line(self, workloads: Iterable[Json]) -> Line:
        places = Line.places_of(workloads)
        return Line(places, (self.queues() if places else None) or {}, self.plan)

    def _explained(self, jobset: Json, workload: Json | None, line: Line) -> Job:
        job = describe(jobset, workload)
        is_waiting = job.state in (State.QUEUED, State.PREEMPTED)
        if workload and is_waiting and jobset["metadata"]["uid"] in line.places:
            return line.explained(job, jobset, workload)
        if job.state in (State.STARTING, State.RESTARTING):
            with contextlib.suppress(KubernetesError):
                page = self.kubernetes.send(
                    "GET",
                    kinds.PODS.path(namespace=jobset["metadata"]["namespace"]),
                    "read pending pods",
                    labelSelector=f"{job_labels.JOBSET_LABEL}={job.name}",
                    fieldSelector="status.phase=Pending",
                    limit=_PENDING_SAMPLE,
                )
                return replace(job, reason=why_pending(page.get("items") or ()))
        return job


def _selector(jobset: Json) -> dict[str, object]:
    return {job_labels.JOBSET_LABEL: jobset["metadata"]["name"]}


def _spelt(selector: dict[str, object]) -> str:
    return ",".join(f"{key}={value}" for key, value in selector.items())


def _newness(thing: Json) -> tuple[str, bool]:
    return thing["metadata"]["creationTimestamp"], "deletionTimestamp" not in thing["metadata"]
