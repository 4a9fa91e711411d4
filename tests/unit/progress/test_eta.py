import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slicefleet.progress.line import Line
from slicefleet.progress.options import Options
from slicefleet.progress.watch import Follower, NoStepsError, measure
from tests.unit.progress.logs import composer, maxtext, step_line, timestamp


def of_1000(lines):
    return measure(lines, Options(steps=1000))


def test_eta_is_unknown_until_the_false_first_timings_are_past():
    lines = [step_line(n, s) for n, s in enumerate([44.9, 0.319, 0.2, 9.0, 5.67, 5.67, 5.67])]
    for count in range(1, 6):
        early = of_1000(lines[:count])
        assert (early.state, early.eta_seconds) == ("warming-up", None)
    assert of_1000(lines[:6]).eta_seconds == pytest.approx(994 * 5.67)


def test_a_pause_moves_only_the_eta_that_counts_pauses():
    run = of_1000([step_line(n, 61 if n % 50 == 49 else 1) for n in range(104)])
    assert run.eta_seconds == 896
    assert run.eta_with_pauses_seconds == pytest.approx(896 * 2.2)


def test_eta_follows_a_lasting_change_of_speed():
    assert of_1000(maxtext(range(400)) + maxtext(range(400, 500), seconds=2)).eta_seconds == 1000


def test_missing_lines_are_not_missing_steps():
    assert of_1000(maxtext([*range(10), *range(800, 900, 10)])).eta_seconds == 109


@pytest.mark.parametrize(
    ("last", "state", "eta"), [(998, "running", 1), (999, "finished", 0), (1200, "finished", 0)]
)
def test_eta_stops_at_zero(last, state, eta):
    run = of_1000(maxtext(range(last - 20, last + 1)))
    assert (run.state, run.eta_seconds) == (state, eta)


def test_the_total_comes_from_the_log_unless_it_is_given():
    lines = ["Config param eval_steps: 5", "Config param steps: 50", *maxtext(range(10))]
    assert measure(lines).eta_seconds == 40
    assert of_1000(lines).eta_seconds == 990
    assert measure(maxtext(range(10))).eta_seconds is None


@pytest.mark.parametrize("lag", [0, 1, 2, 5, 30])
@pytest.mark.parametrize("prefix", ["", "[pod/run-slice-job-0-{}-x7k2p/jax-tpu] "])
def test_a_step_counts_once_however_many_hosts_print_it(lag, prefix):
    lines = [
        step_line(tick - behind, prefix=prefix.format(host))
        for tick in range(100)
        for host, behind in enumerate([0, 0, lag])
        if tick >= behind
    ]
    run = of_1000(lines)
    assert (run.step, run.restarts, run.eta_seconds) == (99, 0, 900)


def test_copies_of_the_first_step_do_not_end_warm_up():
    assert of_1000([step_line(0, 30)] * 64 + [step_line(1, 0.2)] * 64).state == "warming-up"


@pytest.mark.parametrize("prefix", ["[pod/run-slice-job-0-{host}-x7k2p/c] ", "{time} "])
def test_hosts_logs_one_after_another_are_not_a_restart(prefix):
    lines = []
    for host, count in enumerate([100, 40]):
        lines.append(prefix.format(host=host, time=timestamp(-9)) + "Config param steps: 1000")
        lines += [
            step_line(n, prefix=prefix.format(host=host, time=timestamp(n))) for n in range(count)
        ]
    assert (measure(lines).step, measure(lines).restarts) == (99, 0)


@pytest.mark.parametrize(
    "between", [[], ["Elastic attempt 2 out of 10", "Restoring checkpoint from gs://b"]]
)
@pytest.mark.parametrize("pods", [("", ""), ("[pod/a-0-0-bbbbb/c] ", "[pod/a-0-0-ccccc/c] ")])
def test_a_restore_starts_afresh(between, pods):
    before = [*maxtext(range(151), prefix=pods[0]), *between, step_line(101, 90, prefix=pods[1])]
    run = of_1000(before)
    assert (run.state, run.step, run.eta_seconds) == ("warming-up", 101, None)
    for last in (120, 200):
        run = of_1000(before + maxtext(range(102, last), seconds=2, prefix=pods[1]))
        assert (run.restarts, run.eta_seconds) == (1, 2 * (1000 - last))


