"""Kubernetes quantities."""

import math
import re

from pulumi_slicefleet.plain_data import value_at
from pulumi_slicefleet.sizing.machines import Resources

_UNITS: dict[str, float] = {
    "n": 1e-9,
    "u": 1e-6,
    "m": 1e-3,
    "": 1,
    **{letter: 1000**power for power, letter in enumerate("kMGTPE", start=1)},
    **{f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", start=1)},
}
_QUANTITY = re.compile(rf"([-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?)({'|'.join(_UNITS)})")
_USUAL_REQUEST = re.compile(r"[0-9]{1,15}(\.[0-9]+)?([mkMGT]|[KMGT]i)?")
"""Helm values are anyone's text, and only these forms may size a machine."""


def parse_quantity(text: str) -> float:
    """`8k` is 8000. Raises `ValueError` for what is no quantity."""
    if not (found := _QUANTITY.fullmatch(text)):
        raise ValueError(f"{text!r} is not a Kubernetes quantity")
    return float(found[1]) * _UNITS[found[2]]


def requested(requests: object, default: Resources) -> Resources:
    """`default`, with whatever `requests` says legibly in its place."""
    cpus, memory = (_request(value_at(requests, name)) for name in ("cpu", "memory"))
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


def _request(value: object) -> float | None:
    return parse_quantity(str(value)) if _USUAL_REQUEST.fullmatch(str(value)) else None
