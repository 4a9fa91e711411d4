"""The few lines of a log that matter, each with the host and time that its prefix tells."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from slicefleet.progress.formats.cues import Cues
from slicefleet.progress.line import Line
from slicefleet.progress.reading.decoding import drawings_as_lines, without_colour

_PREFIX_LENGTH = 300

# Each alternative starts with a plain character, which lets the search skip to it.
_HOST = re.compile(r"\[pod/([^/\]]+)|i(?<!\wi)p=([\w.:]+)|\[(rank\d+)\]")
_POD_SUFFIX = re.compile(r"(?<=\d)-[a-z0-9]{5}$")
_ISO_TIME = re.compile(r"\d\d\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_ABSL_TIME = re.compile(r"[IWEF](\d\d)(\d\d) (\d\d:\d\d:\d\d\.\d+)")


def lines_in(block: str, cues: Cues) -> Iterator[Line]:
    """The lines of `block` that hold a cue, in order."""
    for text in cues.lines_in(without_colour(block)):
        prefix = text[:_PREFIX_LENGTH]
        named = _HOST.search(prefix)
        yield Line(text, named and host_of(named[named.lastindex or 0]), time_in(prefix))


def lines_among(texts: Iterable[str], cues: Cues) -> Iterator[Line]:
    """The same, for a log that comes already cut into lines."""
    for text in texts:
        yield from lines_in(drawings_as_lines(text), cues)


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
