"""Tells a plain log from a Cloud Logging export (JSON, CSV or YAML), and reads either."""

import csv
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from pulumi_slicefleet.plain_data import value_at
from slicefleet.progress.formats.cues import Cues
from slicefleet.progress.line import Line
from slicefleet.progress.reading.decoding import LONGEST_LINE, drawings_as_lines, whole_lines
from slicefleet.progress.reading.lines import host_of, lines_in, time_in

_LONGEST_ENTRY = 4 * LONGEST_LINE
_SNIFFED = 1 << 16

_JSON = re.compile(r'"(?:insertId|logName|textPayload|jsonPayload)"\s*:')
_OBJECT = re.compile(r'\{\s*"')
_YAML = re.compile(r"^(?:insertId|logName|textPayload|jsonPayload):\s", re.M)
_CSV = re.compile(
    r'(?:^|([,;\t]))"?(?:text_?payload|jsonPayload\.message)"?([,;\t]|\r?$)', re.I | re.M
)
_CSV_COLUMNS = {
    "textpayload": "text",
    "jsonpayload.message": "text",
    "timestamp": "timestamp",
    "podname": "pod",
    "resource.labels.podname": "pod",
}

Reader = Callable[[Iterable[str], Cues], Iterator[Line]]


def read_lines(chunks: Iterator[str], cues: Cues | None = None) -> Iterator[Line]:
    """The lines that matter in a log of any form, in the order in which they were written down."""
    cues = cues or Cues()
    head, reader = "", None
    for chunk in chunks:
        head += chunk
        reader = _reader_for(cues.before_first_step(head[:_SNIFFED]))
        if reader or len(head) >= _SNIFFED or cues.has_step(head):
            break
    yield from (reader or _plain)(itertools.chain([head], chunks), cues)


def _reader_for(head: str) -> Reader | None:
    """An export names its fields before its first step; a plain log may quote them later."""
    if _JSON.search(head):
        return _json
    if _YAML.search(head):
        return _yaml
    if header := _CSV.search(head):
        return partial(_csv, delimiter=header[1] or header[2].strip("\r") or ",")
    return None


def _plain(chunks: Iterable[str], cues: Cues) -> Iterator[Line]:
    for block in whole_lines(chunks):
        yield from lines_in(block, cues)


def _json(chunks: Iterable[str], cues: Cues) -> Iterator[Line]:
    for found in _json_objects(chunks):
        page = found.get("entries")  # a response of the API
        for entry in page if isinstance(page, list) else [found]:
            yield from _entry(entry, cues)


def _json_objects(chunks: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Each outermost object, whether in an array or one to a line. Damaged ones are passed over."""
    decoder = json.JSONDecoder(strict=False)
    text = ""
    for chunk in itertools.chain(chunks, [None]):
        text += chunk or ""
        at = 0
        while (at := text.find("{", at)) >= 0:
            try:
                found, at = decoder.raw_decode(text, at)
            except (ValueError, RecursionError):
                if chunk is not None and len(text) - at < _LONGEST_ENTRY:
                    break  # the rest of it may be yet to come
                # An error costs time in proportion to its offset, so go on from a short text.
                text, at = text[at + 1 :], 0
                at = following.start() if (following := _OBJECT.search(text)) else len(text)
            else:
                yield found
        text = text[at:] if at >= 0 else ""


def _yaml(chunks: Iterable[str], cues: Cues) -> Iterator[Line]:
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    for document in _yaml_documents(chunks):
        # YAML is slow to parse, so look first. A folded line can break a cue in two.
        if cues.may_be_in(" ".join(document.replace("\\\n", "").replace("\\ ", " ").split())):
            try:
                yield from _entry(yaml.load(document, loader), cues)
            except yaml.YAMLError:
                continue


def _yaml_documents(chunks: Iterable[str]) -> Iterator[str]:
    document = ""
    for line in _each_line(chunks):
        if line.rstrip() == "---":
            yield document
            document = ""
        elif len(document) < _LONGEST_ENTRY:
            document += line
    yield document


def _csv(chunks: Iterable[str], cues: Cues, delimiter: str) -> Iterator[Line]:
    lines = itertools.dropwhile(lambda line: not _CSV.search(line), _each_line(chunks))
    rows = csv.reader(lines, delimiter=delimiter)
    columns: list[str | None] = []
    while True:
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error:  # a cell too large to be a step line
            continue
        if not columns:
            columns = [_CSV_COLUMNS.get(name.strip().lower().replace("_", "")) for name in row]
            continue
        cells = {column: cell for column, cell in zip(columns, row, strict=False) if cell}
        yield from _payload(cells.get("text"), cells.get("pod"), cells.get("timestamp"), cues)


def _each_line(chunks: Iterable[str]) -> Iterator[str]:
    for block in whole_lines(chunks):
        yield from block.splitlines(keepends=True)


def _entry(entry: object, cues: Cues) -> Iterator[Line]:
    text = (
        _field(entry, "textPayload")
        or _field(entry, "jsonPayload.message")
        or _field(entry, "jsonPayload.log")
    )
    pod = _field(entry, "resource.labels.pod_name")
    return _payload(text, pod, _field(entry, "timestamp"), cues)


def _field(entry: object, path: str) -> str | None:
    value = value_at(entry, path)
    return value if isinstance(value, str) else None


def _payload(
    text: str | None, pod: str | None, timestamp: str | None, cues: Cues
) -> Iterator[Line]:
    for line in lines_in(drawings_as_lines(text or ""), cues):
        time = time_in(timestamp or "")
        yield Line(line.text, host_of(pod) if pod else line.host, time or line.time, exported=True)
