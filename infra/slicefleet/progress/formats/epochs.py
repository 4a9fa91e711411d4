"""One rising step number, for trainers that count from the start of each epoch."""

import re

from slicefleet.progress.events import Setting

_IN_TITLE = re.compile(r"(?i)\bepoch ?(\d{1,9})(?:/(\d{1,9}))?")


class Epoch:
    """One that a trainer has announced, as Keras does."""

    def __init__(self, number: int, epochs: int) -> None:
        self._number, self._epochs = number, epochs
        self._length: int | None = None

    def place(self, step: int, total: int) -> tuple[int, int] | None:
        """The step and the total in the whole run. None for an evaluation after the epoch."""
        self._length = self._length or total
        if total != self._length:
            return None
        return (self._number - 1) * total + step, self._epochs * total


class TitledEpochs:
    """For a bar with a title such as `Epoch 2/10`, which may count one epoch or the whole run."""

    def __init__(self) -> None:
        self._first = 1
        self._last: tuple[int, int] | None = None
        self._counts_one_epoch = False

    def place(self, title: str, step: int, total: int) -> tuple[int, Setting]:
        """The step in the whole run, and what is known of the run's length."""
        if found := _IN_TITLE.search(title):
            epoch = int(found[1])
            if self._last is None:  # a guess, and one that cannot change the step
                self._counts_one_epoch = epoch <= 1
            elif epoch > self._last[0]:
                self._counts_one_epoch = step < self._last[1]
            self._first, self._last = min(self._first, epoch), (epoch, step)
        if not (found and self._counts_one_epoch):
            return step, Setting("steps", total)
        earlier = (epoch - self._first) * total
        if found[2]:
            return earlier + step, Setting("steps", int(found[2]) * total)
        return earlier + step, Setting("steps_by_end_of_epoch", earlier + total)


class MeasuredEpochs:
    """For a trainer that counts from 0, and gives an epoch's size in samples, as FRNN does."""

    def __init__(self) -> None:
        self._earlier_steps = 0
        self._first: tuple[int, float] | None = None
        self._last: tuple[int, float] | None = None

    def place(self, step: int, done: float, work: int) -> tuple[int, int | None]:
        """The step in the whole run, and how many steps will be done when this epoch ends."""
        if self._last and self._earlier_steps + step < self._last[0]:
            if done >= self._last[1]:  # the count of samples goes on, so this is no restart
                self._earlier_steps = self._last[0] + 1
            else:
                self._earlier_steps, self._first = 0, None
        number = self._earlier_steps + step
        self._last = (number, done)
        first_number, first_done = self._first = self._first or self._last
        if number <= first_number or not 1e-6 < done - first_done < 1e15:
            return number, None
        pace = (done - first_done) / (number - first_number)
        return number, number + 1 + max(round((work - done % work) / pace), 1)
