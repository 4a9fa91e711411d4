"""A pod's log: one file, with a time before each line as the kubelet writes it."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from slicefleet.backends.sandbox.jobs.records import SECONDS_BETWEEN_LOOKS


def writer(file: Path) -> Callable[[str], None]:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch()

    def write(line: str) -> None:
        stamp = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%f000Z")
        text = line.removesuffix("\n")
        with contextlib.suppress(FileNotFoundError), file.open("a", encoding="utf-8") as out:
            out.write(f"{stamp} {text}\n")

    return write


def read(
    file: Path, tail: int | None = None, goes_on: Callable[[], bool] = lambda: False
) -> Iterator[str]:
    """Whole lines without their newlines, and new ones for as long as the pod `goes_on`."""
    with contextlib.suppress(FileNotFoundError), file.open("rb") as source:

        def new_lines() -> Iterator[str]:
            while (line := source.readline()).endswith(b"\n"):
                yield line[:-1].decode(errors="replace")
            source.seek(-len(line), 1)

        yield from new_lines() if tail is None else deque(new_lines(), maxlen=tail)
        while goes_on():
            time.sleep(SECONDS_BETWEEN_LOOKS)
            yield from new_lines()
        yield from new_lines()
