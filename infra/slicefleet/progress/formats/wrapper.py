"""The first and last lines of a job's wrapper, ours or xpk's."""

import re

from slicefleet.progress.line import Line

_START = re.compile(r"(?<!\S)(?:slicefleet start|XPK Start): ")
_EXIT = re.compile(r"(?<!\S)EXIT_CODE=(\d{1,3})\s*$")


def is_start(line: Line) -> bool:
    return _START.search(line.text) is not None


def exit_code(line: Line) -> int | None:
    ended = _EXIT.search(line.text[-40:])
    return int(ended[1]) if ended else None
