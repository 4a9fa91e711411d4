"""What an edit to a stack does."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pulumi_slicefleet.changes.applied import Applied
from pulumi_slicefleet.changes.losses import Loss
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.pools.model import Pool
from pulumi_slicefleet.resources import CLUSTER, POOL
from pulumi_slicefleet.sizing.cost import HOURS_A_MONTH
from pulumi_slicefleet.sizing.quota import fleet_quota
from pulumi_slicefleet.sizing.totals import Totals, totals_of
from pulumi_slicefleet.spec.fleet import FleetSpec
from slicefleet.plan import adopted, teams
from slicefleet.plan.advice import edit_notes, gentler_ways, large_removal, new_warnings
from slicefleet.plan.provider import with_provider_steps
from slicefleet.plan.steps import OPS, PlannedStep, steps_between
from slicefleet.plan.values import before_and_after
from slicefleet.plan.verdict import Verdict, judge
from slicefleet.stacks import Stack

NOTHING = Totals(slices=0, vms=0, chips=0, nodes=0, usd_per_hour=0, overhead_usd_per_hour=0)


@dataclass(frozen=True)
class Plan:
    """What an edit to a stack will do to a fleet that matches the stack as it was."""

    stack: str
    is_new: bool
    steps: Sequence[PlannedStep]
    """The most dangerous first; among equals, slices first."""
    old_slices: Mapping[str, Pool]
    new_slices: Mapping[str, Pool]
    totals: tuple[Totals, Totals]
    quota: Mapping[str, tuple[int, int]]
    """Before and after, for each quota that changes."""
    notes: Sequence[str]
    refusal: SlicefleetError | None
    """What `up` will say, unless it is given `allow_loss`."""
    allow_loss: str | None
    caution: str | None = None
    """A removal so large that a reviewer should look twice, though it may need no consent."""
    has_more_than_slices: bool = False
    """CPU pools or file systems, before or after, whose cost is worth a line."""
    shares: Sequence[teams.ShareChange] = ()

    def slice_of(self, step: PlannedStep) -> Pool | None:
        """As it is before the step, if it exists then."""
        if step.type != POOL:
            return None
        return self.old_slices.get(step.name) or self.new_slices.get(step.name)

    def slices_with(self, *ops: str) -> list[Pool]:
        pools = (self.slice_of(step) for step in self.steps if step.op in ops)
        return [pool for pool in pools if pool]


def make_plan(base: Stack | None, stack: Stack) -> Plan:
    old, new = base.spec if base else None, stack.spec
    from pulumi_slicefleet.program.recording import record_config

    after = record_config(stack.config)
    before = record_config(base.config) if base else ()
    steps = steps_between(before, after, (old, new) if old else None)
    if base and old:
        steps = list(adopted.steps_that_happen(steps, old, new))
        steps = list(with_provider_steps(steps, base, stack, after))
    verdict = judge(old, new) if old else Verdict()
    lost, refusal, allow_loss = verdict.lost, verdict.refusal, verdict.allow_loss
    steps = list(_with_stack_keys(steps, lost, old, new))
    if (never := [step for step in steps if step.op == Effect.IMPOSSIBLE]) and (
        refusal is None or allow_loss
    ):
        # The guards watch the cluster. The table also knows that a bucket cannot move.
        message = f"{never[0].kind} {never[0].name} cannot take this edit ({never[0].why})."
        refusal, allow_loss = SlicefleetError(message, "Undo it, or use another name."), None
    old_slices = {pool.name: pool for pool in old.pools()} if old else {}
    new_slices = {pool.name: pool for pool in new.pools()}
    slices = old_slices | new_slices

    def order(step: PlannedStep) -> tuple[int, bool, str, str, int, str]:
        pool = slices.get(step.name) if step.type == POOL else None
        place = (pool.group, pool.index) if pool else ("", 0)
        return OPS.index(step.op), pool is None, step.type, *place, step.name

    old_quota, new_quota = fleet_quota(old) if old else Counter[str](), fleet_quota(new)
    return Plan(
        stack=stack.name,
        is_new=old is None,
        steps=sorted(steps, key=order),
        old_slices=old_slices,
        new_slices=new_slices,
        totals=(totals_of(old) if old else NOTHING, _totals_after(old, new)),
        quota={
            name: (old_quota[name], new_quota[name])
            for name in old_quota | new_quota
            if old_quota[name] != new_quota[name]
        },
        notes=[
            *edit_notes(old, new, lost),
            *verdict.notes,
            *gentler_ways(new, verdict, refusal),
            *new_warnings(base, stack),
        ],
        refusal=refusal,
        allow_loss=allow_loss,
        caution=large_removal(lost, len(old_slices)),
        has_more_than_slices=any(e.work_pools or e.makes_file_systems for e in (old, new) if e),
        shares=teams.share_changes(old, new),
    )


def _totals_after(old: FleetSpec | None, new: FleetSpec) -> Totals:
    """A file system that the edit gives up goes on being billed."""
    totals, had, has = totals_of(new), Applied.of(old or new).billed, Applied.of(new).billed
    left = sum(usd or 0 for name, usd in had.items() if name not in has) / HOURS_A_MONTH
    return replace(totals, overhead_usd_per_hour=round(totals.overhead_usd_per_hour + left, 2))


def _with_stack_keys(
    steps: list[PlannedStep], lost: Sequence[Loss], old: FleetSpec | None, new: FleetSpec
) -> Iterator[PlannedStep]:
    """The guards know which key is behind a loss; the recordings know only which input."""
    by_slice = {loss.pool.name: loss for loss in lost if loss.pool and not loss.is_at_once}
    whole = next((loss for loss in lost if loss.pool is None), None)
    added = {pool.name: _why_added(pool, old, new) for pool in new.pools()}
    counts = _changed_counts(old, new)
    for step in steps:
        if step.type == POOL and (loss := by_slice.get(step.name)):
            # The guards know only that `raw` has changed, and not what in it.
            why = f"{loss.key}: {step.why}" if loss.key.endswith(".raw") else loss.why
            why = counts.get(loss.key, why)
            op = Effect.RECREATE_NODES if loss.op is Effect.UNKNOWN else loss.op
            yield replace(step, op=str(op) if step.op == Effect.UPDATE else step.op, causes=(why,))
        elif whole and step.op != Effect.UPDATE:
            yield replace(step, causes=(whole.why,))
        elif step.type == POOL and step.op == "create" and step.name in added:
            yield replace(step, causes=(added[step.name],))
        else:
            yield step
    if whole and whole.op is Effect.IMPOSSIBLE and all(step.op != whole.op for step in steps):
        yield PlannedStep(whole.op, CLUSTER, new.name, (whole.why,))


def _changed_counts(old: FleetSpec | None, new: FleetSpec) -> dict[str, str]:
    """By key. The guards know only the new value."""
    return {
        key: before_and_after(key, was.count, now.count)
        for group, was in (old.slices if old else {}).items()
        if (now := new.slices.get(group)) and now.count != was.count
        for key in [f"slices.{group}.count"]
    }


def _why_added(pool: Pool, old: FleetSpec | None, new: FleetSpec) -> str:
    key, now = f"slices.{pool.group}", new.slices[pool.group]
    was = old.slices.get(pool.group) if old else None
    if was is None:
        return f"{key}: new"
    if pool.index in was.without or was.count >= now.count:
        return f"{key}.without: {list(was.without)} -> {list(now.without)}"
    return f"{key}.count: {was.count} -> {now.count}"
