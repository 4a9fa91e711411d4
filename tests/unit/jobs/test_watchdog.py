"""The wrapper's reading of a job's output: hangs, exit codes, and its report. Under real bash."""

import shlex
import signal
import sys

import pytest

from pulumi_slicefleet.recovery.report import Report
from pulumi_slicefleet.trainers import KERAS, LEVANTER, TRAINERS
from tests.unit.jobs import kubelet

PYTHON = shlex.quote(sys.executable)
TWO_STEPS = "echo 'step 7: loss 2.0'; echo 'step 8: loss 1.9'"
BESIDE_A_BAR = r"printf '\r5%%|#|\r \rstep %d loss 2\n' $i; sleep 0.3"
BAR = r"printf '\r 5%%|#| %d/99 [00:01<00:09,  2.00it/s]' $i >&2; sleep 0.3"
LOSS = "echo \"{'loss': 2.%d, 'epoch': 0.1}\""
RAISES = "printf 'Traceback (most recent call last):\\n  File \"t.py\"\\n%s\\n' >&2"


@pytest.fixture
def start(dry_run, tmp_path):
    def started(line, *flags):
        container = kubelet.container_of(dry_run(*flags, command=[line]).json)
        return kubelet.start(container, tmp_path, mounts={"/slicefleet/run": tmp_path})

    return started


@pytest.fixture
def ending(tmp_path):
    """The exit code, the report and the log of a container that was started."""

    def end(process):
        log = process.communicate(timeout=120)[0]
        return process.returncode, Report.read((tmp_path / "report").read_text()), log

    return end


def test_a_job_that_stops_showing_steps_is_ended_with_its_stack(start, ending, tmp_path):
    (tmp_path / "train.py").write_text(
        "import time\ndef load():\n  while True: print('step 8: loss 1.9'); time.sleep(0.2)\nload()"
    )
    code, report, log = ending(
        start(
            f"echo 'eval step 1/2 loss 3'; {TWO_STEPS}; {PYTHON} train.py | cat",
            "--hang-timeout",
            "3s",
        )
    )

    assert (code, report.ending, report.steps.first, report.steps.last) == (142, "hung", 1, 8)
    assert report.lines[0].endswith('train.py", line 3 in load')
    assert "no step since step 8" in log


def test_what_is_no_hang_is_left_alone(start, dry_run, tmp_path):
    quiet = {
        "before its first step": "sleep 4; echo 'step 0: loss 2'",
        "with no steps": "echo working; sleep 4",
        "a bar": "printf ' 10%%|#  | step 3 loss 2.0\\n'; printf '\\rstep 4 loss 2\\n'; sleep 4",
        "after the command's last step": f"{TWO_STEPS}; sleep 4 # steps=9",
        "after MaxText's last step": f"echo 'Config param steps: 9'; {TWO_STEPS}; sleep 4",
        "steps beside a bar": f"{TWO_STEPS}; for i in {{9..19}}; do {BESIDE_A_BAR}; done",
        "behind a buffer": "{ printf 'step %d loss 2 %0200d\\n' {1..60}; sleep 4; } | grep -v WARN",
        "after Composer's last step": "echo '[batch=5/5]:'; sleep 4",
    }
    running = {name: start(line, "--hang-timeout", "1s") for name, line in quiet.items()}
    running["with TMOUT set"] = start("sleep 3; echo done", "--env", "TMOUT=1")
    running["turned off"] = start(f"{TWO_STEPS}; sleep 4", "--hang-timeout", "0")
    slow = "echo 'step 1 loss 3'; sleep 3; echo 'step 2 loss 3'; sleep 7"
    running["within three times its longest gap"] = start(slow, "--hang-timeout", "5s")

    for name, process in running.items():
        log = process.communicate(timeout=120)[0]
        assert process.returncode == 0, f"{name}: {log}"


def says(*lines):
    return shlex.join(["printf", r"%s\n", *lines])


def test_each_trainers_step_line_starts_the_clock(dry_run, tmp_path):
    examples = [each.example for one in TRAINERS for each in one.lines if each.kind == "step"]
    hangs = {says(text): 12 for text in examples}
    hangs[says("Epoch 3/10", "\b\b\r" + KERAS.lines[0].example)] = 212
    hangs[says("Epoch 3/10", "step 12/100: loss 2")] = 12
    hangs[says("step 1,200/10,000: loss 2")] = 1200
    hangs[says("[epoch=3][batch=2/5]:")] = 12
    hangs[says(LEVANTER.lines[0].example.replace("12.0it", "1.21kit"))] = 1210
    hangs[f"printf %s {shlex.quote(chr(13) + examples[-1])}"] = 12  # its line never ends
    hangs[f"{TWO_STEPS}; for i in {{1..999}}; do {BAR}; done"] = 8
    hangs[f"{LOSS % 1}; {LOSS % 2}"] = None
    running = []
    for index, (line, step) in enumerate(hangs.items()):
        (folder := tmp_path / str(index)).mkdir()
        job = dry_run("--hang-timeout", "1s", command=[f"{line}; sleep 300"]).json
        process = kubelet.start(kubelet.container_of(job), folder, {"/slicefleet/run": folder})
        running.append((process, folder, step))

    for process, folder, step in running:
        log = process.communicate(timeout=120)[0]
        steps = Report.read((folder / "report").read_text()).steps
        assert (process.returncode, steps and steps.last) == (142, step), log


