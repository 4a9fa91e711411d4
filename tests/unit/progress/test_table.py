"""Every entry of the table of trainers means the same to all that read it."""

import io
import re
from types import SimpleNamespace

import pytest
import re2

from pulumi_slicefleet.cloud.monitoring.log_metrics import NAN_LOSS, STEPS
from pulumi_slicefleet.trainers import SHOWS_WORK, TRAINERS, lines_of
from slicefleet import reporter
from slicefleet.progress.watch import measure
from tests.unit.progress import copies
from tests.unit.progress.test_trainers import bar, keras_epoch, levanter

NUMBERED = [each.example for each in lines_of("step", "likely-step", "bar")]


def reported(text, pattern=reporter.STEP_PATTERN):
    steps = []
    listener = SimpleNamespace(enabled=True, step=lambda number, seconds: steps.append(number))
    reporter.relay(io.BytesIO(f"{text}\n".encode()), io.BytesIO(), listener, pattern)
    return steps


@pytest.mark.parametrize("path", copies.COPIES, ids=lambda path: path.name)
def test_a_copy_is_up_to_date(path):
    assert path.read_text() == copies.up_to_date(path), "run python -m tests.unit.progress.copies"


@pytest.mark.parametrize("trainer", TRAINERS, ids=lambda each: each.name)
def test_an_example_fits_its_own_line_and_raises_no_alert(trainer):
    for line in trainer.lines:
        assert line.cue in line.example
        assert re.search(line.pattern, line.example)
        assert bool(re2.search(STEPS.pattern, line.example)) == (line.kind in SHOWS_WORK)
        assert not re2.search(NAN_LOSS.pattern, line.example)
    assert any(
        re2.search(NAN_LOSS.pattern, e.example.replace("2.5", "nan ")) for e in trainer.lines
    )


@pytest.mark.parametrize(
    "line",
    [
        "Starting from scratch, best loss: inf",
        "No checkpoint found (step=0, best loss=inf)",
        "step 100: eval loss: nan",
        "Validation  Loss: nan",
        "step 100: loss 2.5, best loss inf",
        "Train step 0 eval loss: nan - eval perplexity: nan",
        "WARNING: will stop if loss = nan",
    ],
)
def test_a_healthy_trainers_other_losses_raise_no_alert(line):
    assert not re2.search(NAN_LOSS.pattern, line)


@pytest.mark.parametrize(
    "line",
    [
        "step=12 loss=nan",
        "Step 12/100 | lr 3e-4 | loss: -inf",
        "step 12: train loss nan, val loss nan",
        "step: 12, lr: 0.1, Training Loss: NaN",
        "step 12 lr 0.1 loss nan",
        "step 12 | lm loss: nan",
        "step 12 total loss nan",
        "completed step: 3, seconds: 1.0, TFLOP/s: 9.1, loss: nan",
    ],
)
def test_a_loop_of_ones_own_raises_the_alert_when_progress_sees_it_diverge(line):
    assert re2.search(NAN_LOSS.pattern, line)
    assert measure([line]).state == "diverged"


def test_the_filters_hold_nothing_that_the_logging_language_would_change():
    assert not set(STEPS.pattern + NAN_LOSS.pattern) & set('\\"')


@pytest.mark.parametrize("line", NUMBERED)
def test_progress_and_the_reporter_read_the_same_step(line):
    assert (measure([line]).step, reported(line)) == (12, [12])


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("\n".join([*keras_epoch(1), *keras_epoch(2, 10)]), 60),
        (levanter("2.61k"), 2610),
        ("step 1,200/10,000: loss 2", 1200),
        (bar(50, 200, title="Training step: ", more=", loss=2"), 50),
        (f"step 7: loss 2\n{bar(50)}", 7),
    ],
)
def test_the_reporter_counts_as_progress_does(text, last):
    assert reported(text)[-1] == measure(text.split("\n")).step == last


def test_the_reporter_takes_the_pattern_that_progress_takes():
    assert reported("err 5 at \x1b[1m12", r"err (?P<loss>\d+) at (?P<step>\d+)") == [12]
