"""From a type name such as `v5litepod-256` to a slice's machines and topology."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from pulumi_slicefleet.spec.base import InvalidValueError
from pulumi_slicefleet.spec.names import ACCELERATOR_LABEL, TOPOLOGY_LABEL
from pulumi_slicefleet.spec.tpu import GENERATIONS, Generation
from pulumi_slicefleet.wording import closest, quoted

Sides = tuple[int, ...]

_CUBE_SIDE = 4
_CUBE_CHIPS = _CUBE_SIDE**3
_LONGEST_SIDE = 256
_FLAT = ((1, 1), (2, 2), (2, 4), (4, 4), (4, 8), (8, 8), (8, 16), (16, 16))
_BELOW_A_CUBE = ((1, 1, 1), (2, 2, 1), (2, 2, 2), (2, 2, 4), (2, 4, 4))
WHOLE_HOST = "8t"
"""The size of a 2D slice of eight chips on one machine; plain `8` is two machines, as in xpk."""

_BY_PREFIX = {
    prefix: each for each in GENERATIONS.values() for prefix in (each.type_prefix, each.name)
}


@dataclass(frozen=True)
class Shape:
    """One slice."""

    generation: Generation
    sides: Sides
    chips_per_vm: int

    @property
    def chips(self) -> int:
        return math.prod(self.sides)

    @property
    def vms(self) -> int:
        return self.chips // self.chips_per_vm

    @property
    def is_multi_host(self) -> bool:
        return self.vms > 1

    @property
    def topology(self) -> str:
        return _spelt(self.sides)

    @property
    def machine_type(self) -> str:
        return f"{self.generation.machine_family}-{self.chips_per_vm}t"

    @property
    def device_type(self) -> str:
        """xpk's size name. Several topologies can share one."""
        size = WHOLE_HOST if self.chips_per_vm == 8 else _size(self.generation, self.sides)
        return f"{self.generation.type_prefix}-{size}"

    @property
    def name(self) -> str:
        """The usual name that means exactly this shape."""
        if parse_shape(self.device_type) == self:
            return self.device_type
        return f"{self.generation.type_prefix}-{self.topology}"

    @property
    def node_labels(self) -> dict[str, str]:
        """What GKE puts on this shape's nodes, and so what flavors and jobs select."""
        return {ACCELERATOR_LABEL: self.generation.accelerator, TOPOLOGY_LABEL: self.topology}

    @property
    def flavor(self) -> str:
        """The Kueue flavor. It holds no count, so that it outlives every resize."""
        return f"{self.generation.accelerator}-{self.topology}"

    @property
    def workload_policy(self) -> str | None:
        """The placement policy's name where one is needed: xpk's, as its jobs select on it."""
        if self.generation.needs_workload_policy and self.is_multi_host:
            return f"{self.device_type}-{self.topology}-placement-policy"
        return None


@cache
def parse_shape(name: str) -> Shape:
    """Read `v5litepod-256`, `v5e-256` or `v5p-4x4x8`, in any letter case."""
    prefix, _, size = name.strip().lower().partition("-")
    generation = _BY_PREFIX.get(prefix)
    if generation is None:
        raise _unknown(name, _nearest_by_spelling(name))
    if size == WHOLE_HOST and not generation.is_3d:
        return Shape(generation, (2, 4), chips_per_vm=8)
    if not re.fullmatch(r"[0-9]{1,6}(x[0-9]{1,4}){0,2}", size):
        raise _unknown(name, _nearest_by_spelling(name))

    numbers = tuple(int(number) for number in size.split("x"))
    if len(numbers) == 1:
        sides = _named_sizes(generation).get(numbers[0])
        if sides is None:
            raise _unknown(name, _nearest_by_size(prefix, generation, numbers[0]))
    else:
        sides = numbers
        if not _is_topology(generation, sides):
            raise _bad_topology(prefix, generation, sides)
    return Shape(generation, sides, chips_per_vm=min(4, math.prod(sides)))


