"""One round of the controller. Each goes by what the cluster shows, so any may be cut short."""

import json
import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from pulumi_slicefleet.clients import kinds
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.recovery import causes, quota
from pulumi_slicefleet.recovery.api import Changes
from pulumi_slicefleet.recovery.attempts import MOST_IN_A_ROW, as_annotation
from pulumi_slicefleet.recovery.diagnosis import diagnose
from pulumi_slicefleet.recovery.hosts import Fault, Flavor, Host, Slice, are_many_dark, slices_of
from pulumi_slicefleet.recovery.jobs import GIVEN_UP, TrainingJob, is_out_of_time
from pulumi_slicefleet.recovery.ledger import Ledger, chips_by_holder
from pulumi_slicefleet.recovery.placeholders import Placeholders, Standing, placeholder_names
from pulumi_slicefleet.recovery.quota import Claim
from pulumi_slicefleet.recovery.roster import Roster, is_over, oldest_attempt, unrecorded
from pulumi_slicefleet.recovery.workers import Worker
from pulumi_slicefleet.spec import job_labels, names
from pulumi_slicefleet.spec.job_layout import is_up

_PATCHES_AT_ONCE = 16
_SECONDS_FOR_A_RESTART = 30

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class View:
    """The cluster at one moment."""

    now: float
    hosts: Sequence[Host]
    jobs: Sequence[TrainingJob]
    workers: Sequence[Worker]
    gone_workers: Sequence[Worker]
    claims: Sequence[Claim]
    queues: Sequence[Json]