def test_a_healthy_trainer_with_few_step_lines_is_left_alone(start):
    rounded = says(LEVANTER.lines[0].example.replace("12.0it", "1.21kit"))
    an_epoch = "100/100 - 5s - 52ms/step - loss: 2.5000"
    quiet = {
        "a bare bar": f"for i in 1 2 3; do {BAR}; echo; done; sleep 4",
        "one loss with no step": f"{LOSS % 1}; sleep 4",
        "after its end": f"{LOSS % 1}; {LOSS % 2}; echo \"{{'train_runtime': 1\"; sleep 4",
        "a rounded step": f"for i in {{1..14}}; do {rounded}; sleep 0.3; done",
        "one line an epoch": f"{says('Epoch 1/3', an_epoch, 'Epoch 2/3')}; sleep 4",
        "after the last step, behind absl's prefix": (
            f"echo 'I0101 a.py:1] Config param steps: 9'; {TWO_STEPS}; sleep 4"
        ),
    }
    running = {name: start(line, "--hang-timeout", "2s") for name, line in quiet.items()}

    for name, process in running.items():
        log = process.communicate(timeout=120)[0]
        assert process.returncode == 0, f"{name}: {log}"


def test_a_bar_reaches_the_log_before_its_line_ends(start, ending, tmp_path):
    bar = "printf 'half a '; sleep 1; printf 'line\\n\\r5%%|#|'"
    process = start(f"{bar}; until [[ -e seen ]]; do sleep 0.1; done", "--hang-timeout", "30s")
    lines = [process.stdout.readline() for _ in range(4)]
    (tmp_path / "seen").touch()

    assert lines[1:] == ["half a line\n", "\n", "5%|#|\n"]
    assert ending(process)[0] == 0


@pytest.mark.parametrize("own_code", [0, 1])
def test_an_exit_on_sigterm_is_neither_a_success_nor_a_bug(start, ending, own_code):
    process = start(f"exec bash -c \"trap 'exit {own_code}' TERM; echo ready; sleep 100 & wait\"")
    assert "ready\n" in iter(process.stdout.readline, "")
    process.send_signal(signal.SIGTERM)

    code, report, _ = ending(process)
    assert (code, report.ending) == (42, "stopped")


@pytest.mark.parametrize(
    ("line", "code", "word"),
    [
        ("echo 'Training stopped: Checkpointing failed.'", 42, "unfinished"),
        ("echo 'Training stopped: Target loss 2.0 is achieved.'", 0, ""),
        (f"{{ {TWO_STEPS}; {RAISES} 'E: bad'; exit 1; }} 2>&1 | cat # steps=99", 42, "unfinished"),
        (f"{RAISES} 'E: failed:\nConnection closed by peer'; exit 1", 42, "victim"),
        (f"{RAISES} 'ValueError: bad'; exit 1", 1, ""),
        (f"{RAISES} 'ValueError: bad'; echo 'Shutdown barrier has failed' >&2; exit 134", 1, ""),
        (
            f"{RAISES} 'ValueError: bad'; sleep 3; echo 'Connection closed by peer' >&2; exit 1",
            1,
            "",
        ),
        (f"{RAISES} 'OSError: logged, and got over'; exit 134", 134, ""),
        ("echo 'Shutdown barrier has failed' >&2; exit 134", 134, "victim"),
        (f"{RAISES} 'XlaRuntimeError: Connection closed by peer'; exit 1", 42, "victim"),
        (f"echo 'Connection closed by peer'; {TWO_STEPS}; exit 1", 1, ""),
    ],
)
def test_the_exit_code_says_whose_fault_the_end_was(start, ending, line, code, word):
    found, report, _ = ending(start(line))
    assert (found, report.ending) == (code, word)


def test_a_jax_process_that_has_raised_does_not_wait_for_its_peers(start, ending, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/sitecustomize.py").write_text("print('the image has its own')")
    (tmp_path / "jax.py").write_text("import atexit, time\natexit.register(time.sleep, 1000)")
    line = f"PYTHONPATH=$PYTHONPATH:own {PYTHON} -c 'import jax; 1 / 0'"

    code, report, log = ending(start(line))

    assert (code, report.lines) == (1, ("ZeroDivisionError: division by zero",))
    assert "the image has its own" in log


def test_output_passes_unchanged_and_needs_no_program_but_bash(dry_run, tmp_path):
    line = "printf '%040000d\\n' 7; printf ' a\\\\b \\r\\n\\n\\303\\251\\n'"
    container = kubelet.container_of(dry_run(command=[line]).json)
    container["command"][0] = "/bin/bash"

    code, log = kubelet.run(container, tmp_path, env={"PATH": ""})

    assert (code, log[1:-2]) == (0, ["7".zfill(40_000), " a\\b ", "", "é"])
