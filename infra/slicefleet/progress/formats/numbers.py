"""Numbers as trainers print them."""

import math
import re

_NUMBER = re.compile(r"\s*([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan\b|inf(?:inity)?\b))", re.I)


def number_in(text: str) -> float | None:
    """The number that `text` starts with; `nan` and `inf` count."""
    found = _NUMBER.match(text)
    return float(found[1]) if found else None


def positive(value: float | None) -> float | None:
    """`value`, if it can be a time, a rate or a count."""
    return value if value is not None and math.isfinite(value) and 1e-9 < value < 1e24 else None
