"""`up`: the guards, then as many stages as batches and a drain take."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pulumi_slicefleet.changes.consent import Consent
from pulumi_slicefleet.changes.guards import guard, guard_ownership, guard_recreate, require_slices
from pulumi_slicefleet.changes.losses import why_all_at_once
from pulumi_slicefleet.changes.orders import Orders, Stage
from pulumi_slicefleet.changes.refusals import in_index_order, pool_names
from pulumi_slicefleet.changes.vetoes import OutOfTurnError
from pulumi_slicefleet.errors import (
    ConsentNeededError,
    SlicefleetError,
    UnreachableError,
    UsageError,
)
from pulumi_slicefleet.findings import InvalidStackError, errors_in
from pulumi_slicefleet.observe.caching import CachingReader
from pulumi_slicefleet.wording import listed
from slicefleet.backends.protocol import Backend
from slicefleet.deploy.adopted import stale_record
from slicefleet.deploy.beginning import Beginning
from slicefleet.deploy.convergence import Convergence
from slicefleet.deploy.drain import Drain, Occupancy, reopen
from slicefleet.deploy.outcome import Outcome, RefusedPartWayError, ResourceFailure
from slicefleet.deploy.rolling import Roll, require_rollable
from slicefleet.stop import StoppedError


@dataclass(frozen=True)
class UpRequest:
    consent: Consent
    recreate: Sequence[str] = ()
    batch: int | None = None
    retry_seconds: float = 0.0
    drain_seconds: float | None = None
    policy_packs: Sequence[Path] = ()

    def __post_init__(self) -> None:
        if self.batch is not None and self.batch < 1:
            raise UsageError(f"--batch cannot be {self.batch}.", "Give a number of slices, from 1.")
        for verb, seconds in (("retry", self.retry_seconds), ("drain", self.drain_seconds or 0)):
            if not seconds >= 0:  # true of NaN as well
                raise UsageError(f"Cannot {verb} for {seconds} s.", "Give seconds, from 0.")
        for pack in self.policy_packs:
            if not (pack / "PulumiPolicy.yaml").is_file():
                raise UsageError(
                    f"--policy-pack: {pack} has no PulumiPolicy.yaml.", "Name the pack's folder."
                )

    @property
    def orders(self) -> Orders:
        drains = self.drain_seconds is not None
        return Orders(self.consent, is_gradual=drains or bool(self.batch), spares_jobs=drains)


class BringUp:
    """Making one raises whatever the guards or the preflight refuse.

    Nothing has changed then, but that slices which a killed drain left closed are open again.
    """

    def __init__(self, backend: Backend, request: UpRequest, *, only_looks: bool = False) -> None:
        self._backend, self._request, self._caller = backend, request, backend.engine.caller
        self._spec = spec = backend.stack.spec
        reader, beginning = CachingReader(backend.reader), Beginning(backend)
        state, orders = beginning.state, request.orders

        guard_ownership(spec, reader, state.sites)
        self._sites = list({site.cluster_id: site for site in (*state.sites, spec.site)}.values())
        for site in () if only_looks else self._sites:
            reopen(backend, site)
        if orders.spares_jobs:  # a job is then something to wait for
            self._lost = guard(spec, reader, state.applied, request.consent, going=())
            require_slices(spec, request.recreate)
        else:
            self._lost = guard(spec, reader, state.applied, request.consent)
            guard_recreate(spec, reader, request.recreate, request.consent)
        if request.batch:
            require_rollable(spec, self._lost)
        if unused := request.consent.naming_nothing(spec, self._lost, state.applied):
            self._caller.note(
                f"warning: --allow-loss: {listed(unused)} is no slice or group of this stack."
            )
        findings = beginning.preflight.result()
        if errors_in(findings):
            raise InvalidStackError(findings)
        for finding in findings:
            self._caller.note(f"{finding.level}: {finding}")

        self._runs = Convergence(
            backend, state, beginning.history(), self._lost, request.recreate, request.policy_packs
        )
        self._waiting = {loss.pool.name for loss in self._lost if loss.pool} | {*request.recreate}
        self._give_up_at = 0.0

    def preview(self) -> Outcome:
        """Of the whole change, however many stages it would take."""
        orders = self._request.orders
        return self._runs.preview(replace(orders, is_gradual=orders.spares_jobs))

    def apply(self) -> Outcome:
        request, outcome = self._request, self._runs.outcome
        self._give_up_at = time.monotonic() + request.retry_seconds
        try:
            if request.drain_seconds is not None:
                drain = Drain(self._backend, self._sites, request.drain_seconds)
                with drain.reopening_afterwards():
                    self._roll(drain)
            elif request.batch:
                self._roll(None)
            else:
                self._reach(Stage(going=frozenset(request.recreate)))
        except ConsentNeededError as error:
            raise RefusedPartWayError(error, self._runs.finish()) from None
        except SlicefleetError as error:
            if isinstance(error, StoppedError) or not outcome.changes:
                raise
            outcome.ok, outcome.problem = False, f"Stopped part-way. {error}"
        if outcome.ok:
            self._require_all_gone()
        may_be_stale = outcome.ok and self._spec.cluster_plan.adopted_pools
        if may_be_stale and (reminder := stale_record(self._spec, self._runs.live.if_reachable())):
            self._caller.note(reminder)
        return self._runs.finish()

    def _reach(self, stage: Stage) -> None:
        self._runs.reach(replace(self._request.orders, stage=stage), self._give_up_at)

    def _roll(self, drain: Drain | None) -> None:
        is_whole = why_all_at_once(self._spec, self._lost) is not None
        has_run = False
        while True:
            self._waiting -= self._runs.taken
            if drain:
                drain.close(self._waiting)
            stage, gets_on, now = self._next_stage(is_whole=is_whole)
            # The first run also makes whatever other change the edit asks for.
            if drain and not gets_on and (has_run or is_whole):
                drain.wait(now)
                continue
            if not self._take(stage):
                continue
            has_run = True
            if not (stage.held or stage.unbuilt):
                return
            if self._runs.outcome.ok:
                self._require_all_back(stage)
            if not self._runs.outcome.ok:
                if stage.held:
                    self._caller.note(f"Stopped, with {pool_names(stage.held)} left as before.")
                return
            self._waiting -= stage.going

    def _next_stage(self, *, is_whole: bool) -> tuple[Stage, bool, Occupancy]:
        orders, live = self._request.orders, self._runs.live.settled()
        try:
            now = Occupancy(self._backend, self._sites, self._waiting)
        except UnreachableError:
            if orders.spares_jobs:
                raise
            now = Occupancy(self._backend, (), ())  # it would only have decided the order
        if is_whole:
            return Stage(going=frozenset(self._waiting)), not now.busy, now
        slices = [pool.name for pool in self._spec.pools()]
        waiting = sorted(self._waiting, key=in_index_order)
        roll = Roll(slices, waiting, self._request.batch, orders.spares_jobs)
        return *roll.next_stage(live, now.busy), now

    def _take(self, stage: Stage) -> bool:
        """False if the stage was stopped, and another plan would get further."""
        if stage.going and stage.held:
            self._caller.note(f"Taking {pool_names(stage.going)}; {len(stage.held):,} to go.")
        try:
            self._reach(stage)
        except OutOfTurnError as error:
            # Losses that have consent, and that the guards did not foresee.
            if not (more := set(error.pools) - self._waiting - self._runs.taken):
                raise
            self._waiting |= more
            return False
        except ConsentNeededError:
            # A job may have got in just before the slice was closed.
            at_risk = stage.going - self._runs.taken if self._request.orders.spares_jobs else ()
            if not Occupancy(self._backend, self._sites, at_risk).busy:
                raise
            return False
        return True

    def _require_all_back(self, stage: Stage) -> None:
        live, outcome = self._runs.live.settled(), self._runs.outcome
        missing = {pool.name for pool in self._spec.pools()} - live.keys() - stage.unbuilt
        outcome.failed = [
            *(ResourceFailure(name, "GKE has no such pool.") for name in sorted(missing)),
            *(
                ResourceFailure(name, f"{pool.status}: {pool.reason or 'it has not come back'}")
                for name, pool in live.items()
                if not pool.is_healthy
            ),
        ]
        outcome.ok = not outcome.failed

    def _require_all_gone(self) -> None:
        """The engine can exit 0 when it is stopped among its last deletions."""
        outcome = self._runs.outcome
        removed = [loss for loss in self._lost if loss.op == "delete"]
        reader = CachingReader(self._backend.reader)
        with contextlib.suppress(UnreachableError):
            outcome.failed = [
                ResourceFailure(loss.pool.name, "It was to be deleted, and still stands.")
                for loss in removed
                if loss.pool and (live := reader.cluster(loss.site or self._spec.site))
                if loss.pool.name in live.pools
            ]
        outcome.ok = not outcome.failed
