"""YAML into plain values and their lines, within limits.

It reads libyaml's events rather than calling a loader: Pulumi's parser is a port of libyaml, and a
stream can stop at a limit before any alias has been expanded.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from pulumi_slicefleet.findings import Key
from pulumi_slicefleet.stackfile.scalars import is_surprising, resolve, spell
from pulumi_slicefleet.wording import quoted

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
MAX_VALUES = 100_000
DEPTH_RULE = f"A stack file may nest {MAX_DEPTH} levels deep, with its aliases expanded."

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class UnreadableError(Exception):
    def __init__(self, code: str, message: str, fix: str, line: int = 1) -> None:
        super().__init__(message)
        self.code, self.message, self.fix, self.line = code, message, fix, line


@dataclass
class Document:
    value: Any = None
    lines: dict[Key, int] = field(default_factory=dict)
    duplicates: list[tuple[Key, int, int]] = field(default_factory=list)
    """A key, the line that repeats it, and the line that had it first."""
    surprises: list[tuple[Key, str, str]] = field(default_factory=list)
    """A key, what is written there, and what Pulumi reads."""


def read_document(data: bytes) -> Document:
    if len(data) > MAX_BYTES:
        raise _too_large(1)
    try:
        return _Builder(yaml.parse(data, Loader=_Loader)).build()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):  # libyaml looks ahead, to a limit of its own.
            raise _too_deep(line) from None
        begun = (
            f" ({error.context}, from line {mark.line + 1})" if (mark := error.context_mark) else ""
        )
        raise UnreadableError(
            "invalid-yaml",
            f"This is not YAML: {error.problem}{begun}.",
            _syntax_fix(data, line),
            line,
        ) from None
    except yaml.YAMLError as error:
        raise UnreadableError(
            "invalid-encoding",
            "The file holds bytes that are not text in UTF-8, which Pulumi refuses too.",
            "Save it as UTF-8.",
            data.count(b"\n", 0, getattr(error, "position", 0)) + 1,
        ) from None


def _syntax_fix(data: bytes, line: int) -> str:
    if b"\n<<<<<<< " in b"\n" + data:
        return "Finish the merge: the file still has conflict markers."
    near = b"\n".join(data.splitlines()[max(0, line - 2) : line])
    if b"\t" in near:
        return "Indent with spaces, not tabs."
    if "\N{NO-BREAK SPACE}".encode() in near:
        return "Here or on the line before is a no-break space: type an ordinary one."
    if b"```" in near:
        return "Remove Markdown's ``` lines."
    return "Check the indentation, brackets and quotes here and on the line before."


def _too_deep(line: int) -> UnreadableError:
    return UnreadableError("too-deep", DEPTH_RULE, "Flatten it.", line)


def _too_large(line: int) -> UnreadableError:
    return UnreadableError(
        "file-too-large",
        f"A stack file may hold 1 MB and {MAX_VALUES:,} values, with its aliases expanded.",
        "Keep large data in files of its own.",
        line,
    )


@dataclass(frozen=True)
class _Anchored:
    value: Any
    characters: int
    values: int
    height: int


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._document = Document()
        self._anchors: dict[str, _Anchored] = {}
        self._characters = self._values = 0

    def build(self) -> Document:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value, _ = self._node(event, (), 0)
                if self._document.value is None:
                    self._document.value = value
                elif value is not None:
                    raise UnreadableError(
                        "invalid-yaml",
                        "A second YAML document starts here, and Pulumi would ignore it.",
                        "Remove the `---` above it, and merge the two.",
                        _line(event),
                    )
        return self._document

    def _node(self, event: Any, key: Key, depth: int) -> tuple[Any, int]:
        """The value that starts at `event`, and how many levels it has."""
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        characters, values = self._characters, self._values
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._spend(event, len(event.value), 1, depth)
            value, height = self._scalar(event, key), 0
        else:
            self._spend(event, 1, 1, depth + 1)
            read = self._mapping if isinstance(event, yaml.MappingStartEvent) else self._sequence
            value, height = read(key, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(
                value, self._characters - characters, self._values - values, height
            )
        return value, height

    def _scalar(self, event: Any, key: Key) -> Any:
        if event.style or (event.tag and not event.tag.endswith((":int", ":float", ":bool"))):
            return event.value
        value = resolve(event.value)
        if is_surprising(event.value, value):
            self._document.surprises.append((key, event.value, str(value)))
        return value

    def _alias(self, event: Any, depth: int) -> tuple[Any, int]:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise UnreadableError(
                "invalid-yaml",
                f"The alias {quoted(event.anchor)} names no finished anchor above it.",
                "Define the anchor first, and do not use it inside itself.",
                _line(event),
            )
        self._spend(event, anchored.characters, anchored.values, depth + anchored.height)
        return anchored.value, anchored.height

    def _sequence(self, key: Key, depth: int) -> tuple[list[Any], int]:
        items: list[Any] = []
        height = 0
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            item_key = (*key, str(len(items)))
            self._document.lines[item_key] = _line(event)
            item, item_height = self._node(event, item_key, depth)
            items.append(item)
            height = max(height, item_height)
        return items, height + 1

    def _mapping(self, key: Key, depth: int) -> tuple[dict[str, Any], int]:
        entries: dict[str, Any] = {}
        lines: dict[str, int] = {}
        height = 0
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            name = self._name(event, key, depth)
            if name in lines:
                self._document.duplicates.append(((*key, name), _line(event), lines[name]))
            lines[name] = self._document.lines[*key, name] = _line(event)
            entries[name], entry_height = self._node(next(self._events), (*key, name), depth)
            height = max(height, entry_height)
        merged = entries.pop("<<", [])
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise UnreadableError(
                    "invalid-yaml", "`<<` merges only mappings.", "Name a mapping.", lines["<<"]
                )
            entries = source | entries
        return entries, height + 1

    def _name(self, event: Any, key: Key, depth: int) -> str:
        name, _ = self._node(event, key, depth)
        if isinstance(name, dict | list):
            raise UnreadableError(
                "invalid-yaml",
                "A list or mapping stands where a key should.",
                "If this is a template's {{ placeholder }}, fill it in.",
                _line(event),
            )
        return spell(name)

    def _spend(self, event: Any, characters: int, values: int, depth: int) -> None:
        self._characters += characters
        self._values += values
        if self._characters > MAX_BYTES or self._values > MAX_VALUES:
            raise _too_large(_line(event))
        if depth > MAX_DEPTH:
            raise _too_deep(_line(event))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
