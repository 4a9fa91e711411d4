"""`down`: the guard, then one destroy."""

from pulumi_slicefleet.changes.consent import Consent
from pulumi_slicefleet.changes.guards import guard_destroy
from slicefleet.commands.deploy.display import Display
from slicefleet.deploy.outcome import Outcome
from slicefleet.deploy.target import Target
from slicefleet.engine.process import AT_ONCE, PARALLEL
from slicefleet.engine.recovery import Recovery
from slicefleet.engine.run import EngineRun
from slicefleet.engine.state import StackState


class TakeDown:
    """Making one raises whatever the guard refuses. It goes by the state, not the stack file."""

    def __init__(self, target: Target, consent: Consent, display: Display) -> None:
        self._target, self._consent, self._display = target, consent, display
        self._recovery = Recovery(target, display)
        state = target.read_state()
        self._is_empty = not state.resources
        self._guard(state)

    def preview(self) -> Outcome:
        if self._is_empty:
            return Outcome()
        args = ["destroy", "--preview-only", *PARALLEL]
        run = self._target.engine.operate(args, self._display.notes_of)
        self._display.plan(run, ())
        return Outcome.of(run)

    def apply(self) -> Outcome:
        if self._is_empty:
            return Outcome()
        return Outcome.of(self._recovery.past_a_dead_lock(self._destroy))

    def _guard(self, state: StackState) -> None:
        for site in state.sites:
            guard_destroy(site, self._target.reader, state.applied, self._consent)

    def _destroy(self) -> EngineRun:
        state = self._target.read_state()
        # Again: a job may have started meanwhile, and a destroy does not run the program's guards.
        self._guard(self._recovery.mend(state) or state)
        with self._display.following(()) as show:
            return self._target.engine.operate(["destroy", *AT_ONCE, *PARALLEL], show)
