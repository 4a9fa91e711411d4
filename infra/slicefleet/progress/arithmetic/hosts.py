"""Finds the hosts whose steps are steadily slower than the others'."""

import statistics
from collections import defaultdict, deque

from slicefleet.progress.line import MOST_HOSTS
from slicefleet.progress.report import SlowHost

_WINDOW = 20
_FEWEST_STEPS = 5
_SLOWER_BY = 1.1
_SHARE_OF_STEPS = 0.8


class HostTimes:
    def __init__(self) -> None:
        self._recent: dict[str, deque[tuple[int, float]]] = {}

    def add(self, host: str, step: int, seconds: float) -> None:
        if host in self._recent or len(self._recent) < MOST_HOSTS:
            times = self._recent.setdefault(host, deque(maxlen=_WINDOW))
            if not times or times[-1][0] != step:
                times.append((step, seconds))

    def slow_hosts(self) -> list[SlowHost]:
        """Slowest first. Hosts are compared step by step, since a run's speed changes."""
        by_step: dict[int, list[float]] = defaultdict(list)
        for times in self._recent.values():
            for step, seconds in times:
                by_step[step].append(seconds)
        usual = {n: statistics.median_low(each) for n, each in by_step.items() if len(each) > 1}
        slow = []
        for host, times in self._recent.items():
            pairs = [(seconds, usual[step]) for step, seconds in times if step in usual]
            slower = sum(own > _SLOWER_BY * others for own, others in pairs)
            if len(pairs) >= _FEWEST_STEPS and slower >= _SHARE_OF_STEPS * len(pairs):
                own, others = (statistics.median(each) for each in zip(*pairs, strict=True))
                slow.append(SlowHost(host, own, others))
        return sorted(slow, key=lambda each: (-each.step_seconds, each.host))
