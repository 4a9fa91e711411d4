"""The command's side of the last line of defence: no run starts unless its steps will be judged."""

from collections.abc import Sequence

from pulumi_slicefleet.armed import armed
from pulumi_slicefleet.changes.permit import Permit
from pulumi_slicefleet.changes.relay import refusal_in
from pulumi_slicefleet.changes.steps import is_watched
from pulumi_slicefleet.changes.vetoes import with_the_rest
from pulumi_slicefleet.errors import ConsentNeededError
from pulumi_slicefleet.observe.caching import CachingReader
from pulumi_slicefleet.observe.model import FleetReader
from pulumi_slicefleet.resources import POOL
from slicefleet.engine.process import PARALLEL, Engine
from slicefleet.engine.run import EngineRun
from slicefleet.engine.state import StackState


class LastLine:
    """Hooks judge each step as it comes. Where there can be none, a preview is judged first."""

    def __init__(self, engine: Engine, reader: FleetReader) -> None:
        self._engine, self._reader = engine, reader

    def needs_a_preview(self, state: StackState, permit: Permit) -> bool:
        """If not, the state has its hooks by now, or holds nothing to lose."""
        if not any(is_watched(record["type"]) for record in state.in_the_cloud):
            return False
        return not (self._has_hooks(state, permit) and self._arm(state))

    def judged_preview(self, flags: Sequence[str], permit: Permit) -> EngineRun:
        """Raises if the run may not start. One that failed proves nothing, and has no steps."""
        preview = self._engine.operate(
            ["preview", *PARALLEL, *flags], env=permit.orders.as_variables()
        )
        if preview.ok:
            permit.require(preview.all_guarded, CachingReader(self._reader))
        else:
            preview.changes, preview.steps = {}, {}
        return preview

    def raise_if_refused(self, run: EngineRun, permit: Permit) -> None:
        """One error for all that the hooks or the program's own guards stopped."""
        steps = [step for urn in run.vetoed for step in run.guarded.get(urn, ())]
        reader = CachingReader(self._reader)
        try:
            agreed = permit.losses(steps, reader)
        except ConsentNeededError as error:
            stopped = {step.name for step in steps if step.type == POOL}
            raise with_the_rest(
                error, stopped, permit.spec.pools(), permit.orders.consent
            ) from None
        permit.require_now(agreed, reader)
        for text in (*run.problems, *run.errors.values()):
            if refusal := refusal_in(text):
                raise refusal

    def _has_hooks(self, state: StackState, permit: Permit) -> bool:
        """The run that turns protection on, or off, is previewed."""
        was_protected = permit.applied and permit.applied.deletion_protection
        is_protected = was_protected and permit.spec.cluster.deletion_protection
        return bool(is_protected and state.is_of_a_guarded_program and self._engine.has_hooks)

    def _arm(self, state: StackState) -> bool:
        """False if another run is changing the state."""
        if (records := armed(state.resources)) == state.resources:
            return True
        if state.pending or self._engine.read_state() != state:
            return False
        self._engine.write_state(state.with_resources(records))
        return True
