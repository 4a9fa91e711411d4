"""The single values in a resource's inputs, and how to change just one of them."""

import copy
import functools
import operator
from dataclasses import dataclass


@dataclass(frozen=True)
class Leaf:
    steps: tuple[str | int, ...]

    @property
    def name(self):
        """With no indexes, as in `allows[].protocol`."""
        parts = ("[]" if isinstance(step, int) else f".{step}" for step in self.steps)
        return "".join(parts).removeprefix(".")

    @property
    def path(self):
        """As the change table has it, to which a list is one value."""
        return self.name.partition("[]")[0]

    def is_under(self, paths):
        return any(f"{self.path}.".startswith(f"{path}.") for path in paths)

    def value_in(self, inputs):
        """None where they lack it."""
        try:
            return functools.reduce(operator.getitem, self.steps, inputs)
        except LookupError:
            return None

    def set_in(self, inputs, value):
        """A copy of `inputs`, with this leaf set."""
        *parents, last = self.steps
        changed = copy.deepcopy(inputs)
        functools.reduce(operator.getitem, parents, changed)[last] = value
        return changed

    def copied(self, source, inputs):
        """A copy of `inputs`, which lack this leaf, with the block of `source` that brings it."""
        blocks = (Leaf(self.steps[: end + 1]) for end in range(len(self.steps)))
        block = next(each for each in blocks if each.value_in(inputs) is None)
        return block.set_in(inputs, block.value_in(source))


def leaves(value, steps=()):
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*steps, step))
    else:
        yield Leaf(steps)
