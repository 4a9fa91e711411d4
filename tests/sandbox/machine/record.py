"""What one command did, as seen from outside it."""

from dataclasses import dataclass
from functools import cached_property

from pulumi_slicefleet.resources import CLUSTER, POOL
from slicefleet.backends.sandbox.store import JOB, Resource
from tests.sandbox.machine.cloud import group_of, name_of
from tests.sandbox.machine.command import Answer, Command
from tests.sandbox.machine.stack import TRANSFORMS, Stack, settings_of


@dataclass(frozen=True)
class Loss:
    pool: Resource
    """As it was just before."""
    how: str
    was_busy: bool
    was_dead: bool

    @property
    def name(self):
        return name_of(self.pool)

    @property
    def group(self):
        return group_of(self.pool)


@dataclass(frozen=True)
class Record:
    command: Command
    stack: Stack
    """As the command began."""
    last_applied: Stack
    """As the last `up` that exited 0 had it."""
    is_repeat: bool
    """The command before brought this very stack up, and nothing has been disturbed since."""
    is_foreign: bool
    """The file's cluster existed, and the state had no record of it."""
    started_at: float
    before: list[Resource]

    writes: list[tuple[bool, Resource]]
    """To the cloud, in order: whether it was removed, and what."""
    stopped_by: str | None
    answer: Answer
    output: str

    after: list[Resource]
    closed: list[Resource]
    state: dict
    strays: set[tuple[str, str]]
    """The type and ID of what a restored or lost state never knew of."""

    @property
    def lost_clusters(self):
        return [
            name_of(each) for is_removal, each in self.writes if is_removal and each.type == CLUSTER
        ]

    @cached_property
    def losses(self):
        pools = {each.id: each for each in self.before if each.type == POOL}
        busy = {each.id for each in self.before if each.type == JOB}
        losses = []
        for is_removal, new in self.writes:
            if new.type == JOB and not is_removal:
                # A job that is removed while it holds its slice is killed by the loss that follows.
                (busy.add if new.inputs["pools"] else busy.discard)(new.id)
            elif new.type == POOL:
                old = pools.pop(new.id, None)
                if not _is_gone(is_removal, new):
                    pools[new.id] = new
                if old and old.operation != "STOPPING" and (how := _how(old, pools.get(new.id))):
                    losses.append(Loss(old, how, name_of(old) in busy, self._was_dead(old)))
                    busy.discard(name_of(old))
        return losses

    def standing(self):
        """The slices that existed: at the start, and after each write to one."""
        names = {name_of(each) for each in self.before if each.type == POOL and group_of(each)}
        yield names
        for is_removal, each in self.writes:
            if each.type == POOL and group_of(each):
                name = {name_of(each)}
                yield (names := names - name if _is_gone(is_removal, each) else names | name)

    def _was_dead(self, pool):
        """At any time in the run: GKE may repair a pool just after the product has looked."""
        return bool(pool.error) and (pool.repaired_at is None or pool.repaired_at > self.started_at)


def _is_gone(is_removal, pool):
    return is_removal or pool.operation == "STOPPING"


def _how(old, new):
    """None if the pool kept its nodes."""
    if new is None:
        return "deleted"
    if new.operation == "RECONCILING" and new.done_at not in (0, old.done_at):
        return "given new nodes"
    # The stand-in follows the product's table, so it would make a mere update of a missing row.
    was, now = settings_of(old.inputs), settings_of(new.inputs)
    return next((f"given another {key}" for key in TRANSFORMS if was[key] != now[key]), None)
