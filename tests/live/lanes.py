"""Which tests run beside which. Each lane runs in order, on one pytest-xdist worker."""

from xdist.scheduler import LoadScopeScheduling

_WITH_OWN_FLEETS = (
    ("test_adopt.py", "test_edits.py", "test_project.py::test_from_no_project"),
    ("test_recovery.py", "test_lifecycle.py"),
    ("test_hooks.py", "test_released_stack.py"),
    ("test_bucket.py", "test_file_systems.py"),
    ("test_guards.py", "test_policy.py"),
    ("test_survival.py",),
    ("test_teams.py",),
)
"""Balanced by `--durations`. Every other test is in one more lane, with the shared fleets."""

AT_ONCE = 4
"""More clusters than this only slow each other down on two cores."""


class Scheduler(LoadScopeScheduling):
    def _split_scope(self, nodeid: str) -> str:
        test = nodeid.removeprefix("tests/live/")
        return next((lane[0] for lane in _WITH_OWN_FLEETS if test.startswith(lane)), "shared")