def test_a_restart_that_loses_no_step_still_warms_up():
    lines = [*maxtext(range(50)), "Config param steps: 1000", step_line(50, 90)]
    assert (measure(lines).state, measure(lines).restarts) == ("warming-up", 1)


@pytest.mark.parametrize("start", ["slicefleet start: 2026-03-01T00:00:00+0000", "XPK Start: Sun"])
def test_a_job_that_starts_again_is_no_longer_stopped(start):
    lines = [start, *maxtext(range(100)), "EXIT_CODE=42", start]
    for log in (lines, [*lines, "EXIT_CODE=137", start]):
        run = of_1000(log)
        assert (run.state, run.restarts, run.exit_code) == ("warming-up", 1, None)
    assert of_1000(lines + maxtext(range(100, 110), seconds=2)).eta_seconds == 2 * 890


def test_a_restart_is_seen_across_new_year():
    old, new = "I1231 23:59:00.000000 1 m.py:1] ", "I0101 00:09:00.000000 2 m.py:1] "
    assert of_1000(maxtext(range(50), prefix=old) + maxtext([10], prefix=new)).step == 10


@pytest.mark.parametrize("loss", [math.nan, math.inf, -math.inf])
def test_a_loss_that_is_not_finite_is_divergence_even_at_the_last_step(loss):
    run = of_1000(maxtext(range(900, 990)) + maxtext(range(990, 1000), loss=loss))
    assert (run.state, run.diverged_at_step, run.eta_seconds) == ("diverged", 990, None)


def test_a_restore_from_before_the_nan_ends_divergence():
    run = of_1000(maxtext(range(50)) + maxtext([50], loss=math.nan) + maxtext(range(20, 40)))
    assert (run.state, run.diverged_at_step) == ("running", None)


@pytest.mark.parametrize(
    ("codes", "state", "eta"), [([0], "finished", 0), ([0, 137, 0], "running", None)]
)
def test_a_job_that_has_exited_has_no_time_left_to_give(codes, state, eta):
    run = of_1000(maxtext(range(20)) + [f"EXIT_CODE={code}" for code in codes])
    assert (run.state, run.eta_seconds, run.exit_code) == (state, eta, max(codes))


@pytest.mark.parametrize(
    ("line", "tflops"),
    [
        ("completed step: {}, seconds: 2.000, TFLOP/s: 50.0, loss: 3.0", 50),
        (
            "completed step: {}, seconds: 2, live slice count: 3, TFLOP/s/device: 50, loss: 3",
            50,
        ),
        (
            "[Rampup Batch Size Phase], completed step: {}, seconds: 2, total_weights: 9, loss: 3",
            None,
        ),
        ("completed step: {}, seconds: 2.000, mtp_loss: 9.0, loss: 3.0, lm_loss: 8.0", None),
        ('{{"log":"completed step: {}, seconds: 2.000, loss: 3.0\\n","stream":"stdout"}}', None),
    ],
)
def test_fields_are_matched_by_whole_key(line, tflops):
    run = measure([line.format(n) for n in range(10)])
    assert (run.step_seconds, run.tflops_per_device, run.loss) == (2, tflops, 3)


def test_a_step_whose_timing_the_profiler_hides_still_counts():
    hidden = "completed profiler activation/deactivation step: 10, total_weights: 9, loss: 1.000"
    assert of_1000([*maxtext(range(10)), hidden]).eta_seconds == 989


def test_a_last_line_cut_short_is_not_a_restart():
    assert of_1000([*maxtext(range(100)), "completed step: 1"]).eta_seconds == 900


def batch(header, done, extra=None):
    fields = {"time/batch": done - 1, "loss/train/total": 3.5, "throughput/batches_per_sec": 0.5}
    return composer(header, fields | (extra or {}))


