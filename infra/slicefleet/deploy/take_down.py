"""`down`: the guard, then one destroy."""

from pulumi_slicefleet.changes.consent import Consent
from pulumi_slicefleet.changes.guards import guard_destroy
from slicefleet.backends.protocol import Backend
from slicefleet.deploy.following import RunFollower
from slicefleet.deploy.outcome import Outcome
from slicefleet.engine.process import AT_ONCE, PARALLEL
from slicefleet.engine.recovery import Recovery
from slicefleet.engine.run import EngineRun
from slicefleet.engine.state import StackState


class TakeDown:
    """Making one raises whatever the guard refuses. It goes by the state, not the stack file."""

    def __init__(self, backend: Backend, consent: Consent) -> None:
        self._engine, self._reader, self._consent = backend.engine, backend.reader, consent
        self._recovery, self._follower = Recovery(backend), RunFollower(self._engine.caller)
        state = self._engine.read_state()
        self._is_empty = not state.resources
        self._guard(state)

    def preview(self) -> Outcome:
        if self._is_empty:
            return Outcome()
        args = ["destroy", "--preview-only", *PARALLEL]
        run = self._engine.operate(args, self._follower.notes_of)
        self._follower.previewed(run)
        return Outcome.of(run)

    def apply(self) -> Outcome:
        if self._is_empty:
            return Outcome()
        return Outcome.of(self._recovery.past_a_dead_lock(self._destroy))

    def _guard(self, state: StackState) -> None:
        for site in state.sites:
            guard_destroy(site, self._reader, state.applied, self._consent)

    def _destroy(self) -> EngineRun:
        state = self._engine.read_state()
        # Again: a job may have started meanwhile, and a destroy does not run the program's guards.
        self._guard(self._recovery.mend(state) or state)
        with self._follower.following() as follow:
            return self._engine.operate(["destroy", *AT_ONCE, *PARALLEL], follow)
