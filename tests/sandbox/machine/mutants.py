"""Faults that the product once had, each as the edit that takes its fix out again."""

import shutil
from dataclasses import dataclass

from tests.conftest import ROOT
from tests.sandbox.machine import invariants

_LIBRARY, _COMMAND = "components/pulumi_slicefleet", "infra/slicefleet"


@dataclass(frozen=True)
class Mutant:
    name: str
    violates: str
    mix: dict[str, int]
    """The moves and options that a search for it draws from."""
    substitutions: list[tuple[str, str, str]]
    """A file, the fix in it, and what goes in its place. Some faults are stopped twice."""

    def copy_source(self, folder):
        for top in ("components", "infra"):
            shutil.copytree(ROOT / top, folder / top, ignore=shutil.ignore_patterns("__pycache__"))
        for name, fix, fault in self.substitutions:
            text = (folder / name).read_text()
            assert text.count(fix) == 1, f"{self.name}: {name} does not have `{fix}` once"
            (folder / name).write_text(text.replace(fix, fault))
        return folder


_STEPS_UNJUDGED = (
    f"{_LIBRARY}/changes/permit.py",
    "found = [loss for step in steps for loss in self._losses_by(step, reader)]",
    "found = []",
)

MUTANTS = [
    Mutant(
        "transform",
        invariants.CONSENT,
        {"transform": 2, "job-starts": 1, "up": 2},
        [_STEPS_UNJUDGED],
    ),
    Mutant(
        "old-state",
        invariants.CONSENT,
        {"capacity": 1, "converge": 3, "restore-state": 1, "protected": 4},
        [
            _STEPS_UNJUDGED,
            (
                f"{_COMMAND}/engine/repair.py",
                "if is_restored or state.is_undated or _is_out_of_date(record, clusters):",
                "if False:",
            ),
        ],
    ),
    Mutant(
        "two-clusters",
        invariants.CONSENT,
        {"fleet-name": 2, "job-starts": 1, "up": 4, "consent": 4, "stockout": 6},
        [
            _STEPS_UNJUDGED,
            (
                f"{_LIBRARY}/changes/applied.py",
                "return [replace(self, earlier=()), *self.earlier]",
                "return [replace(self, earlier=())]",
            ),
        ],
    ),
    Mutant(
        "count-and-without",
        invariants.CONSENT,
        {"indexes": 1, "converge": 1},
        [
            (
                f"{_LIBRARY}/changes/losses.py",
                "[: max(0, size - group.count)]",
                "[: None if size > group.count else 0]",
            )
        ],
    ),
    Mutant(
        "edit-during-retry",
        invariants.CONSENT,
        {"edit-during-retry": 3, "count": 1, "converge": 3},
        [
            _STEPS_UNJUDGED,
            (
                f"{_COMMAND}/engine/kept_stack.py",
                "write_bytes(self.config)",
                # The file as it is by now, under the line with the sandbox's salt.
                "write_bytes(self.config.splitlines(True)[0] + self.stack.path.read_bytes())",
            ),
        ],
    ),
    Mutant(
        "stopped-down",
        invariants.AGREEMENT,
        {"ctrl-c-in-down": 1, "converge": 1},
        [
            (
                f"{_COMMAND}/deploy/take_down.py",
                "if left := self._engine.read_state().in_the_cloud:",
                "if left := []:",
            ),
            (f"{_COMMAND}/engine/process.py", " and not (run.is_interrupted or was_stuck)", ""),
        ],
    ),
    Mutant(
        "up-after-stopped-down",
        invariants.CONVERGENCE,
        {"ctrl-c-in-down": 1, "kill-in-down": 1, "converge": 4},
        [
            (
                f"{_COMMAND}/deploy/convergence.py",
                "if self._recovery.take_back(run, self._spec.site):",
                "if False:",
            )
        ],
    ),
    Mutant(
        "builds-before-deleting",
        invariants.BATCH,
        {"group-name": 1, "up": 1, "batch": 8, "consent": 8},
        [(f"{_COMMAND}/deploy/rolling.py", "[: len(leaving)] if self.size", "[:0] if self.size")],
    ),
    Mutant(
        "lost-state",
        invariants.OWNERSHIP,
        {"lose-state": 1, "count": 1, "up": 1},
        [(f"{_COMMAND}/deploy/bring_up.py", "guard_ownership(spec, reader, state.sites)", "pass")],
    ),
    Mutant(
        "input-without-a-row",
        invariants.CONSENT,
        {"transform": 1, "up": 1},
        [(f"{_LIBRARY}/resources/kind.py", "Effect.UNKNOWN if self.is_guarded else ", "")],
    ),
]
