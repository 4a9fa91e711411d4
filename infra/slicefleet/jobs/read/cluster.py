"""Reading jobs from the cluster. No answer here takes more than one slice's pods."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from pulumi_slicefleet.clients.google import Google
from pulumi_slicefleet.clients.kubernetes import KubernetesError
from pulumi_slicefleet.spec import job_labels
from pulumi_slicefleet.spec.site import Site
from slicefleet.jobs import kube
from slicefleet.jobs.build.manifest import Object
from slicefleet.jobs.build.plan import check_name
from slicefleet.jobs.errors import NoSuchJobError
from slicefleet.jobs.state import Job, State, describe, if_true, main_container, why_pending

_PENDING_SAMPLE = "8"


@dataclass(frozen=True)
class WorkerFailure:
    """The worker that failed first."""

    pod: Object
    exit_code: int | None
    reason: str

    def __str__(self) -> str:
        tags = self.pod["metadata"]["labels"]
        who = f"Slice {tags[job_labels.SLICE_LABEL]}, worker {tags.get(job_labels.WORKER_LABEL, 0)}"
        what = "failed" if self.exit_code is None else f"exited with code {self.exit_code}"
        return f"{who} {what}{f' ({self.reason})' if self.reason else ''}."


@dataclass(frozen=True)
class JobCluster:
    site: Site
    google: Google
    kube: kube.Kube
    notify: Callable[[str], None]
    """Takes remarks for the user, such as why nothing happens yet."""

    @cached_property
    def user(self) -> str:
        """Who the cluster takes the caller for."""
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        answer = self.kube.send("POST", kube.SELF_REVIEWS, "ask who you are", review)
        return str(answer["status"]["userInfo"]["username"])

    def find(self, name: str) -> Object | None:
        check_name(name)
        return self.kube.get(f"{kube.JOBSETS}/{name}", f"read the job {name}")

    def jobset(self, name: str) -> Object:
        if (found := self.find(name)) is None:
            raise NoSuchJobError(name)
        return found

    def describe(self, jobset: Object) -> Job:
        if (job := describe(jobset, None)).state.has_ended:
            return job
        workloads = self._workloads(f"{job_labels.JOB_UID_LABEL}={jobset['metadata']['uid']}")
        return self._with_holdup(describe(jobset, workloads.get(jobset["metadata"]["uid"])))

    def jobs(self, wanted: Callable[[Job], bool]) -> list[Job]:
        jobsets = self.kube.items(kube.JOBSETS, "list the jobs")
        workloads = self._workloads(job_labels.JOB_UID_LABEL)
        jobs = (describe(each, workloads.get(each["metadata"]["uid"])) for each in jobsets)
        in_order = sorted(filter(wanted, jobs), key=lambda job: (job.created, job.name))
        return [self._with_holdup(job) for job in in_order]

    def worker_pod(self, jobset: Object, slice_index: int, worker: int) -> Object | None:
        """The newest, as an earlier attempt's may still be there."""
        selector = _selector(jobset) | {
            job_labels.REPLICATED_JOB_LABEL: jobset["spec"]["replicatedJobs"][0]["name"],
            job_labels.SLICE_LABEL: slice_index,
            job_labels.WORKER_LABEL: worker,
        }
        pods = self.kube.items(kube.PODS, "find the worker", labels=_spelt(selector))
        return max(pods, key=_newness, default=None)

    def first_failure(self, jobset: Object) -> WorkerFailure | None:
        """None if no worker of this attempt has failed, or its pod is gone."""
        doing = "find the worker that failed"
        slices = self.kube.items(kube.CHILD_JOBS, doing, labels=_spelt(_selector(jobset)))
        # `Failed` waits for the slice's other pods to stop; `FailureTarget` does not.
        failed = [
            (found["lastTransitionTime"], each["metadata"]["name"])
            for each in slices
            if (found := if_true(each, "FailureTarget") or if_true(each, "Failed"))
        ]
        if not failed:
            return None
        selector = f"{job_labels.CHILD_JOB_LABEL}={min(failed)[1]}"
        pods = self.kube.items(kube.PODS, doing, labels=selector, fields="status.phase=Failed")
        container = main_container(jobset)["name"]

        def order(pod: Object) -> tuple[bool, str]:
            ended = container_state(pod, container).get("terminated", {})
            return "deletionTimestamp" in pod["metadata"], ended.get("finishedAt") or ""

        if (pod := min(pods, key=order, default=None)) is None:
            return None
        ended = container_state(pod, container).get("terminated", {})
        cause = if_true(pod, "DisruptionTarget").get("reason") or pod["status"].get("reason")
        reason = cause or ended.get("reason", "")
        return WorkerFailure(pod, ended.get("exitCode"), "" if reason == "Error" else reason)

    def _workloads(self, selector: str) -> dict[str, Object]:
        """By the UID of their job. Kueue may be replacing one: the newest counts."""
        found = self.kube.items_if_served(kube.WORKLOADS, "read Kueue's queue", labels=selector)
        found.sort(key=_newness)
        return {each["metadata"]["labels"][job_labels.JOB_UID_LABEL]: each for each in found}

    def _with_holdup(self, job: Job) -> Job:
        if job.state in (State.STARTING, State.RESTARTING):
            with contextlib.suppress(KubernetesError):
                page = self.kube.send(
                    "GET",
                    kube.PODS,
                    "read pending pods",
                    labelSelector=f"{job_labels.JOBSET_LABEL}={job.name}",
                    fieldSelector="status.phase=Pending",
                    limit=_PENDING_SAMPLE,
                )
                return replace(job, reason=why_pending(page.get("items") or ()))
        return job


def container_state(pod: Object, container: str) -> Object:
    """Has one key, `waiting`, `running` or `terminated`, or none."""
    statuses = pod.get("status", {}).get("containerStatuses") or ()
    return next((each.get("state", {}) for each in statuses if each["name"] == container), {})


def _selector(jobset: Object) -> dict[str, object]:
    return {job_labels.JOBSET_LABEL: jobset["metadata"]["name"]}


def _spelt(selector: dict[str, object]) -> str:
    return ",".join(f"{key}={value}" for key, value in selector.items())


def _newness(thing: Object) -> tuple[str, bool]:
    return thing["metadata"]["creationTimestamp"], "deletionTimestamp" not in thing["metadata"]
