"""The first and last lines of a job's wrapper, ours or xpk's."""

import re

from slicefleet.progress.line import Line

CUES: tuple[str, ...] = ("slicefleet start: ", "XPK Start: ", "EXIT_CODE=")

_START = re.compile(r"(?<!\S)(?:slicefleet start|XPK Start): ")
_EXIT = re.compile(r"(?<!\S)EXIT_CODE=(\d{1,3})\s*$")


def is_start(line: Line) -> bool:
    return "tart: " in line.text and _START.search(line.text) is not None  # the first is faster


def exit_code(line: Line) -> int | None:
    ended = _EXIT.search(line.text[-40:]) if "EXIT_CODE=" in line.text else None
    return int(ended[1]) if ended else None
