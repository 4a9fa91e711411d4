"""A real job under the real engine. tests/unit/sandbox/test_jobs.py has all that needs none."""

import sys

import pytest

from tests.sandbox.rehearsal import processes_in, wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the wrapper reads /proc"),
]


def test_down_needs_consent_to_end_a_job_and_then_leaves_no_process(fleet):
    line = "(setsid sleep 3600 >/dev/null 2>&1 &); sleep 3600"
    fleet.run("job", "submit", "dev", "llama", "--sandbox", "--slices", 1, "--", line)
    wait_for("the job to have its slice", fleet.jobs)

    assert "llama" in fleet.down(expect=3).out
    assert processes_in(fleet.sandbox)

    fleet.down("--allow-loss", "np")
    assert (processes_in(fleet.sandbox), fleet.store.find()) == ([], [])