class Controller:
    def __init__(self, api: Changes, flavors: Sequence[Flavor]) -> None:
        self._api, self._flavors, self._roster = api, flavors, Roster()
        self._ledger, self._is_holding = Ledger(), False
        self._placeholders = Placeholders(api)
        self._restart_due: dict[str, float] = {}
        """Since when, by the job's UID."""

    def act(self, view: View) -> None:
        hosts, slices = {h.name: h for h in view.hosts}, slices_of(view.hosts, self._flavors)
        pools = {name: host.pool for name, host in hosts.items()}
        self._roster.update(view.workers, view.gone_workers, pools, view.now)
        jobs = [job for job in view.jobs if job.is_ours]
        workers = self._roster.by_job(jobs)
        users = self._ledger.submitters(view.jobs, view.claims)
        chips = chips_by_holder(self._flavors, slices.values(), view.claims, users, view.workers)
        if entry := self._ledger.entry(view.now, chips):
            _log.info(entry.as_line())
        evictions = {claim.job_uid: claim.eviction for claim in view.claims}
        giving_way: Sequence[tuple[Claim, str]] = ()
        if not self._holds(slices, view.now):
            unfit = {pool: why for pool, s in slices.items() if (why := s.why_unfit(view.now))}
            self._close_and_open(slices, unfit)
            faults = {pool: fault for pool in unfit if (fault := slices[pool].fault(view.now))}
            for job in jobs:
                own = workers[job.uid]
                under = _unfit_under(job, own, unfit) | faults
                # A pod can go between two rounds, so what has just gone is looked at too.
                workers[job.uid] = [
                    self._roster.note(
                        each,
                        _fault_under(each, under, hosts) if each.exit_code is None else None,
                        evictions.get(job.uid) if each.is_at_work or each.is_leaving else None,
                    )
                    for each in own
                ]
                self._remove_stuck_pods(workers[job.uid], hosts)
            # Before any restart, or a waiting job could be admitted to what that one lets go of.
            standing, giving_way = self._mind_the_quota(view, slices, unfit, jobs, workers)
            if standing is Standing.COMING:
                return
        faulted = (job.uid for job in jobs if _fault_of(job, workers[job.uid]))
        self._restart_due = {uid: self._restart_due.get(uid, view.now) for uid in faulted}
        for job in view.jobs:
            try:
                if job.is_ours and self._record(job, workers[job.uid]):
                    continue
                if job.is_suspended and is_out_of_time(evictions.get(job.uid, {})):
                    self._end_out_of_time(job, view.now)
                elif job.is_ours and self._steer(job, workers[job.uid], slices, view.now):
                    self._restart_due.pop(job.uid, None)
            except Exception:  # a JobSet is anyone's to write, and must hold up no other
                _log.exception("Cannot look after %s/%s.", *job.key)
        for claim, why in giving_way:
            self._queue_again(claim, why, view.now)

    def _holds(self, slices: Mapping[str, Slice], now: float) -> bool:
        if (is_holding := are_many_dark(slices.values(), now)) != self._is_holding:
            _log.warning("Many nodes are dark: waiting." if is_holding else "Going on again.")
        self._is_holding = is_holding
        return is_holding

    def _close_and_open(self, slices: Mapping[str, Slice], unfit: Mapping[str, str]) -> None:
        """The whole slice: a leader on one of its good hosts would strand its followers."""
        patches: dict[str, Json] = {}
        for pool, each in slices.items():
            why = unfit.get(pool)
            changing = [h for h in each.hosts if (not h.is_cordoned if why else h.is_closed_by_us)]
            patches |= {host.name: _closing(host, why) for host in changing}
            if changing:
                _log.info(f"Closing {pool}. {why}" if why else f"Opening {pool}.")
        with ThreadPoolExecutor(_PATCHES_AT_ONCE) as threads:
            for node, patch in patches.items():
                threads.submit(self._api.change, "PATCH", kinds.NODES.path(node), patch)

    def _mind_the_quota(
        self,
        view: View,
        slices: Mapping[str, Slice],
        unfit: Mapping[str, str],
        jobs: Sequence[TrainingJob],
        workers: Mapping[str, Sequence[Worker]],
    ) -> tuple[Standing, Sequence[tuple[Claim, str]]]:
        """Take the lost slices out of it. Also gives the claims that no longer fit, and why."""
        if (queue := quota.placeholders_queue(view.queues)) is None:
            return Standing.FAILED, ()
        pools, queue_name = {host.name: host.pool for host in view.hosts}, queue["metadata"]["name"]
        at_work, ours = [w for w in view.workers if w.is_at_work], {job.key for job in jobs}
        in_use = {pools.get(each.node) for each in at_work}
        # Nothing moves such a job, so the quota that it holds is the broken slice's.
        theirs = {pools.get(w.node) for w in at_work if (w.namespace, w.job) not in ours}
        # A job may go on where only the next could not start, and its own quota counts that slice.
        lost = {
            pool: why
            for pool, why in unfit.items()
            if pool not in theirs
            if pool not in in_use or slices[pool].fault(view.now) or _lacks_hosts(slices[pool])
        }
        unplaced = {job.uid for job in jobs if not _has_its_place(job, workers[job.uid], lost)}
        wanted: dict[str, Flavor] = {}
        evictions: list[tuple[Claim, str]] = []
        for flavor in self._flavors:
            own = {pool for pool, each in slices.items() if each.flavor is flavor}
            usable = len(own.union(flavor.flex_pools) - lost.keys())
            missing = quota.slices_in_quota(queue, flavor) - usable
            wanted |= dict.fromkeys(placeholder_names(flavor, missing, queue_name), flavor)
            if missing > 0:
                why = _why_it_waits({pool: lost[pool] for pool in own & lost.keys()})
                claims = quota.giving_way(flavor, usable, view.claims, unplaced)
                evictions += [(claim, why) for claim in claims]
        standing = self._placeholders.keep(wanted, queue_name, view.claims, view.now)
        return standing, evictions if standing is Standing.ADMITTED else ()

    def _queue_again(self, claim: Claim, why: str, now: float) -> None:
        """Its restart goes first: an eviction keeps the JobSet changing, so one could be lost."""
        if now - self._restart_due.get(claim.job_uid, -math.inf) < _SECONDS_FOR_A_RESTART:
            return
        path = kinds.WORKLOADS.path(claim.name, "status", namespace=claim.namespace)
        if self._api.change("PATCH", path, claim.evicting(why, now)):
            _log.info("Queuing %s again. %s", claim.name, why)

    def _remove_stuck_pods(self, workers: Sequence[Worker], hosts: Mapping[str, Host]) -> None:
        """No kubelet will ever say that they have stopped. A live one keeps its grace period."""
        for each in workers:
            is_dead = each.node and (each.node not in hosts or hosts[each.node].is_dark)
            if is_dead and each.is_leaving and not each.is_gone and (each.fault or each.ended):
                path = kinds.PODS.path(each.pod, namespace=each.namespace)
                at_once = {"gracePeriodSeconds": 0, "preconditions": {"uid": each.uid}}
                self._api.change("DELETE", path, at_once)

    def _record(self, job: TrainingJob, workers: Sequence[Worker]) -> bool:
        """True if it changed the JobSet, which is then out of date until the next round."""
        if job.why_to_give_up() or not is_over(job, own := oldest_attempt(job, workers)):
            return False
        if _owes_a_restart(job, own, workers):
            return False
        attempt = diagnose(job, own, job.attempts[-1].number + 1 if job.attempts else 1)
        metadata = {
            "resourceVersion": job.jobset["metadata"]["resourceVersion"],
            "annotations": {
                job_labels.ATTEMPTS_ANNOTATION: as_annotation([*job.attempts, attempt])
            },
        }
        namespace, name = job.key
        path = kinds.JOBSETS.path(name, namespace=namespace)
        if self._api.change("PATCH", path, {"metadata": metadata}):
            # Cloud Logging keeps this when the JobSet has gone. It would make floats of numbers.
            entry = {"namespace": namespace, "job": name, "uid": job.uid}
            _log.info(json.dumps(entry | {"attempt": json.dumps(attempt.as_record())}))
        return True

    def _end_out_of_time(self, job: TrainingJob, now: float) -> None:
        """Kueue only suspends it, and its time to live would never begin."""
        if not job.has_ended:
            namespace, name = job.key
            path = kinds.JOBSETS.path(name, "status", namespace=namespace)
            self._api.change("PATCH", path, job.timing_out(now))

    def _steer(
        self, job: TrainingJob, workers: Sequence[Worker], slices: Mapping[str, Slice], now: float
    ) -> bool:
        """True if it changed the JobSet."""
        current = [each for each in workers if each.restart == job.restarts]
        if job.has_ended:
            return False
        if why := job.why_to_give_up():
            patch = job.failing(GIVEN_UP, why, now)
        elif fault := _fault_of(job, workers):
            left = (slices[pool] for pool in {e.pool for e in current if e.fault} & slices.keys())
            if any(each.why_unfit(now) and not each.is_closed for each in left):
                return False  # or it could land there again
            has_begun = any(e.was_ready for e in current if (e.slice, e.index) == (0, 0))
            why = fault.detail
            patch = job.restarting("BrokenSlice", why, now, counts=has_begun)
        elif job.is_suspended and any(each.exit_code == 0 and not each.is_gone for each in current):
            why = "Some workers had finished, and the others would wait for them."
            patch = job.restarting("Requeued", why, now, counts=False)
        elif job.counted_restarts > MOST_IN_A_ROW and job.attempts and not job.is_capped:
            patch = job.forgiven()
        else:
            return False
        namespace, name = job.key
        path = kinds.JOBSETS.path(name, "status", namespace=namespace)
        if (is_changed := self._api.change("PATCH", path, patch)) and why:
            _log.info("Stopping this attempt of %s. %s", name, why)
        return is_changed


