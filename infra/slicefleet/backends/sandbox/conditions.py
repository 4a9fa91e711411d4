"""How the stand-in cloud behaves during one run, and how its processes are told."""

import json
import math
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pulumi_slicefleet.errors import UsageError
from pulumi_slicefleet.wording import closest, listed, quoted, suggestion

FAULTS = ("stockout", "deadline", "rejected", "busy")

_VARIABLE = "SLICEFLEET_SANDBOX_RUN"


@dataclass(frozen=True)
class Conditions:
    latency: float = 0.0
    """Seconds that a pool takes to build, recreate or delete."""
    faults: Sequence[tuple[str, str]] = field(default_factory=tuple)
    """Kinds, each with its pool."""

    def __post_init__(self) -> None:
        if not (math.isfinite(self.latency) and self.latency >= 0):
            raise UsageError(f"--latency cannot be {self.latency}.", "Give seconds, from 0.")
        for fault in self.faults:
            if isinstance(fault, str):
                fix = 'Write faults like [("stockout", "dev-np-3")].'
                raise UsageError(f"{quoted(fault)} is not a pair of a kind and a pool.", fix)
            kind, pool = fault
            if kind not in FAULTS:
                fix = suggestion(kind, FAULTS)
                raise UsageError(f"{quoted(kind)} is not a kind of fault.", fix)
            if not pool:
                fix = f"Write it like {kind}:dev-np-3."
                raise UsageError(f"--fault {kind} names no pool.", fix)

    @classmethod
    def parse(cls, latency: float | None, faults: Sequence[str] | None) -> Self:
        """Each fault is written KIND:POOL."""
        parts = (text.partition(":") for text in faults or ())
        return cls(latency or 0.0, tuple((kind, pool) for kind, _, pool in parts))

    def pools_with(self, kind: str) -> set[str]:
        return {pool for each, pool in self.faults if each == kind}

    def require_pools(self, known: Collection[str]) -> None:
        """A fault on a misspelt pool would rehearse nothing, and look like a success."""
        for _, pool in self.faults:
            if pool not in known:
                raise no_such_pool(pool, known)

    def environment(self, store: Path) -> dict[str, str]:
        return {_VARIABLE: json.dumps([str(store), self.latency, self.faults])}


def from_environment() -> tuple[Path, Conditions]:
    """The store and the conditions of the run that started this process."""
    store, latency, faults = json.loads(os.environ[_VARIABLE])
    return Path(store), Conditions(latency, [(kind, pool) for kind, pool in faults])


def no_such_pool(pool: str, known: Collection[str]) -> UsageError:
    near = closest(pool, known)
    others = f"There are {listed(sorted(known))}." if known else "There are none."
    return UsageError(
        f"There is no slice {quoted(pool)}.", f"Did you mean `{near}`?" if near else others
    )
