"""The state machine, and one seeded sequence of it."""

import contextlib
import shutil
import signal
import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.sandbox.machine.converge import converge
from tests.sandbox.machine.dice import Dice
from tests.sandbox.machine.invariants import ViolationError
from tests.sandbox.machine.moves import EVERYTHING, MOVES
from tests.sandbox.machine.stack import first_stack
from tests.sandbox.machine.world import World


@dataclass
class Sequence:
    seed: int
    moves: Counter = field(default_factory=Counter)
    """Those that were made. The convergence at the end is not one."""
    commands: int = 0
    """Runs of `up` and `down`."""
    story: list[str] = field(default_factory=list)
    violated: str | None = None
    """The invariant that ended it."""
    folder: Path | None = None

    def __str__(self):
        end = f"kept in {self.folder}" if self.violated else "held"
        return "\n".join([f"seed {self.seed}:", *(f"    {line}" for line in self.story), end])


class FleetMachine(RuleBasedStateMachine):
    """A violation is recorded, not raised: Hypothesis would spend minutes on playing it again."""

    def __init__(self, projects, sequence, mix):
        super().__init__()
        self._projects, self._sequence, self._mix = projects, sequence, mix
        self.world = None

    @initialize(data=st.data(), is_drawn=st.booleans())
    def start(self, data, is_drawn):
        # Hypothesis begins with its simplest example, which is the same for every seed.
        hypothesis.assume(is_drawn)
        is_protected = Dice(data, self._mix).takes("protected")
        project = self._projects.copy(f"seed-{self._sequence.seed}", is_protected)
        self._sequence.folder = project.folder
        self.world = World(project, first_stack(is_protected))
        self.world.tell(f"start from {self.world.stack.keys}")

    @rule(data=st.data())
    def move(self, data):
        """One rule draws them all, since rules cannot be weighted."""
        if self._sequence.violated:
            return
        dice = Dice(data, self._mix)
        moves = {name: weight for name, weight in self._mix.items() if name in MOVES}
        name = dice.weighted({n: w for n, w in moves.items() if MOVES[n].is_possible(self.world)})
        self._sequence.moves[name] += 1
        with self._recording():
            MOVES[name].make(self.world, dice)

    def teardown(self):
        if self.world is None:
            return
        with contextlib.closing(self.world), self._recording():
            if not (self._sequence.violated or sys.exception()):
                self.world.tell("at the end, converge:")
                converge(self.world)
        self._sequence.story, self._sequence.commands = self.world.story, self.world.commands

    @contextlib.contextmanager
    def _recording(self):
        try:
            yield
        except ViolationError as error:
            self._sequence.violated = error.invariant
            self.world.tell(f"VIOLATED: {error}")


def play(projects, seed, length, mix=EVERYTHING):
    """`length` moves, or up to the first violation, whose folder is then kept."""
    if unknown := mix.keys() - EVERYTHING.keys():
        raise ValueError(f"no such move or option: {', '.join(sorted(unknown))}")
    # A script's background job ignores Ctrl-C, and so would every command that it starts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sequence = Sequence(seed)

    @hypothesis.seed(seed)
    def machine():
        return FleetMachine(projects, sequence, mix)

    settings = hypothesis.settings(
        max_examples=1,
        stateful_step_count=length + 1,  # the start is a step
        phases=[hypothesis.Phase.generate],
        derandomize=False,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(machine, settings=settings)
    if not sequence.violated:
        shutil.rmtree(sequence.folder)
    return sequence