def _closing(host: Host, why: str | None) -> Json:
    """A drain that has the node too keeps it closed."""
    marks = {
        "labels": {names.BROKEN_LABEL: why and "true"},
        "annotations": {names.BROKEN_LABEL: why},
    }
    return {
        "metadata": marks,
        "spec": {"unschedulable": bool(why) or names.CLOSED_LABEL in host.labels},
    }


def _fault_of(job: TrainingJob, workers: Sequence[Worker]) -> Fault | None:
    """One for which its current attempt has to stop."""
    return next((e.fault for e in workers if e.fault and e.restart == job.restarts), None)


def _owes_a_restart(job: TrainingJob, attempt: Sequence[Worker], workers: Sequence[Worker]) -> bool:
    """Kueue may remove the pods of a broken slice before the restart is counted.

    Once the attempt is recorded its fault is forgotten, so the count comes first. A job with no
    cap that has already begun again is left to run.
    """
    if job.has_ended or attempt[0].restart != job.restarts or not any(e.fault for e in attempt):
        return False
    return job.is_capped or len(unrecorded(job, workers)) == len(attempt)


def _unfit_under(
    job: TrainingJob, workers: Sequence[Worker], unfit: Mapping[str, str]
) -> dict[str, Fault]:
    """A job may go on where it has all its workers. Where it has some, the rest cannot come."""
    current = [each for each in workers if each.restart == job.restarts and not each.is_gone]
    if any(each.is_leaving or each.ended for each in current):
        return {}
    return {
        pool: Fault(causes.UNFIT_SLICE.name, "", unfit[pool])
        for pool, count in Counter(each.pool for each in current).items()
        if pool in unfit and count < job.vms_per_slice
    }


def _fault_under(
    worker: Worker, faults: Mapping[str, Fault], hosts: Mapping[str, Host]
) -> Fault | None:
    if worker.pool and worker.node not in hosts:
        return Fault(causes.REPAIR.name, worker.node, f"The node {worker.node} was deleted.")
    return faults.get(worker.pool)


def _lacks_hosts(each: Slice) -> bool:
    return len(each.hosts) < each.flavor.vms


def _has_its_place(job: TrainingJob, workers: Sequence[Worker], lost: Mapping[str, str]) -> bool:
    current = [each for each in workers if each.restart == job.restarts and not each.is_gone]
    if any(each.fault or (each.pool in lost and each.is_at_work) for each in current):
        return False
    return is_up(job.jobset) or sum(bool(each.pool) for each in current) >= job.vms


def _why_it_waits(broken: Mapping[str, str]) -> str:
    named = [f"{pool} is broken. {why}" for pool, why in sorted(broken.items())[:3]]
    return " ".join(["It waits for a whole slice.", *(named or ["One has lost all its nodes."])])
