"""A few seeded sequences of the state machine. `python -m benchmarks.moves` plays many more."""

import pytest

from pulumi_slicefleet.effects import Effect
from pulumi_slicefleet.resources import POOL, rule_at
from tests.sandbox.machine.moves import EVERYTHING
from tests.sandbox.machine.mutants import MUTANTS
from tests.sandbox.machine.projects import Projects
from tests.sandbox.machine.search import play
from tests.sandbox.machine.stack import TRANSFORMS


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    return Projects(tmp_path_factory.mktemp("machine"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_invariants_hold(projects, seed):
    sequence = play(projects, seed, length=8)

    assert not sequence.violated, str(sequence)
    assert sequence.moves.total() == 8


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.name)
def test_each_fix_can_still_be_taken_out(mutant, tmp_path):
    """Else `python -m benchmarks.mutants` would rot between the times that it is run."""
    source = mutant.copy_source(tmp_path)

    for name, _, _ in mutant.substitutions:
        compile((source / name).read_text(), name, "exec")
    assert mutant.mix.keys() <= EVERYTHING.keys()


def test_the_transforms_set_inputs_with_a_row_and_without():
    """Else no move would try the rule that an unknown input counts as a loss."""
    effects = {rule_at(POOL, f"nodeConfig.{name}").effect for name in TRANSFORMS}

    assert effects == {Effect.REPLACE, Effect.UNKNOWN}
