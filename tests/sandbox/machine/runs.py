"""The moves that run `up` or `down`."""

from dataclasses import replace

from slicefleet.backends.sandbox.conditions import FAULTS
from tests.sandbox.machine import edits
from tests.sandbox.machine.cloud import group_of
from tests.sandbox.machine.command import Command

_WRITES_BEFORE_A_STOP = (0, 1, 3, 8, 20, 100, 100, 100)
"""No run makes 100 before its first slow step, so that stands for "while a pool's step runs"."""


def up(world, dice):
    world.run(_some_up(world, dice))


def down(world, dice):
    world.run(_some_down(world, dice))


def stopped(verb, ways):
    def move(world, dice):
        command = _some_up(world, dice) if verb == "up" else _some_down(world, dice)
        writes, way = dice.pick(_WRITES_BEFORE_A_STOP), dice.pick(ways)

        def stop(steering):
            if steering.until_writes(writes):
                world.tell(f"  {way} after {world.cloud.count_writes()} writes to the cloud")
                steering.stop(way)

        world.run(command, stop, is_slow=True)

    return move


def job_starts_during_up(world, dice):
    def land(steering):
        if steering.until_stalled() and (names := world.cloud.open_slices()):
            # Those that the file no longer has are the ones still to go.
            leaving = [name for name in names if name not in world.stack.slices()]
            started = world.cloud.start_jobs(leaving or names)
            world.tell(f"  during a slow step, jobs start on {', '.join(started)}")

    world.run(_some_up(world, dice), land, is_slow=True)


def jobs_end_during_drain(world, dice):
    def leave(steering):
        if steering.until_closed():
            world.tell("  once a slice is closed, the jobs end")
            for name in world.cloud.jobs():
                world.cloud.end_job(name)

    world.run(replace(_some_up(world, dice), drain="20s", faults=()), leave)


def stop_during_drain(world, dice):
    way = dice.pick(("Ctrl-C", "SIGTERM", "kill -9", "kill -9"))

    def stop(steering):
        if steering.until_closed():
            world.tell(f"  once a slice is closed, {way}")
            steering.stop(way)

    world.run(replace(_some_up(world, dice), drain="20s", faults=()), stop)


def edit_during_retry(world, dice):
    """A stock-out lasts for the whole run, so Ctrl-C ends it at its second pause."""
    wanted, live = list(world.stack.slices()), world.cloud.slices()
    missing = [name for name in wanted if name not in live]
    # Mostly the last, so that a lower count is a cure and the retry gets as far as deleting.
    short = dice.pick([*(missing or wanted), *[(missing or wanted)[-1]] * 3])
    edit = dice.pick((edits.count, edits.count, edits.without, edits.capacity))(world.stack, dice)
    command = Command(
        consent=_some_consent(world, dice),
        recreate=None if missing else short,
        retry_for="5m",
        faults=(("stockout", short),),
    )

    def meddle(steering):
        if steering.until_pause(1):
            world.tell("  during its pause:")
            world.edit(edit)
            if steering.until_pause(2):
                world.tell("  Ctrl-C in the next pause")
                steering.stop("Ctrl-C")

    world.run(command, meddle)


def _some_up(world, dice):
    wanted, live = list(world.stack.slices()), world.cloud.slices()
    recreate = dice.pick(wanted) if wanted and dice.takes("recreate") else None
    # Most faults only strike a pool that is being built.
    built = [name for name in wanted if name not in live or name == recreate] or wanted
    struck = {
        dice.pick(wanted if kind == "busy" else built): kind
        for kind in FAULTS
        if wanted and dice.takes(kind)
    }
    return Command(
        consent=_some_consent(world, dice),
        batch=dice.pick((1, 2)) if dice.takes("batch") else None,
        drain="1s" if dice.takes("drain") else None,
        recreate=recreate,
        faults=tuple((kind, pool) for pool, kind in struck.items()),
    )


def _some_down(world, dice):
    return Command("down", _some_consent(world, dice))


def _some_consent(world, dice):
    if not dice.takes("consent"):
        return ()
    if world.asked_for and dice.pick((True, False)):
        return world.asked_for
    live = world.cloud.slices()
    is_moving = world.cloud.clusters().keys() != {world.stack.name}
    weights = {"cluster": 12 if is_moving else 1, "groups": 4 * bool(live), "pool": bool(live)}
    match dice.weighted(weights):
        case "groups":
            return tuple(sorted({group_of(pool) for pool in live.values()}))
        case "pool":
            return (dice.pick(live),)
    return ("cluster",)
