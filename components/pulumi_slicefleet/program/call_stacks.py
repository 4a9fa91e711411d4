"""Keeping Python's call stacks out of the state, which the engine rewrites whole at every step."""

import contextlib
import sys
from collections.abc import Iterator

_FRAMES = 7
"""The SDK's own, and the line that declares the resource."""


@contextlib.contextmanager
def short_call_stacks() -> Iterator[None]:
    """The SDK sends each resource's whole call stack: 1.7 kB of paths on this machine."""
    usual = getattr(sys, "tracebacklimit", None)
    sys.tracebacklimit = _FRAMES
    try:
        yield
    finally:
        sys.tracebacklimit = usual  # None is "no limit"
