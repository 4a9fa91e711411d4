"""The overrides in force at one index, kept up to date during a walk along the indexes."""

import bisect
from collections.abc import Mapping
from typing import Any


class Claims:
    """Values by name, each set by one or more overrides that agree on it."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self._keys: dict[str, list[str]] = {}

    def first_keys(self) -> dict[str, str]:
        return {name: keys[0] for name, keys in self._keys.items()}

    def rival(self, values: Mapping[str, Any]) -> str | None:
        """An override in force that disagrees with these values."""
        disputed = (name for name, value in values.items() if self.values.get(name, value) != value)
        return next((self._keys[name][0] for name in disputed), None)

    def add(self, key: str, values: Mapping[str, Any]) -> None:
        self.values.update(values)
        for name in values:
            bisect.insort(self._keys.setdefault(name, []), key)

    def remove(self, key: str, values: Mapping[str, Any]) -> None:
        for name in values:
            keys = self._keys[name]
            del keys[bisect.bisect_left(keys, key)]
            if not keys:
                del self._keys[name], self.values[name]
