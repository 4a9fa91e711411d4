"""Each page's commands, as typed into bash. What would go to Google goes to the sandbox."""

import re
import shutil
import subprocess
import sys

import pytest

from pulumi_slicefleet.plain_data import grouped
from tests.conftest import ROOT
from tests.manual import blocks, commands_for
from tests.sandbox.rehearsal import Rehearsal, processes_in, wait_for

pytestmark = pytest.mark.slow

BY_PAGE = grouped(commands_for(__file__), lambda command: command.page)
TUTORIAL = BY_PAGE.pop("tutorial.md")
IN_THE_SANDBOX = """
slicefleet() {
  case $1 in
    up | down) set -- "$@" --sandbox --yes ;;
    status) set -- "$@" --sandbox ;;
  esac
  "$PYTHON" -m slicefleet "$@"
}
pulumi() { slicefleet sandbox exec -- pulumi "$@"; }
"""


def bash(project, line):
    return subprocess.run(
        ["bash", "-c", f"{IN_THE_SANDBOX}{line}"],
        cwd=project.folder,
        env=project.env | {"PYTHON": sys.executable, "PULUMI_SKIP_CONFIRMATIONS": "true"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


@pytest.fixture(scope="module")
def _prod(tmp_path_factory):
    project = Rehearsal.new(tmp_path_factory.mktemp("prod") / "project")
    shutil.copy(ROOT / "stacks/Pulumi.prod.yaml", project.stack_file.parent)
    commit = "git -c user.name=test -c user.email=test@example.com commit --no-gpg-sign -m Start"
    history = f"git init && git add . && {commit} && git update-ref refs/remotes/origin/main HEAD"
    done = bash(project, f"{history} && slicefleet up prod")
    assert done.returncode == 0, done.stdout
    return project


@pytest.fixture
def with_prod(_prod, tmp_path):
    """A repository in which prod is up, and dev is not."""
    return _prod.copy(tmp_path / "project")


@pytest.fixture
def no_project(tmp_path):
    project = Rehearsal(tmp_path)
    yield project
    project.stop()


STARTS_FROM = {"README.md": "fleet", "deploying.md": "no_project", "sandbox.md": "empty"}


@pytest.mark.parametrize("page", BY_PAGE)
def test_a_pages_commands_run_in_turn_and_print_what_it_shows(page, request):
    project = request.getfixturevalue(STARTS_FROM.get(page, "with_prod"))
    for command in BY_PAGE[page]:
        run_as_shown(project, command)


def test_the_tutorial_ends_with_a_job_that_survives_a_failure(no_project):
    (trainer,) = blocks("python", pages=[ROOT / "docs/tutorial.md"])
    assert trainer.text == (ROOT / "examples/stdlib/train.py").read_text()
    # So that no machine is too slow to break the job before its end, and none waits for the rest.
    go_on = no_project.folder / "go-on"
    pause = f"sleep(0.001 if Path({str(go_on)!r}).exists() else 1)"
    paced = trainer.text.replace("sleep(0.2)", pause)
    assert paced != trainer.text

    for command in TUTORIAL:
        run_as_shown(no_project, command)
        if command.line == "mkdir code":
            (no_project.folder / "code/train.py").write_text(paced)
        elif " job submit " in command.line:
            wait_for("a checkpoint", lambda: [*no_project.sandbox.glob("buckets/**/latest.json")])
        elif " sandbox break " in command.line and "--repair" not in command.line:
            go_on.touch()
        elif " job wait " in command.line:
            log = bash(no_project, "slicefleet job logs dev first-run --sandbox").stdout
            assert re.search(r"^Resuming at step [1-9]", log, re.MULTILINE), log

    assert processes_in(no_project.sandbox) == []


def run_as_shown(project, command):
    done = bash(project, command.line)
    printed = done.stdout.replace(str(project.folder), "/home/you/fleet")
    outcome = (done.returncode, command.not_in(printed))
    assert outcome == (command.exit_code, []), f"{command.line}\n{printed}"
