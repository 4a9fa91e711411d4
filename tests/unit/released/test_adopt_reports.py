"""The JSON fields of `adopt`, and those of `status` that only someone else's cluster brings out."""

from tests.unit.adopt.test_command import ADOPT, live  # noqa: F401 (a fixture)
from tests.unit.released.pin import assert_report_kept

# ruff: noqa: F811 (a test's arguments name that fixture)


def test_adopt_keeps_its_fields(live, slicefleet):
    assert_report_kept("adopt", slicefleet(*ADOPT, "--preview", "--json"))


def test_a_refused_adopt_keeps_its_fields(live, slicefleet):
    assert_report_kept("adopt-misused", slicefleet(*ADOPT, "--json"), 2)


def test_status_keeps_its_fields_for_other_pools_and_for_what_is_unknown(
    live, slicefleet, tmp_path
):
    stack = tmp_path / "Pulumi.prod.yaml"
    stack.write_text(slicefleet(*ADOPT, "--preview", "--json").json["stackText"])
    assert_report_kept("status-adopted", slicefleet("status", stack, "--json"))
