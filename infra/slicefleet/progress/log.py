"""Everything that a log has said so far."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol

from pulumi_slicefleet import trainers
from slicefleet.progress.arithmetic.run import TrainingRun
from slicefleet.progress.events import End, Event, NewCount, Setting, Start, TrainingStep
from slicefleet.progress.formats import bars, composer, custom, maxtext, table, wrapper
from slicefleet.progress.formats.fields import SeenFields
from slicefleet.progress.line import Line

_WITH_OWN_READER = (
    trainers.MAXTEXT,
    trainers.TUNIX,
    trainers.COMPOSER,
    trainers.TRANSFORMERS,
    trainers.TQDM,
)
_DOUBT = {trainers.OTHER.name: 1, trainers.TQDM.name: 2}


class Reader(Protocol):
    cues: tuple[str, ...]
    """A line that holds none of these says nothing to this reader."""

    def read(self, line: Line) -> Iterable[Event]:
        """What the line says. Nothing, if it is not this trainer's."""

    def forget(self) -> None:
        """The job starts again."""


class Account:
    """The run as one trainer's lines tell it."""

    def __init__(self) -> None:
        self.run = TrainingRun()
        self.settings: dict[str, int] = {}
        self.fields = SeenFields()
        self.step_lines = 0

    @property
    def weight(self) -> tuple[bool, int, int]:
        latest = self.run.latest
        return latest is not None, -_DOUBT.get(latest.trainer, 0) if latest else 0, self.step_lines


class Log:
    """A log may hold lines of several formats, such as a download's bar before the first step.

    Each format has an account of its own, and the one that is surest to be training is reported.
    """

    def __init__(
        self,
        pattern: custom.StepPattern | None = None,
        on_step: Callable[[int], None] = lambda number: None,
    ) -> None:
        self._on_step = on_step
        self._readers: list[tuple[Reader, Account]] = []
        self._usual: tuple[Reader, Account] | None = None
        self._leading = self._of_composer = Account()
        self._composer = composer.Parser(self._of_composer.fields)
        if pattern:
            self._add_reader(partial(custom.Reader, pattern))
        else:
            self._add_known_readers()
        self._by_cue = [(cue, each) for each in self._readers for cue in each[0].cues]

    def _add_known_readers(self) -> None:
        self._add_reader(maxtext.Reader)
        self._readers.append((self._composer, self._of_composer))
        for each in trainers.TRAINERS:
            if each not in _WITH_OWN_READER:
                self._add_reader(partial(table.Reader, each))
        self._add_reader(bars.Reader)

    def add(self, line: Line) -> None:
        if self._composer.extend(line):
            return
        self.catch_up()
        if wrapper.is_start(line):
            for reader, account in self._readers:
                reader.forget()
                account.run.start(line)
            return
        for reader, account in self._readers_of(line.text):
            if events := [*reader.read(line)]:
                self._apply(events, line, account)
                break
        if (code := wrapper.exit_code(line)) is not None:
            for _, account in self._readers:
                account.run.exit(code)

    def account(self) -> Account:
        self.catch_up()
        if self._leading.run.latest is None:
            pasted = Account()
            if step := self._composer.without_header(pasted.fields):
                pasted.run.add(step, Line(""))
                return pasted
        return self._leading

    def _add_reader(self, make: Callable[[SeenFields], Reader]) -> None:
        account = Account()
        self._readers.append((make(account.fields), account))

    def _readers_of(self, text: str) -> Iterable[tuple[Reader, Account]]:
        """Those that may know the line. A trainer's own is asked first once it leads."""
        if self._usual:
            yield self._usual
        for each in dict.fromkeys([each for cue, each in self._by_cue if cue in text]):
            if each is not self._usual:
                yield each

    def catch_up(self) -> None:
        """Take in the Composer block that is still open."""
        if self._composer.block:
            self._apply(self._composer.news(), self._composer.block.line, self._of_composer)

    def _lead(self, account: Account, step: TrainingStep) -> None:
        self._leading = account
        self._on_step(step.number)
        if step.trainer not in _DOUBT and not (self._usual and self._usual[1] is account):
            self._usual = next(each for each in self._readers if each[1] is account)

    def _apply(self, events: Iterable[Event], line: Line, account: Account) -> None:
        for event in events:
            match event:
                case TrainingStep():
                    account.run.add(event, line)
                    account.step_lines += 1
                    if account is self._leading or account.weight > self._leading.weight:
                        self._lead(account, event)
                case Setting(name, value):
                    account.settings[name] = value
                case Start():
                    account.run.start(line)
                case End():
                    account.run.attempt.has_ended = True
                case NewCount():
                    account.run, account.settings = TrainingRun(), {}
