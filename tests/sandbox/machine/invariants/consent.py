"""Which of a command's losses nobody agreed to. Written from the manual, not from the guards."""

from collections import Counter

from pulumi_slicefleet.resources import CLUSTER, POOL
from tests.sandbox.machine.cloud import group_of, name_of
from tests.sandbox.machine.stack import settings_of


def losses_without_consent(record):
    command = record.command
    pretended = {pool for kind, pool in command.faults if kind == "busy"}
    unnamed = []
    for loss in record.losses:
        is_named = not {"cluster", loss.name, loss.group}.isdisjoint(command.consent)
        if (loss.was_busy or loss.name in pretended) and (command.drain or not is_named):
            yield f"{loss.name} was {loss.how} under a job"
        elif not (is_named or loss.was_dead):
            unnamed.append(loss)
    yield from (_unasked_in_up if command.verb == "up" else _unasked_in_down)(record, unnamed)


def needless_losses(record):
    """Consent lets a run lose what it must, and no more."""
    wanted = record.stack.slices() if record.command.verb == "up" else {}
    for loss in record.losses:
        is_right = not loss.was_dead and wanted.get(loss.name) == settings_of(loss.pool.inputs)
        if is_right and loss.name != record.command.recreate:
            yield f"{loss.name} was {loss.how}"


def losses_beyond_the_batch(record):
    """A rolling change must fit in the capacity that is held, and leave the rest of it up."""
    command, wanted = record.command, record.stack.slices().keys()
    if not command.batch:
        return
    standing = list(record.standing())
    first, peak = len(standing[0]), max(map(len, standing))
    # A slice that a job or a fault holds up may rightly stand beside its successor.
    if peak > max(first, len(wanted)) and not (command.drain or command.faults):
        yield f"{peak} slices stood at once, on the way from {first} to {len(wanted)}"
    healthy = {name_of(each) for each in record.before if each.type == POOL and not each.error}
    down = max(len((wanted & healthy) - names) for names in standing)
    if down > command.batch:
        yield f"{down} slices were down at once"


def _unasked_in_down(record, unnamed):
    clusters = (each for each in record.before if each.type == CLUSTER)
    protected = {each.id for each in clusters if each.inputs["deletionProtection"]}
    for loss in unnamed:
        if loss.pool.cluster in protected:
            yield f"{loss.name} was {loss.how} in a protected cluster"


def _unasked_in_up(record, unnamed):
    """`unnamed` were idle, healthy and not in --allow-loss: the file must have asked for each."""
    stack = record.stack
    if "cluster" not in record.command.consent:
        yield from (f"the cluster {name} was deleted" for name in record.lost_clusters)

    by_count = Counter()
    for loss in unnamed:
        match _asked_by(loss, record):
            case None:
                yield f"{loss.name} was {loss.how}"
            case "count":
                by_count[loss.group] += 1
    for group, removed in by_count.items():
        if removed > (lower := _count_lower_by(group, record)):
            yield f"{removed} of {group} went, and its count is lower by {lower}"

    most = stack.get("cluster.maxRemovedSlices")
    healthy = (loss for loss in record.losses if loss.group and not loss.was_dead)
    removed = [loss for loss in healthy if loss.name not in stack.slices()]
    if most is not None and len(removed) > most and any(each in unnamed for each in removed):
        yield f"{len(removed)} slices went, not all named, and maxRemovedSlices is {most}"


def _asked_by(loss, record):
    """The key or the flag that is consent in itself to this loss, if there is one."""
    stack = record.stack
    if name_of(loss.pool.cluster) != stack.name:
        return None
    if loss.group is None:
        is_edited = loss.pool.inputs["nodeConfig"]["machineType"] != stack.system_machine
        return "systemPool" if is_edited else None
    if loss.name == record.command.recreate:
        return "--recreate"
    if loss.group not in stack.groups or loss.name in stack.slices():
        return None
    index = int(loss.name.rpartition("-")[2])
    return "without" if index in stack.get(f"slices.{loss.group}.without", ()) else "count"


def _count_lower_by(group, record):
    """Than what stands, or than what was last applied: a pool may have been deleted by hand."""
    stack, last = record.stack, record.last_applied
    pools = (each for each in record.before if each.type == POOL)
    standing = sum((name_of(each.cluster), group_of(each)) == (stack.name, group) for each in pools)
    applied = last.get(f"slices.{group}.count", 0) if last.name == stack.name else 0
    return max(0, max(standing, applied) - stack.groups[group]["count"])
