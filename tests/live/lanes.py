"""Which tests run beside which. Each lane runs in order, on one pytest-xdist worker."""

from xdist.scheduler import LoadScopeScheduling

_WITH_OWN_FLEETS = (
    ("test_teams.py",),
    ("test_adopt.py", "test_edits.py", "test_project.py::test_from_no_project"),
    ("test_recovery.py", "test_lifecycle.py"),
    ("test_hooks.py", "test_released_stack.py"),
    ("test_guards.py", "test_policy.py"),
    ("test_bucket.py", "test_file_systems.py"),
    ("test_survival.py",),
)
"""They start in this order, after the lane of every other test, which has the shared fleets."""

AT_ONCE = 4
"""More clusters than this only slow each other down on two cores."""


def lane_of(nodeid: str) -> int:
    test = nodeid.removeprefix("tests/live/")
    return next((n for n, lane in enumerate(_WITH_OWN_FLEETS, 1) if test.startswith(lane)), 0)


class Scheduler(LoadScopeScheduling):
    def _split_scope(self, nodeid: str) -> str:
        return str(lane_of(nodeid))
