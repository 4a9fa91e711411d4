"""Finds the few lines that matter by plain words, before any line is parsed.

Searching a large block for each word in turn is several times faster than one regular expression,
or than looking at every line.
"""

import re
from collections import Counter
from collections.abc import Iterable

from pulumi_slicefleet import trainers
from slicefleet.progress.formats import bars, composer, maxtext, wrapper
from slicefleet.progress.formats.custom import StepPattern

_NEEDED_BY = {each.name: each.cues for each in trainers.TRAINERS} | {
    trainers.MAXTEXT.name: maxtext.CUES,
    trainers.TUNIX.name: maxtext.CUES,
    trainers.COMPOSER.name: composer.CUES,
    trainers.TRANSFORMERS.name: bars.CUES,
}
_ALL = (*dict.fromkeys(cue for cues in _NEEDED_BY.values() for cue in cues), *wrapper.CUES)
_SURE_STEPS = [
    (each.name, line.cue, re.compile(line.pattern))
    for each in trainers.TRAINERS
    for line in each.lines
    if line.kind in ("step", "unnumbered")
]
_ANY_STEPS = [
    (line.cue, re.compile(line.pattern)) for line in trainers.lines_of(*trainers.SHOWS_WORK)
]
_STEPS_TO_BE_SURE = 20
_LOSSES_TO_BE_SURE = 1_000
_OF_A_LOOP = (*trainers.OTHER.cues, *bars.CUES)
_LOOP_LOSSES = (
    re.compile(f"{trainers.TQDM.lines[0].pattern}.*{trainers.TQDM.loss}"),
    re.compile(trainers.OTHER.lines[0].pattern),
)
_STEP_LINE_LENGTH = 1_000
_LARGE_BLOCK = 20_000


def _is_loss_of_a_loop(text: str) -> bool:
    return "oss" in text and any(each.search(text, 0, _STEP_LINE_LENGTH) for each in _LOOP_LOSSES)


def _possible_in(block: str, cues: Iterable[str]) -> Iterable[str]:
    """Without the cues that have a character which the block lacks. That search is far faster."""
    if len(block) < _LARGE_BLOCK:
        return cues
    lacking = {each for each in set("".join(cues)) if each not in block}
    return filter(lacking.isdisjoint, cues)


class Cues:
    """What to look for in one log."""

    def __init__(self, pattern: StepPattern | None = None) -> None:
        self._pattern = pattern
        self._words = wrapper.CUES if pattern else _ALL
        self._steps_seen: Counter[str] = Counter()
        self._losses_seen = 0

    def lines_in(self, block: str) -> list[str]:
        """The lines of `block` that may matter, in order."""
        if self._pattern:
            search, words = self._pattern.search, [each for each in self._words if each in block]
            lines = block.split("\n")
            if not words:
                return list(filter(search, lines))
            return [line for line in lines if search(line) or any(w in line for w in words)]
        spans = set()
        # One wide character, as in a progress bar, would slow every search of the block.
        narrow = block if block.isascii() else block.encode("ascii", "replace").decode()
        for cue in _possible_in(narrow, self._words):
            at = narrow.find(cue)
            while at >= 0:
                end = block.find("\n", at)
                end = len(block) if end < 0 else end
                spans.add((block.rfind("\n", 0, at) + 1, end))
                at = narrow.find(cue, end)
        lines = [block[start:end] for start, end in sorted(spans)]
        if self._words is _ALL:
            self._narrow(lines)
        return lines

    def may_be_in(self, text: str) -> bool:
        """For text in which lines are still quoted or folded, so that no pattern can be tried."""
        return self._pattern is not None or any(cue in text for cue in self._words)

    def has_step(self, text: str) -> bool:
        return self.before_first_step(text) != text

    def before_first_step(self, text: str) -> str:
        lines = text.split("\n")
        for index, line in enumerate(lines):
            if self._pattern:
                found = self._pattern.search(line)
            else:
                tried = (pattern for cue, pattern in _ANY_STEPS if cue in line)
                found = next(
                    filter(None, (p.search(line, 0, _STEP_LINE_LENGTH) for p in tried)), None
                )
            if found:
                # In a JSON entry on one line, the name of the field comes before its text.
                return "\n".join([*lines[:index], line[: found.start()]])
        return text

    def _narrow(self, lines: Iterable[str]) -> None:
        """The search is most of the work. Once the trainer is known, only its words are sought."""
        for text in lines:
            for name, cue, pattern in _SURE_STEPS:
                if cue in text and pattern.search(text, 0, _STEP_LINE_LENGTH):
                    self._steps_seen[name] += 1
                    if self._steps_seen[name] == _STEPS_TO_BE_SURE:
                        self._words = (*_NEEDED_BY[name], *wrapper.CUES)
                        return
            # A bare bar may be a download's, however long it runs. One with a loss is not.
            if not self._steps_seen and _is_loss_of_a_loop(text):
                self._losses_seen += 1
                if self._losses_seen == _LOSSES_TO_BE_SURE:
                    self._words = (*_OF_A_LOOP, *wrapper.CUES)
                    return
