"""The checker of JSON fields allows additions, and nothing else."""

import pytest

from tests.unit.released.pin import fields, lost

REPORT = {"ok": True, "error": None, "failed": [], "pools": [{"vms": 4}]}


@pytest.mark.parametrize(
    ("later", "gone"),
    [
        (REPORT | {"more": 1, "pools": [{"vms": 4.5, "team": "a"}]}, []),
        (REPORT | {"error": {"message": ""}, "failed": ["a"]}, []),
        (REPORT | {"pools": [{"nodes": 4}]}, ["pools[].vms: number"]),
        (REPORT | {"ok": "yes"}, ["ok: boolean"]),
        ({"ok": True, "errors": None, "pools": [{"vms": 4}]}, ["error", "failed"]),
    ],
)
def test_what_counts_as_lost(later, gone):
    assert lost(list(fields(REPORT)), set(fields(later))) == gone
