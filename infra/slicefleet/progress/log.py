"""Everything that a log has said so far."""

from collections.abc import Callable, Iterable

from slicefleet.progress.arithmetic.run import TrainingRun
from slicefleet.progress.events import Event, Setting, Start, TrainingStep
from slicefleet.progress.formats import composer, maxtext, wrapper
from slicefleet.progress.formats.fields import SeenFields
from slicefleet.progress.line import Line


class Log:
    def __init__(self, on_step: Callable[[int], None] = lambda number: None) -> None:
        self.run = TrainingRun()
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
        elif wrapper.is_start(line):
            self._composer.forget()
            self.run.start(line)
        else:
            self._apply(self._composer.parse(line), line)
        if (code := wrapper.exit_code(line)) is not None:
            self.run.exit(code)

    def catch_up(self) -> None:
        """Take in the Composer block that is still open."""
        if self._composer.block:
            self._apply(self._composer.news(), self._composer.block.line)

    def _apply(self, events: Iterable[Event], line: Line) -> None:
        for event in events:
            match event:
                case TrainingStep():
                    self._on_step(event.number)
                    self.run.add(event, line)
                case Setting(name, value):
                    self.settings[name] = value
                case Start():
                    self.run.start(line)
