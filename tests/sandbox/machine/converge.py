"""With no more faults, do as `up` says until it exits 0."""

from tests.sandbox.machine.command import FOREIGN, Command
from tests.sandbox.machine.invariants import CONVERGENCE, ViolationError
from tests.sandbox.machine.states import clusters_in

ROUNDS = 6

_LIFT = "deletionProtection: false"


def converge(world, *, may_lift=True):
    consent, last = set(), None
    for _ in range(ROUNDS):
        answer = world.run(Command(consent=tuple(sorted(consent))))
        if answer.code == 0:
            return
        if answer == last and FOREIGN not in answer.message:
            break
        last = answer
        consent.update(answer.asks_for)
        if _LIFT in answer.fix and may_lift:
            _lift_protection(world)
    raise ViolationError(CONVERGENCE, [f"it still ends with {answer}"])


def _lift_protection(world):
    """On the cluster that is to go, which the file has to name for one run."""
    wanted, live = world.stack.name, world.cloud.clusters()
    others = sorted(clusters_in(world.states.now()) - {wanted})
    protected = [
        name for name in others if name in live and live[name].inputs["deletionProtection"]
    ]
    world.edit({"name": [*protected, *others, wanted][0], "cluster.deletionProtection": False})
    converge(world, may_lift=False)
    world.edit({"name": wanted})
