"""Everything that a log has said so far."""

import re
from collections.abc import Callable, Iterable

from slicefleet.progress.arithmetic.run import Run
from slicefleet.progress.events import Event, Setting, Start, Step
from slicefleet.progress.formats import composer, maxtext
from slicefleet.progress.formats.fields import SeenFields
from slicefleet.progress.reading.lines import Line

# The first and last lines of a job's wrapper, ours or xpk's.
_START = re.compile(r"(?<!\S)(?:slicefleet start|XPK Start): ")
_EXIT = re.compile(r"(?<!\S)EXIT_CODE=(\d{1,3})\s*$")


class Log:
    def __init__(self, on_step: Callable[[int], None] = lambda number: None) -> None:
        self.run = Run()
        self.settings: dict[str, int] = {}
        self.fields = SeenFields()
        self._composer = composer.Parser(self.fields)
        self._on_step = on_step

    def add(self, line: Line) -> None:
        if self._composer.extend(line):
            return
        self.catch_up()
        if events := [*maxtext.parse(line, self.fields)]:
            self._apply(events, line)
        elif _START.search(line.text):
            self._composer.forget()
            self.run.start(line)
        else:
            self._apply(self._composer.parse(line), line)
        if ended := _EXIT.search(line.text[-40:]):
            self.run.exit(int(ended[1]))

    def catch_up(self) -> None:
        """Take in the Composer block that is still open."""
        if self._composer.block:
            self._apply(self._composer.news(), self._composer.block.line)

    def _apply(self, events: Iterable[Event], line: Line) -> None:
        for event in events:
            match event:
                case Step():
                    self._on_step(event.number)
                    self.run.add(event, line)
                case Setting(name, value):
                    self.settings[name] = value
                case Start():
                    self.run.start(line)
