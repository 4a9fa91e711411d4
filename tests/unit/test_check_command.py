"""What `slicefleet check` prints for a person."""

import re

import pytest

from tests.unit.builders import stack_text

WARNED = {"imageCache": {"trainer": {"image": "trainer:v1"}}}


@pytest.fixture
def check(slicefleet, tmp_path):
    def run(*flags, **keys):
        (file := tmp_path / "a.yaml").write_text(stack_text(**keys))
        return slicefleet("check", file, *flags)

    return run


def levels(text):
    return list(dict.fromkeys(re.findall(r"(?m)^\S+: (error|warning|note)\b", text)))


def test_errors_come_before_warnings_and_notes_wait_until_they_are_mended(check):
    result = check(network={"podRange": "10.224.0.0/22"}, **WARNED)
    assert (result.code, levels(result.out)) == (1, ["error", "warning"])
    assert "Summary" not in result.out
    assert result.out.splitlines()[-1].startswith("Refused: ")


def test_a_short_summary_follows_the_warnings(check):
    findings, summary = check(**WARNED).out.split("Summary\n")
    assert levels(findings) == ["warning"]
    cost, quota, capacity, others, _, verdict = summary.splitlines()
    assert "the slices cost" in cost
    assert "Quota needed" in quota
    assert "This network can hold" in capacity
    assert "`--notes` shows 2 more notes: " in others
    assert verdict.startswith("OK: 4 slices")


def test_every_note_can_be_read_in_full(check):
    text = check("--notes", **WARNED).out
    assert levels(text) == ["warning", "note"]
    for finding in check("--json", **WARNED).json["findings"]:
        assert finding["message"] in text
        assert finding["fix"] in text
