import math
import os
import pty
import subprocess
import sys

import pytest

from slicefleet.commands.progress.display import sparkline
from slicefleet.commands.progress.live import watch
from slicefleet.durations import duration
from slicefleet.progress.formats.step_count import steps_in_command
from slicefleet.progress.options import Options
from tests.unit.progress.logs import composer, maxtext, step_line

RUN = [step_line(n, loss=9 - n / 10) for n in range(40)]
COMMAND = [sys.executable, "-m", "slicefleet", "progress", "-", "--steps", "100"]


def test_the_report_shows_every_figure(progress):
    out = progress(RUN, "--steps", 400, "--accelerator", "v5e-16", "--slices", 2).out
    for figure in [
        "running: step 39",
        "5.100",
        "1.000 s",
        "32,000",
        "98.5",
        "50.0%",
        "6 min 0 s",
        "$3.84",
        "█▇",
    ]:
        assert figure in out


@pytest.mark.parametrize("log", [[], ["hello", "Train of thought: 5"], bytes(range(256)) * 9])
def test_a_log_with_no_steps_names_the_formats(log, progress):
    outcome = progress(log, "--json")
    assert (outcome.code, outcome.json["ok"]) == (1, False)
    assert "MaxText" in outcome.err
    assert "Composer" in outcome.err


@pytest.mark.parametrize("name", ["missing.log", "."])
def test_a_file_that_cannot_be_read_is_named(name, slicefleet, tmp_path):
    outcome = slicefleet("progress", tmp_path / name)
    assert outcome.code == 1
    assert "cannot be read" in outcome.err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--steps", "0"], "1 or more"),
        (["--steps", "inf"], "whole"),
        (["--steps", "1.5"], "whole"),
        (["--peak-tflops", "nan"], "positive"),
        (["--usd-per-hour", "1,5"], "commas"),
        (["--accelerator", "v5e-255"], "v5e-256"),
        (["--slices", "2"], "slice type"),
        (["--parameters", "3B", "--layers", "32"], "--heads"),
        (["--plot", "run.txt"], ".png"),
        (["--plot", "no/such/folder.png"], "no folder"),
    ],
)
def test_a_flag_that_cannot_work_is_misuse(flags, cause, progress):
    outcome = progress(RUN, *flags)
    assert outcome.code == 2
    assert cause in outcome.err


def test_counts_can_be_short(progress):
    assert progress(RUN, "--json", "--steps", "1.1k").json["totalSteps"] == 1100


def test_a_stack_file_gives_type_and_price(progress, tmp_path):
    stack = tmp_path / "Pulumi.lab.yaml"
    stack.write_text(
        "config:\n  gcp:project: my-project\n  gcp:zone: us-west4-a\n  slicefleet:name: lab\n"
        "  slicefleet:slices:\n    np: {type: v5e-16, count: 2}\n"
    )
    report = progress(RUN, "--json", "--stack", stack).json
    assert (report["mfu"], report["usdPerHour"]) == (0.5, 38.4)


def test_a_plot_shows_the_run_and_its_divergence(progress, tmp_path):
    outcome = progress([*RUN, step_line(40, loss=math.nan)], "--json", "--plot", tmp_path / "a.svg")
    assert outcome.json["state"] == "diverged"
    assert "diverged at step 40" in (tmp_path / "a.svg").read_text()


def test_a_fields_name_stays_text(progress):
    out = progress(
        composer("[batch=1/2]", {"[/bold]\x07": 1, "time/train": 0.0081}), "--explain"
    ).out
    assert "[/bold]\\x07" in out
    assert "hours" in out


def test_ctrl_c_reports_the_run_so_far(capsys):
    def interrupted():
        yield from maxtext(range(10))
        raise KeyboardInterrupt

    watch(interrupted(), Options(steps=100))
    assert "1 min 30 s" in capsys.readouterr().out


def test_a_terminal_is_updated_while_the_pipe_is_still_open():
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=theirs, env=env) as process:
        os.close(theirs)
        process.stdin.write("\n".join([*RUN, ""]).encode())
        process.stdin.flush()
        shown = b""
        while b"1 min 0 s" not in shown:
            assert len(shown) < 20_000, shown[-500:]  # it redraws, so this cannot wait for ever
            shown += os.read(ours, 4096)
        process.stdin.close()
        with pytest.raises((OSError, EOFError)):  # noqa: PT012
            while os.read(ours, 4096):
                pass
            raise EOFError
    os.close(ours)
    assert process.returncode == 0


def test_a_terminal_without_unicode_gets_plain_sparklines():
    env = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(COMMAND, input="\n".join(RUN).encode(), capture_output=True, env=env)
    assert b"##**" in done.stdout


def test_a_sparkline_marks_nan_and_outlasts_an_outlier():
    assert sparkline([3, 2, None, 1, math.nan]) == "█▅▁!"
    assert sparkline([90, 1, 1.001, 0.999, 1.5], up_to=1) == "█▄▄▄▆"


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0.2, "1 s"), (59.5, "1 min 0 s"), (3_660, "1 h 1 min"), (180_000, "2 d 2 h")],
)
def test_durations_read_in_two_units(seconds, text):
    assert duration(seconds) == text


@pytest.mark.parametrize(
    ("command", "steps"),
    [
        ("python3 -m MaxText.train base.yml steps=100 eval_steps=5", 100),
        (["bash", "-c", "cd x && train steps=10 'steps=2_000'; echo done"], 2000),
        (["train", "--steps", "7"], 7),
        ("train --max_steps=8 --warmup-steps 2", 8),
        ("composer train.py max_duration=4800ba", 4800),
        ("composer train.py max_duration=3ep", None),
        ("train steps=10 steps=$STEPS", None),
        ("train steps=-1 learning_rate_schedule_steps=50", None),
        ("train steps=1e5", None),
        ("echo hello world", None),
    ],
)
def test_the_number_of_steps_is_found_in_a_command(command, steps):
    assert steps_in_command(command) == steps
