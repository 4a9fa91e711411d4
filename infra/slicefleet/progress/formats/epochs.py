"""One rising step number, for trainers that count from the start of each epoch."""


class Epochs:
    """For a trainer that announces each epoch, as Keras does."""

    def __init__(self) -> None:
        self._epoch = self._epochs = 1
        self._length: int | None = None
        self._is_announced = False

    def begin(self, epoch: int | None, epochs: int | None) -> None:
        self._epoch, self._epochs = epoch or 1, epochs or 1
        self._length, self._is_announced = None, True

    def place(self, step: int, total: int | None) -> tuple[int, int | None] | None:
        """The step and the total in the whole run. None for an evaluation after an epoch."""
        if not self._is_announced or total is None:
            return step, total
        self._length = self._length or total
        if total != self._length:
            return None
        return (self._epoch - 1) * total + step, self._epochs * total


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
