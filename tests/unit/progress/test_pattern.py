import json

import pytest

from slicefleet.progress.options import Options
from slicefleet.progress.watch import measure
from tests.unit.progress.logs import maxtext, timestamp
from tests.unit.progress.test_saved_forms import saved

PATTERN = r"^it (?P<step>[\d,]+) of (?P<total>[\d,]+): err (?P<loss>\S+) in (?P<seconds>\S+)s$"
LOG = [f"it {n:,} of 2,000: err 0.5 in 1.5s" for n in range(991, 1001)]


@pytest.mark.parametrize(
    "form", ["PowerShell", "colour", "kubectl", "text, newest first", "JSON array", "CSV", "YAML"]
)
def test_a_pattern_reads_any_trainer_in_any_form(form, progress):
    report = progress(saved(form, [*LOG, *maxtext([5])]), "--json", "--pattern", PATTERN).json
    figures = [report[key] for key in ("trainer", "step", "totalSteps", "loss", "etaSeconds")]
    assert figures == ["pattern", 1000, 2000, 0.5, 1500]


@pytest.mark.parametrize(("first", "eta"), [(0, 180), (1, 182)])
def test_with_only_a_step_it_is_timed_by_the_timestamps(first, eta):
    lines = [f"{timestamp(2 * n)} it {n}" for n in range(first, 10)]
    assert measure(lines, Options(steps=100, pattern=r"it (?P<step>\d+)")).eta_seconds == eta


def test_a_jobs_restart_and_exit_are_still_seen(progress):
    lines = [*LOG, "slicefleet start: now", *LOG, "EXIT_CODE=3"]
    report = progress(lines, "--json", "--pattern", PATTERN).json
    assert (report["restarts"], report["exitCode"]) == (1, 3)


@pytest.mark.parametrize(
    ("pattern", "code", "cause"),
    [
        (r"(?P<step>\d+", 2, "missing )"),
        (r"(?<step>\d+)", 2, "(?P<step>"),
        (r"(?P<step>\d{99999999999999999999})", 2, "not a regular expression"),
        (r"it (\d+)", 2, "no group named step"),
        ("", 2, "no group named step"),
        (r"(?P<step>\d+) (?P<los>\S+)", 2, "los"),
        (r"(?P<step>[a-z]+)", 1, "No line fits --pattern"),
        (r"(?P<step>never)?", 1, "No line fits --pattern"),
    ],
)
def test_a_pattern_that_cannot_work_says_why(pattern, code, cause, progress):
    outcome = progress(LOG, "--json", "--pattern", pattern)
    assert outcome.code == code
    assert cause in json.dumps(outcome.json)
