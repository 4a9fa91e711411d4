"""Numbers as trainers print them."""

import math
import re

_NUMBER = re.compile(r"\s*([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan\b|inf(?:inity)?\b))", re.I)
_COUNT = re.compile(r"(\d{1,15}(?:\.\d{0,9})?)([kM]?)")
_SCALES = {"": 1, "k": 1_000, "M": 1_000_000}
_FRACTIONS = {"ms": 1e-3, "us": 1e-6}


def number_in(text: str) -> float | None:
    """The number that `text` starts with; `nan` and `inf` count."""
    found = _NUMBER.match(text)
    return float(found[1]) if found else None


def positive(value: float | None) -> float | None:
    """`value`, if it can be a time, a rate or a count."""
    return value if value is not None and math.isfinite(value) and 1e-9 < value < 1e24 else None


def count_in(text: str | None) -> int | None:
    """A count such as `1200`, `1,200` or, rounded as tqdm does, `1.20k`."""
    if text and len(text) < 16 and text.isdecimal():  # the usual case, and far faster
        return int(text)
    found = _COUNT.fullmatch(text.strip().replace(",", "").replace("_", "")) if text else None
    return round(float(found[1]) * _SCALES[found[2]]) if found else None


def in_seconds(value: float, unit: str) -> float:
    """The time of a step, from a time such as 52 `ms` or a rate such as 2 `it/s`."""
    if unit.endswith("/s"):
        return 1 / value if value else math.inf
    return value * _FRACTIONS.get(unit, 1)