@pytest.mark.parametrize("header", ["[batch=30/100]", "[token=3000/10000]", "[sample=60/199]"])
def test_composer_gives_its_total_in_any_unit(header):
    run = measure(batch(header, 30))
    assert (run.step, run.total_steps, run.eta_seconds) == (30, 100, 140)


def test_a_new_epoch_is_not_a_restart_nor_the_end():
    lines = ["max_duration: 3ep"]
    for done in range(1, 16):
        lines += batch(f"[epoch={(done - 1) // 5 + 1}][batch={(done - 1) % 5 + 1}/5]", done)
        run = measure(lines)
        assert (run.step, run.restarts, run.eta_seconds) == (done, 0, 2 * (15 - done))


def test_evaluation_batches_are_not_training_steps():
    evaluation = ["[Eval batch=1/40] Eval on eval data:", "\t Eval metrics/eval/Loss: 9.0"]
    assert measure(batch("[batch=30/100]", 30) + evaluation).step == 30


def test_composers_estimate_is_read_in_its_own_unit():
    lines = batch("[epoch=1][batch=3/5]", 3, {"time/remaining_estimate": 2.5})
    assert measure(["time/remaining_estimate_unit: minutes", *lines]).eta_seconds == 150


@pytest.mark.parametrize("seconds", [0.1, 10])
def test_composer_is_timed_by_its_clock_before_throughput_appears(seconds):
    lines = []
    for done in range(1, 301):
        hours = (29 + seconds * done) / 3600
        lines += composer(f"[batch={done}/1000]", {"time/train": f"{hours:.4f}"})
    assert measure(lines).eta_seconds == pytest.approx(700 * seconds, rel=0.05)


def test_looking_at_a_live_log_does_not_change_the_result():
    lines = [line for n in range(1, 9) for line in batch(f"[batch={n}/100]", n)]
    follower, steps = Follower(Options()), []

    def looked_at():
        for line in lines:
            yield Line(line)
            steps.append(follower.now()[0].step)

    follower.read(looked_at())
    assert steps == [n for n in range(1, 9) for _ in range(4)]
    assert follower.result()[0] == measure(lines)


def test_a_long_run_keeps_a_bounded_history_from_its_first_step_to_its_last():
    follower = Follower(Options())
    follower.read(Line(line) for line in maxtext(range(9000)))
    numbers = [step.number for step in follower.result()[1]]
    assert (numbers[0], numbers[-1]) == (0, 8999)
    assert 1000 <= len(numbers) <= 2001


NUMBER = st.one_of(st.floats(), st.integers(-5, 30), st.just("1e999"))
COUNT = st.integers(0, 30)
KEYS = ["time/batch", "time/sample", "time/train", "time/remaining_estimate", "loss/train/total"]
RATES = ["batches_per_sec", "samples_per_sec", "device/samples_per_sec", "device/mfu"]
LINE = st.one_of(
    st.builds(
        "completed step: {}, seconds: {}, TFLOP/s: {}, loss: {}".format,
        COUNT,
        NUMBER,
        NUMBER,
        NUMBER,
    ),
    st.builds(
        "{}[{}={}/{}]:".format,
        st.sampled_from(["", "[epoch=2]"]),
        st.sampled_from(["batch", "token"]),
        COUNT,
        COUNT,
    ),
    st.builds(
        " Train {}: {}".format, st.sampled_from(KEYS + [f"throughput/{r}" for r in RATES]), NUMBER
    ),
    st.sampled_from(["Restoring checkpoint", "EXIT_CODE=1", "composer_version: 0.2"]),
)


@given(st.lists(LINE, min_size=10, max_size=80))
def test_no_log_gives_a_negative_eta_or_a_number_that_json_lacks(lines):
    try:
        run = measure(lines, Options(steps=25, accelerator="v5e-16", slices=2))
    except NoStepsError:
        assert not any("completed step" in line for line in lines)
    else:
        assert run.eta_seconds is None or run.eta_seconds >= 0
        json.dumps(run.to_json(), allow_nan=False)
