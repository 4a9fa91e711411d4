"""Every choice of a sequence, drawn by Hypothesis."""

from hypothesis import strategies as st


class Dice:
    def __init__(self, data, mix):
        self._data, self._mix = data, mix

    def pick(self, choices):
        """Bit by bit: Hypothesis salts integers with constants from the source that is imported,
        so that a seed would mean another sequence after every edit."""
        choices = list(choices)
        assert choices
        bits = range((len(choices) - 1).bit_length())
        while (index := sum(self._data.draw(st.booleans()) << bit for bit in bits)) >= len(choices):
            pass
        return choices[index]

    def other(self, choices, current):
        return self.pick(each for each in choices if each != current)

    def weighted(self, weights):
        return self.pick(name for name, weight in weights.items() for _ in range(weight))

    def takes(self, option):
        """The mix gives an option's chances in eight."""
        return option in self._mix and self.pick(range(8)) < self._mix[option]
