"""Kubernetes quantities."""

import math
import re

from pulumi_slicefleet.plain_data import value_at
from pulumi_slicefleet.sizing.machines import Resources

_UNITS = {"": 1, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12} | {
    f"{letter}i": 1024**power for power, letter in enumerate("KMGT", start=1)
}


def requested(requests: object, default: Resources) -> Resources:
    """`default`, with whatever `requests` says legibly in its place."""
    cpus, memory = (_number(value_at(requests, name)) for name in ("cpu", "memory"))
    return Resources(
        default.millicpu if cpus is None else round(cpus * 1000),
        default.memory_mib if memory is None else math.ceil(memory / 1024**2),
    )


def quantity(count: int) -> str:
    """Spelt as Kubernetes gives it back, or every refresh would find a change: 8000 is "8k"."""
    for suffix, unit in (("M", 10**6), ("k", 10**3)):
        if count and count % unit == 0:
            return f"{count // unit}{suffix}"
    return str(count)


def _number(quantity: object) -> float | None:
    found = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?)([a-zA-Z]*)", str(quantity))
    return float(found[1]) * _UNITS[found[2]] if found and found[2] in _UNITS else None
