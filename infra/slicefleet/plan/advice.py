"""What `plan` says about what an edit loses or disturbs."""

from collections.abc import Iterator, Sequence

from pulumi_slicefleet.changes.losses import Loss, why_all_at_once
from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.errors import ConsentNeededError, SlicefleetError
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.spec.limits import MANY_SLICES
from slicefleet.plan import adopted, teams
from slicefleet.plan.upgrades import upgrade_notes
from slicefleet.plan.verdict import Verdict
from slicefleet.stacks import Stack


def large_removal(lost: Sequence[Loss], of: int) -> str | None:
    """Many slices, or several that are half of the fleet."""
    removed = sum(loss.removes_a_slice for loss in lost)
    if removed <= MANY_SLICES and (removed < 2 or 2 * removed < of):
        return None
    return f"This removes {removed:,} of {of:,} slices, and their capacity may not come back."


def gentler_ways(
    spec: FleetSpec, verdict: Verdict, refusal: SlicefleetError | None
) -> Iterator[str]:
    lost = verdict.lost
    slices = [loss for loss in lost if loss.pool and loss.pool.group]
    if not slices or not isinstance(refusal, ConsentNeededError | None):
        return
    yield "`up --drain 2h` waits for the jobs on these slices to end, and stops none."
    is_rebuilt = not all(loss.is_asked_for for loss in slices)
    is_at_once = verdict.edits_cluster or why_all_at_once(spec, lost)
    if len(slices) > 1 and is_rebuilt and not is_at_once:
        yield "`up --batch N` takes N slices at a time, and stops if one does not come back."


def edit_notes(old: FleetSpec | None, new: FleetSpec, lost: Sequence[Loss]) -> Iterator[str]:
    if any(loss.is_asked_for and loss.removes_a_slice for loss in lost):
        yield "Slices are removed only if they are idle: `up` refuses while a job is on one."
    if any(loss.op is Effect.UPDATE and not loss.is_at_once for loss in lost):
        yield "A CPU pool shrinks only if it is idle: `up` refuses while a pod of yours is on it."
    if any(loss.is_at_once for loss in lost):
        yield (
            "This empties every host's local checkpoints, so `up` refuses while a job is on a "
            "slice. Those in the bucket stay."
        )
    if any(loss.op is Effect.UNKNOWN and loss.key.endswith(".raw") for loss in lost):
        yield "An edit of `raw` may replace a pool. `up --preview` has the provider's answer."
    if old:
        yield from _side_effects(old, new)
        yield from teams.notes(old, new)
        yield from upgrade_notes(old, new)
        yield from adopted.notes(old, new)
    if old and old.cluster.deletion_protection and not new.cluster.deletion_protection:
        yield "This lifts deletion protection: afterwards, a destroy removes every slice."


def new_warnings(base: Stack | None, stack: Stack) -> Iterator[str]:
    known = {(each.code, each.key) for each in base.report.findings} if base else set()
    for finding in stack.report.findings:
        if finding.level == "warning" and (finding.code, finding.key) not in known:
            yield f"{finding.place}: {finding.message} {finding.fix}"


def _side_effects(old: FleetSpec, new: FleetSpec) -> Iterator[str]:
    """Of edits that are updates, and need no consent."""
    had = {pool.name: set(pool.settings.taints) for pool in old.pools()}
    if any(set(each.settings.taints) - had[each.name] for each in new.pools() if each.name in had):
        yield "A job that runs now does not tolerate a new taint, and could not restart under it."
    if old.network.nat_address_ids(old.site) != new.network.nat_address_ids(old.site):
        yield "Connections to the internet through an address that the NAT gives up are cut."
    if old.encryption != new.encryption:
        yield (
            "Stored data keeps the key that it has, so leave the old key enabled. A bucket uses a "
            "new key for new objects. A repository or a file system never takes another."
        )
