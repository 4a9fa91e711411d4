"""The SLICEFLEET_* variables that the release read, or set for a job."""

import ast
import re
from pathlib import Path

import pulumi_slicefleet
from slicefleet import reporter
from tests.conftest import ROOT
from tests.unit.released.pin import assert_kept

VARIABLE = re.compile(r"SLICEFLEET_[A-Z_]+")
# One process of a rehearsal hands it to the next, and a user never sees it.
INTERNAL = {"SLICEFLEET_SANDBOX_RUN"}


def test_the_source_still_has_each_variable_as_a_string():
    folders = [Path(each.__file__).parent for each in (pulumi_slicefleet, reporter)]
    texts = [file.read_text() for folder in folders for file in folder.rglob("*.py")]
    strings = {
        str(node.value)
        for text in filter(VARIABLE.search, texts)
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Constant)
    }
    assert_kept("variables", set(filter(VARIABLE.fullmatch, strings)) - INTERNAL)


def test_the_reporter_reads_what_it_read():
    asked = set()

    class Environment(dict):
        def get(self, name, default=None):
            asked.add(name)
            return default

    reporter.Reporter(environ=Environment())
    assert_kept("variables-of-the-reporter", asked)


def test_a_job_is_given_what_it_was_given(slicefleet):
    flags = ("--dry-run", "--json", "--slices", 1, "--report", "--report-interval", "30s")
    stack = ROOT / "stacks/Pulumi.prod.yaml"
    code = ROOT / "examples/jax"
    jobset = slicefleet("job", "submit", stack, *flags, "--code", code, "run", "--", "true").json
    pod = jobset["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]
    names = [each["name"] for container in pod["containers"] for each in container.get("env", ())]
    assert_kept("variables-of-a-job", filter(VARIABLE.fullmatch, names))
