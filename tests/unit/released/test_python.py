"""A program that imports the release still runs."""

import pulumi_slicefleet
from tests.unit.released import interface
from tests.unit.released.pin import assert_kept, released

PACKAGES = ["pulumi_slicefleet", "slicefleet"]
WHOLE = ["pulumi_slicefleet.errors", "pulumi_slicefleet.testing", "slicefleet.reporter"]
EXPORTING = [
    "pulumi_slicefleet",
    "pulumi_slicefleet.program",
    "slicefleet.jobs",
    "slicefleet.preflight",
]


def describe():
    # The package loads its `__all__` on first use, where griffe cannot see it.
    lazy = [f"pulumi_slicefleet.{name}" for name in pulumi_slicefleet.__all__]
    return interface.describe(PACKAGES, WHOLE, lazy)


def starred(module):
    names = {}
    exec(f"from {module} import *", names)
    return [f"{module}.{name}" for name in names if name != "__builtins__"]


def test_every_public_name_and_signature_is_kept():
    broken = interface.breaks(released("python", describe))
    assert not broken, "\n".join(broken)


def test_a_star_import_gives_what_it_gave():
    assert_kept("exports", [path for module in EXPORTING for path in starred(module)])