def size_names() -> list[str]:
    """Every type that has a name by its size, as xpk spells it."""
    return [
        f"{each.type_prefix}-{size}" for each in GENERATIONS.values() for size in _named_sizes(each)
    ]


def _spelt(sides: Sides) -> str:
    return "x".join(map(str, sides))


def _size(generation: Generation, sides: Sides) -> int:
    return math.prod(sides) * (2 if generation.is_3d else 1)


def _small_topologies(generation: Generation) -> tuple[Sides, ...]:
    topologies = _BELOW_A_CUBE if generation.is_3d else _FLAT
    return topologies if generation.has_one_chip_machine else topologies[1:]


def _is_topology(generation: Generation, sides: Sides) -> bool:
    return sides in _small_topologies(generation) or (
        generation.is_3d
        and len(sides) == 3
        and all(0 < side <= _LONGEST_SIDE and side % _CUBE_SIDE == 0 for side in sides)
        and math.prod(sides) <= generation.max_chips
        and (generation.any_side_order or list(sides) == sorted(sides))
    )


def _arrangements(cubes: int) -> Iterator[Sides]:
    """Every way to stack `cubes` with sides in rising order, the longest way first."""
    for a in range(1, round(cubes ** (1 / 3)) + 1):
        for b in range(a, math.isqrt(cubes // a) + 1):
            c, left_over = divmod(cubes, a * b)
            if not left_over and c * _CUBE_SIDE <= _LONGEST_SIDE:
                yield a * _CUBE_SIDE, b * _CUBE_SIDE, c * _CUBE_SIDE


@cache
def _named_sizes(generation: Generation) -> dict[int, Sides]:
    topologies = list(_small_topologies(generation))
    if generation.is_3d:
        for cubes in range(1, generation.max_chips // _CUBE_CHIPS + 1):
            options = list(_arrangements(cubes))
            if cubes in generation.compact_cubes:
                options.sort(key=lambda sides: (sum(sides), sides[-1]))
            topologies += options[:1]
    return {_size(generation, sides): sides for sides in topologies}


def _unknown(name: str, fix: str) -> InvalidValueError:
    return InvalidValueError(f"{quoted(name)} is not a TPU type.", fix, code="unknown-type")


def _nearest_by_spelling(name: str) -> str:
    prefix, _, size = name.strip().lower().rpartition("-")
    names = [f"{each}-{known}" for each, g in _BY_PREFIX.items() for known in _named_sizes(g)]
    same_size = [each for each in names if each.endswith(f"-{size}")]
    if "x" in size and (near := closest(prefix, _BY_PREFIX)):
        return f"Did you mean `{near}-{size[:20]}`?"
    if match := closest(name, same_size) or closest(name, names):
        return f"Did you mean `{match}`?"
    return f"Write a generation ({', '.join(GENERATIONS)}) and a size, like v5e-256 or v5p-4x4x8."


def _nearest_by_size(prefix: str, generation: Generation, size: int) -> str:
    nearest = min(_named_sizes(generation), key=lambda known: abs(known - size))
    return f"Did you mean `{prefix}-{nearest}`?"


def _bad_topology(prefix: str, generation: Generation, sides: Sides) -> InvalidValueError:
    small = ", ".join(map(_spelt, _small_topologies(generation)))
    if _is_topology(generation, rising := tuple(sorted(sides))):
        fix = f"Did you mean `{prefix}-{_spelt(rising)}`?"
    elif generation.is_3d:
        fix = (
            f"Use {small}, or three multiples of {_CUBE_SIDE} in rising order "
            f"with at most {generation.max_chips:,} chips in all."
        )
    else:
        fix = f"Use one of: {small}."
    return InvalidValueError(
        f"{generation.name} has no {_spelt(sides)} topology.", fix, code="unknown-topology"
    )
