"""Polling, with deadlines that a busy machine still meets."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_for(
    what: str, probe: Callable[[], T | None], seconds: float = 240, longest_pause: float = 1
) -> T:
    """Return the first true value that `probe` gives."""
    deadline = time.monotonic() + seconds
    pause = 0.1
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:.0f} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.3, longest_pause)
    return value
