"""The container's real command line, run under bash."""

import json
import signal
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slicefleet import reporter
from slicefleet.jobs.build.command_line import literal
from tests.unit.jobs import kubelet

TRAINER = """
import signal, sys, time

def save(*_):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(0.5)
    print("checkpoint saved")
    sys.exit(42)

signal.signal(signal.SIGTERM, save)
print("training")
for _ in range(1000):
    time.sleep(0.1)
"""
PYTHON = f"{sys.executable} -S"


@pytest.fixture
def container(dry_run):
    return lambda *command, flags=(): kubelet.container_of(dry_run(*flags, command=command).json)


def terminated(container, folder, **options):
    (folder / "train.py").write_text(TRAINER)
    process = kubelet.start(container, folder, **options)
    assert "training\n" in iter(process.stdout.readline, "")
    process.send_signal(signal.SIGTERM)
    log = process.stdout.read().splitlines()
    process.stdout.close()
    return process.wait(), log


def test_the_log_shows_start_end_and_exit_code(container, tmp_path):
    code, (start, said, end, last) = kubelet.run(container("echo", "hello", "world"), tmp_path)
    assert (code, said, last) == (0, "hello world", "EXIT_CODE=0")
    assert start.startswith("slicefleet start: 20")
    assert end.startswith("slicefleet end: 20")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("exit 3", 3),
        ("false && true", 1),
        ("printf 'no newline'; exit 255", 255),
        ("no-such-program", 127),
        ("sh -c 'kill -KILL $$'", 137),
        ("echo 'unclosed", 2),
        ("true # a comment", 0),
    ],
)
def test_the_exit_code_is_the_commands(container, tmp_path, line, expected):
    code, log = kubelet.run(container(line), tmp_path)
    assert (code, log[-1]) == (expected, f"EXIT_CODE={expected}")


def test_several_arguments_survive_as_typed(container, tmp_path):
    typed = ["a b", "", "it's", '"q"', "$HOME", "$(X)", "$$", "$$(X)", "`id`", "a\nb", "*", "&&"]
    typed += ["\\", "é☃", "--json", "--", "~", "{a,b}", "!x", "#"]
    program = (sys.executable, "-Sc", "import json, sys; print(json.dumps(sys.argv[1:]))")
    _, log = kubelet.run(container(*program, *typed, flags=["--env", "X=expanded"]), tmp_path)
    assert json.loads(log[1]) == typed


def test_one_argument_is_a_line_for_the_containers_shell(container, tmp_path):
    line = "pwd() { echo shell; }\necho \"$(pwd)\" $X $# '$(pwd) $$' $((1 + 2))\n[[ $$ -gt 1 ]]"
    code, log = kubelet.run(container(line, flags=["--env", "X=x", "--env", "pwd=no"]), tmp_path)
    assert (code, log[1]) == (0, "shell x 0 $(pwd) $$ 3")


def test_environment_values_survive_as_typed(container, tmp_path):
    flags = ["--env", "A=1", "--env", "B=$(A) $$ a=b 'c'"]
    assert kubelet.run(container("printenv B", flags=flags), tmp_path)[1][1] == "$(A) $$ a=b 'c'"


def test_the_users_variables_are_not_the_wrappers(container, tmp_path):
    names = ["line", "code", "relay", "stopping", "pid", "name"]
    flags = [each for name in names for each in ("--env", f"{name}=mine")]
    code, log = kubelet.run(container("printenv", *names, flags=flags), tmp_path)
    assert (code, log[1:-2]) == (0, ["mine"] * len(names))


@given(st.text("$()AB ", max_size=12))
def test_kubernetes_expands_a_literal_back_to_itself(text):
    assert kubelet.expand(literal(text), {"A": "1", "": "2", "$": "3"}) == text


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ([sys.executable, "-S", "train.py"], 42),
        ([f"true && {PYTHON} train.py"], 42),
        ([f"{PYTHON} train.py; echo went on"], 42),
        ([f"set -o pipefail; {PYTHON} train.py 2>&1 | tee log | cat"], 42),
        ([f"set -o pipefail; echo data | {PYTHON} train.py"], 42),
        ([f"timeout 100 {PYTHON} train.py"], 42),
        ([f"{PYTHON} train.py & wait"], 143),
        (["sh", "-c", f"{PYTHON} train.py; echo went on"], 143),
    ],
)
def test_sigterm_reaches_the_trainer_and_its_checkpoint_is_waited_for(
    container, tmp_path, command, expected
):
    code, log = terminated(container(*command), tmp_path)
    assert "checkpoint saved" in log
    assert "went on" not in log
    assert (code, log[-1]) == (expected, f"EXIT_CODE={expected}")


def test_the_reporter_outlasts_a_checkpoint(container, tmp_path):
    reporting = container(f"{PYTHON} train.py", flags=["--report"])
    off = {"SLICEFLEET_REPORT": "", "SLICEFLEET_REPORTER": reporter.__file__}
    code, log = terminated(reporting, tmp_path, env=off)
    assert (code, log[0], log[-1]) == (42, "checkpoint saved", "EXIT_CODE=42")


def test_a_command_with_no_handler_ends_on_sigterm(container, tmp_path):
    program = "import time; print('training'); time.sleep(100)"
    code, log = terminated(container(sys.executable, "-Sc", program), tmp_path)
    assert (code, log[-1]) == (143, "EXIT_CODE=143")


def test_the_command_starts_with_no_signal_ignored(container, tmp_path):
    _, log = kubelet.run(container("grep SigIgn /proc/self/status"), tmp_path)
    ignored = int(log[1].split()[1], 16)
    assert not any(ignored >> (each - 1) & 1 for each in (signal.SIGTERM, signal.SIGINT))
