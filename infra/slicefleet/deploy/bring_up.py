"""`up`: the guards, then as many runs of the engine as batches, repairs and retries take."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import tenacity

from pulumi_slicefleet import environment
from pulumi_slicefleet.changes.consent import Consent
from pulumi_slicefleet.changes.guards import guard, guard_recreate
from pulumi_slicefleet.errors import SlicefleetError, UsageError
from pulumi_slicefleet.findings import InvalidStackError, errors_in
from pulumi_slicefleet.wording import counted, listed
from slicefleet.backends.protocol import Backend
from slicefleet.caller import ignore
from slicefleet.deploy.adopted import require_not_replaced, stale_record
from slicefleet.deploy.following import RunFollower
from slicefleet.deploy.live_slices import LiveSlices, Pools, under_repair
from slicefleet.deploy.outcome import Outcome, ResourceFailure, failures
from slicefleet.deploy.rolling import batches, excuse_policies_in_use, require_rollable
from slicefleet.durations import duration
from slicefleet.engine.process import AT_ONCE, PARALLEL
from slicefleet.engine.recovery import Recovery
from slicefleet.engine.run import EngineRun
from slicefleet.engine.state import StackState
from slicefleet.stop import StoppedError

LONGEST_REPAIR = 30 * 60.0
"""GKE takes about 20 minutes. Past this, the pool counts as dead."""

_PAUSES = tenacity.wait_exponential(multiplier=10, max=600)


@dataclass(frozen=True)
class UpRequest:
    consent: Consent
    recreate: Sequence[str] = ()
    batch: int | None = None
    retry_seconds: float = 0.0

    def __post_init__(self) -> None:
        if self.batch is not None and self.batch < 1:
            raise UsageError(f"--batch cannot be {self.batch}.", "Give a number of slices, from 1.")
        if not self.retry_seconds >= 0:  # true of NaN as well
            raise UsageError(f"Cannot retry for {self.retry_seconds} s.", "Give seconds, from 0.")


class BringUp:
    """Making one raises whatever the guards or the preflight refuse. Nothing has changed then."""

    def __init__(self, backend: Backend, request: UpRequest) -> None:
        self._engine, self._reader, self._request = backend.engine, backend.reader, request
        self._caller = self._engine.caller
        self._recovery, self._follower = Recovery(backend), RunFollower(self._caller)
        self._spec = spec = backend.stack.spec
        self._slices = dict.fromkeys(pool.name for pool in spec.pools())
        self._live = LiveSlices(spec, self._reader, self._recovery, self._caller)
        self._outcome = Outcome()
        self._state: StackState | None = self._engine.read_state()
        self._has_waited = self._has_asked_provider = False

        self._lost = guard(spec, self._reader, self._state.applied, request.consent)
        guard_recreate(spec, self._reader, request.recreate, request.consent)
        if request.batch:
            require_rollable(spec, self._lost)
        if unused := request.consent.naming_nothing(spec, self._lost):
            self._caller.note(f"--allow-loss: {listed(unused)} is no slice or group of this stack.")
        findings = backend.preflight()
        if errors_in(findings):
            raise InvalidStackError(findings)
        for finding in findings:
            self._caller.note(str(finding))

    def preview(self) -> Outcome:
        state, self._state = self._state or self._engine.read_state(), None
        if self._recovery.needed(state):
            self._caller.note(
                "The state is behind the cloud, and so is this preview. `up` first takes over "
                "what a killed run made, and makes again what was deleted by hand."
            )
        replace = self._replacing(state, {*self._request.recreate, *self._dead(self._live.now())})
        args = ["preview", *PARALLEL, *replace]
        run = self._engine.operate(args, self._follower.notes_of, self._environment(()))
        self._follower.previewed(run, self._lost)
        return Outcome.of(run)

    def apply(self) -> Outcome:
        batches = self._batches()
        give_up_at = time.monotonic() + self._request.retry_seconds
        for number, batch in enumerate(batches, 1):
            later = [name for each in batches[number:] for name in each]
            if len(batches) > 1:
                self._caller.note(f"Batch {number} of {len(batches)}: {listed(batch)}.")
            recreate = set(batch) & set(self._request.recreate)
            try:
                # Again: a job may have started since, and the program knows nothing of --recreate.
                guard_recreate(self._spec, self._reader, recreate, self._request.consent)
                self._converge(recreate, later, give_up_at)
            except SlicefleetError as error:
                if isinstance(error, StoppedError) or not self._outcome.changes:
                    raise
                self._outcome.ok = False
                self._outcome.problem = f"The next run could not start. {error}"
            if later and self._outcome.ok:
                self._require_all_back()
            if not self._outcome.ok:
                if later:
                    self._caller.note(f"Stopped, with {listed(later)} left as before.")
                break
        may_be_stale = self._outcome.ok and self._spec.cluster_plan.adopted_pools
        if may_be_stale and (reminder := stale_record(self._spec, self._live.if_reachable())):
            self._caller.note(reminder)
        self._outcome.count_imports(self._recovery.taken_over)
        return self._outcome

    def _ask_provider_about_adopted(self) -> None:
        if self._has_asked_provider or not self._spec.cluster_plan.is_adopted:
            return
        agreed = {*self._request.recreate, *(loss.pool.name for loss in self._lost if loss.pool)}
        at_risk = {name for name, pool in self._live.now().items() if pool.is_adopted} - agreed
        run = self._engine.operate(["preview", *PARALLEL], env=self._environment(()))
        if run.is_interrupted:
            raise StoppedError
        require_not_replaced(run, self._spec.name, at_risk)
        self._has_asked_provider = True

    def _batches(self) -> list[list[str]]:
        size, recreate = self._request.batch, self._request.recreate
        if size is None:
            return [list(recreate)]
        return batches(self._slices, self._live.settled(), self._lost, recreate, size)

    def _require_all_back(self) -> None:
        self._outcome.failed = [
            ResourceFailure(name, f"{pool.status}: {pool.reason or 'it has not come back'}")
            for name, pool in self._live.settled().items()
            if not pool.is_healthy
        ]
        self._outcome.ok = not self._outcome.failed

    def _converge(self, recreate: set[str], held: Collection[str], give_up_at: float) -> None:
        """Try until no slice is short, or until the time is up."""

        def time_left() -> float:
            return give_up_at - time.monotonic()

        def before_pause(tried: tenacity.RetryCallState) -> None:
            missing, pause = counted(len(self._outcome.failed), "slice"), tried.upcoming_sleep
            self._caller.note(f"{missing} short; trying again in {duration(pause)}.")
            self._has_waited = False

        tenacity.Retrying(
            retry=tenacity.retry_if_result(bool),
            wait=lambda tried: min(_PAUSES(tried), time_left()),
            stop=lambda _: time_left() <= 0,
            before_sleep=before_pause,
            sleep=self._caller.stop.sleep,
            retry_error_callback=ignore,
        )(self._falls_short, recreate, held)

    def _falls_short(self, recreate: set[str], held: Collection[str]) -> bool:
        """Run, and again after any repair by GKE. True if slices lack that a later try may get."""
        while True:
            run, left_repairing = self._recovery.past_a_dead_lock(
                lambda: self._attempt(recreate, held)
            )
            if held:
                excuse_policies_in_use(run)
            self._outcome.add(run, failures(run, self._slices, self._live.if_reachable()))
            if self._outcome.ok or run.is_interrupted:
                return False
            recreate.difference_update(step.name for step in run.steps.values())
            if not left_repairing:
                return any(failure.may_pass for failure in self._outcome.failed)
            self._wait_for_repairs()

    def _attempt(self, recreate: set[str], held: Collection[str]) -> tuple[EngineRun, bool]:
        """One run, and whether it went ahead of a repair so as not to hold other slices up."""
        known, self._state = self._state or self._engine.read_state(), None
        state = self._recovery.mend(known)
        self._ask_provider_about_adopted()
        live = self._live.now()
        repairing, missing = self._repairing(live) - recreate, self._slices.keys() - live.keys()
        if state and repairing and not (recreate or self._dead(live) or missing):
            self._wait_for_repairs()
            live, repairing = self._live.now(), set()
        replace = self._replacing(state, recreate | self._dead(live)) if state else []
        args = ["up", *AT_ONCE, *PARALLEL, "--continue-on-error", *replace]
        with self._follower.following(self._slices) as follow:
            return self._engine.operate(args, follow, self._environment(held)), bool(repairing)

    def _wait_for_repairs(self) -> None:
        self._live.wait_for_repairs(LONGEST_REPAIR)
        self._has_waited = True

    def _repairing(self, live: Pools) -> set[str]:
        """Those that GKE has yet to be given its time for."""
        return set() if self._has_waited else under_repair(live)

    def _dead(self, live: Pools) -> set[str]:
        return self._live.to_rebuild(live, but=self._repairing(live))

    def _replacing(self, state: StackState, pools: set[str]) -> list[str]:
        urns = state.pool_urns(self._spec.site)
        return [arg for name in sorted(pools & urns.keys()) for arg in ("--replace", urns[name])]

    def _environment(self, held: Collection[str]) -> dict[str, str]:
        return {
            environment.ALLOW_LOSS: str(self._request.consent),
            environment.HOLD: ",".join(held),
        }
