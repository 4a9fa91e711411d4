"""The few lines of a log that matter, each with the host and time that its prefix tells."""

import math
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from slicefleet.progress.reading.decoding import without_colour

# Every line that a parser wants holds one of these. Searching a large block for each in turn is
# several times faster than one regular expression, or than looking at every line.
MAXTEXT_CUES = (
    "completed step",
    "deactivation step",
    "Config param steps",
    "Num_devices",
    "estoring ",
    "Elastic attempt",
    "EXIT_CODE=",
    "slicefleet start: ",
    "XPK Start: ",
)
CUES = (
    *MAXTEXT_CUES,
    "[batch=",
    "[sample=",
    "[token=",
    "[second=",
    "[iteration=",
    "Train ",
    "max_duration",
    "composer_version",
    "num_gpus_per_node",
    "num_nodes",
    "remaining_estimate_unit",
)
_PREFIX_LENGTH = 300

_HOST = re.compile(r"\[pod/([^/\]]+)|\bip=([\w.:]+)|\[(rank\d+)\]")
_POD_SUFFIX = re.compile(r"(?<=\d)-[a-z0-9]{5}$")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_ABSL_TIME = re.compile(r"[IWEF](\d\d)(\d\d) (\d\d:\d\d:\d\d\.\d+)")
_NUMBER = re.compile(r"\s*([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan\b|inf(?:inity)?\b))", re.I)


class Line(NamedTuple):
    text: str
    host: str | None = None
    time: float | None = None
    exported: bool = False
    """From a Cloud Logging export, whose entries can be in any order."""


def has_cue(text: str) -> bool:
    return any(cue in text for cue in CUES)


def lines_in(block: str, cues: tuple[str, ...] = CUES) -> Iterator[Line]:
    """The lines of `block` that hold a cue, in order."""
    block = without_colour(block)
    spans = set()
    for cue in cues:
        at = block.find(cue)
        while at >= 0:
            end = block.find("\n", at)
            end = len(block) if end < 0 else end
            spans.add((block.rfind("\n", 0, at) + 1, end))
            at = block.find(cue, end)
    for start, end in sorted(spans):
        text = block[start:end]
        prefix = text[:_PREFIX_LENGTH]
        named = _HOST.search(prefix)
        yield Line(text, named and host_of(named[named.lastindex or 0]), time_in(prefix))


def lines_among(texts: Iterable[str]) -> Iterator[Line]:
    """The same, for a log that comes already cut into lines."""
    for text in texts:
        yield from lines_in(text.replace("\r", "\n"))


def host_of(pod: str) -> str:
    """A restart gives a job's pod a new random suffix; it is still the same host of the job."""
    return _POD_SUFFIX.sub("", pod)


def time_in(text: str) -> float | None:
    """Seconds on the log's own clock: good for differences only."""
    if found := _ISO_TIME.search(text):
        written = found[0]
    elif found := _ABSL_TIME.search(text):
        written = "2000-{}-{}T{}".format(*found.groups())  # absl gives no year; 2000 has a Feb 29
    else:
        return None
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def number_in(text: str) -> float | None:
    """The number that `text` starts with; `nan` and `inf` count."""
    found = _NUMBER.match(text)
    return float(found[1]) if found else None


def positive(value: float | None) -> float | None:
    """`value`, if it can be a time, a rate or a count."""
    return value if value is not None and math.isfinite(value) and 1e-9 < value < 1e24 else None
