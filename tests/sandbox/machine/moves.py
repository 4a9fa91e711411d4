"""Every move, when it is possible, and how likely it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tests.sandbox.machine import edits, runs
from tests.sandbox.machine.converge import converge
from tests.sandbox.machine.stack import TRANSFORMS
from tests.sandbox.machine.steering import KILLS, POLITE_STOPS


@dataclass(frozen=True)
class Move:
    weight: int
    make: Callable
    is_possible: Callable = lambda _: True


def _edit(weight, edit):
    return Move(weight, lambda world, dice: world.edit(edit(world.stack, dice)))


def _revert(world, dice):
    earlier = dice.other(world.earlier, world.stack)
    world.write(earlier, f"revert to {earlier.keys}, transform: {earlier.transform}")


def _transform(world, dice):
    current = world.stack.transform
    key = dice.other((None, None, "serviceAccount", *TRANSFORMS), current)
    why = f"a transform sets nodeConfig.{key}" if key else "remove the transform"
    world.write(replace(world.stack, transform=key), why)


def _start_job(world, dice):
    names = world.cloud.open_slices()
    chosen = dice.pick([names, *([name] for name in names)])
    world.tell(f"jobs start on {', '.join(world.cloud.start_jobs(chosen))}")


def _end_job(world, dice):
    name = dice.pick(world.cloud.jobs())
    world.tell(f"the job on {name} ends")
    world.cloud.end_job(name)


def _delete_pool(world, dice):
    name = dice.pick(world.cloud.slices())
    world.tell(f"delete {name} by hand")
    world.cloud.delete_pool(name)
    world.settled = None


def _save_state(world, _):
    world.states.save()
    world.tell(f"export {world.states.saved[-1].name}")


def _lose_state(world, _):
    world.tell("lose the state")
    world.states.lose()
    world.settled = None


def _converge(world, _):
    world.tell("converge:")
    converge(world)


def _is_unprotected(world):
    return not any(each.inputs["deletionProtection"] for each in world.cloud.clusters().values())


def _has_work(world):
    """Else an `up` ends before anything can happen to it."""
    return world.stack != world.settled


def _may_wait(world):
    return _has_work(world) and world.cloud.jobs()


MOVES = {
    "count": _edit(9, edits.count),
    "without": _edit(6, edits.without),
    "indexes": _edit(4, edits.indexes),
    "capacity": _edit(4, edits.capacity),
    "type": _edit(2, edits.slice_type),
    "disk": _edit(3, edits.disk),
    "labels": _edit(3, edits.labels),
    "overrides": _edit(3, edits.overrides),
    "group-name": _edit(2, edits.group_name),
    "second-group": _edit(3, edits.second_group),
    "fleet-name": _edit(2, edits.fleet_name),
    "protection": _edit(3, edits.protection),
    "system-pool": _edit(2, edits.system_pool),
    "image-cache": _edit(3, edits.image_cache),
    "max-removed": _edit(3, edits.max_removed),
    "revert": Move(6, _revert, lambda world: any(each != world.stack for each in world.earlier)),
    "transform": Move(4, _transform),
    "job-starts": Move(10, _start_job, lambda world: world.cloud.open_slices()),
    "job-ends": Move(5, _end_job, lambda world: world.cloud.jobs()),
    "delete-pool": Move(3, _delete_pool, lambda world: world.cloud.slices()),
    "save-state": Move(3, _save_state, lambda world: world.states.is_at_rest),
    "restore-state": Move(
        6,
        lambda world, dice: world.restore(dice.pick(world.states.saved)),
        lambda world: world.states.is_at_rest,
    ),
    "lose-state": Move(1, _lose_state, lambda world: world.states.is_at_rest),
    "up": Move(20, runs.up, _has_work),
    "up-again": Move(4, runs.up, lambda world: not _has_work(world)),
    "converge": Move(8, _converge, _has_work),
    "ctrl-c-in-up": Move(3, runs.stopped("up", POLITE_STOPS), _has_work),
    "kill-in-up": Move(4, runs.stopped("up", KILLS), _has_work),
    "job-starts-during-up": Move(4, runs.job_starts_during_up, _has_work),
    "jobs-end-during-drain": Move(3, runs.jobs_end_during_drain, _may_wait),
    "stop-during-drain": Move(2, runs.stop_during_drain, _may_wait),
    "edit-during-retry": Move(1, runs.edit_during_retry, lambda world: world.stack.slices()),
    "down": Move(2, runs.down),
    "ctrl-c-in-down": Move(2, runs.stopped("down", POLITE_STOPS), _is_unprotected),
    "kill-in-down": Move(2, runs.stopped("down", KILLS), _is_unprotected),
}

OPTIONS = {
    "protected": 4,
    "consent": 5,
    "batch": 2,
    "drain": 2,
    "recreate": 1,
    "stockout": 1,
    "deadline": 1,
    "rejected": 1,
    "busy": 1,
}
"""The chances in eight that a sequence starts protected, or a command has a flag or a fault."""

EVERYTHING = {name: move.weight for name, move in MOVES.items()} | OPTIONS
"""A mix: the moves and options that a search may use, each with its weight."""
