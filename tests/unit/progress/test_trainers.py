"""Each trainer's log gives the right figures. The lines follow each trainer's source."""

import itertools

import pytest
from pytest import approx  # noqa: PT013

from pulumi_slicefleet.trainers import TRAINERS, TRANSFORMERS
from slicefleet.progress.options import Options
from slicefleet.progress.watch import NoStepsError, measure
from tests.unit.progress.logs import maxtext, step_line, timestamp


def absl(seconds):
    return f"I0301 09:{int(seconds // 60):02}:{seconds % 60:09.6f} 7 train.py:1] "


def tunix(n, loss):
    return f"{absl(2 * n)}Train step {n} training loss: {loss:f}  - training perplexity: 9.000000"


def post_training(last):
    lines = ["Config param steps: 8"]
    for n in range(1, last + 1):
        lines += [tunix(n, 0.5), step_line(n, loss=0.5)]
    return lines


def distillation(n):
    return [
        tunix(n, 3 - n / 10),
        f"{absl(2 * n)}step {n} | step_time=2.00s | TFLOPs/s/device: 120.00 (student=90.00, t=30)",
    ]


def frnn(n, done):
    return (
        f"\r[0] step: {n} [ETA: 468568011.02s] [{done:.2f}/1789], loss: {1.05 - n / 100:.5f} [0.1]"
        " | walltime: 5.0 | 8.53E+02 Examples/sec | 6.00E-01 sec/batch [92.0% calc., 8.0% sync.]"
    )


def torchtitan(n, seconds=2):
    return (
        f"[rank0]:[titan] {timestamp(seconds * n)[:19]},000 - root - INFO - \x1b[31mstep: {n:2}  "
        f"\x1b[32mloss: {4 - n / 10:8.5f}  grad_norm:  0.8000  memory:  9.00GiB(60.00%)  "
        "\x1b[34mtps: 7,000  \x1b[36mtflops: 1,300.00  \x1b[35mmfu: 30.33%\x1b[39m"
    )


def bar(n, total=100, rate=" 2.00it/s", title="", more=""):
    elapsed = f"{n // 120:02}:{n // 2 % 60:02}"
    return f"\r{title}{100 * n // total:3}%|#  | {n}/{total} [{elapsed}<99:59, {rate}{more}]"


def transformers(steps, quote=""):
    return [
        f"{bar(n)}\r   \r{{'loss': {quote}{2 - n / 100}{quote}, 'lr': 1e-05, 'epoch': 1}}"
        for n in steps
    ]


def axlearn(n, text):
    return f"{absl(n / 2)}gpt_trainer process   0 step {n:8}] {text}"


def levanter(count):
    return (
        f"Progress on:train {count}it/10.0kit rate:1.5s/it remaining:0:01 elapsed:50:00 "
        "postfix:loss=2.5"
    )


def keras(n, total=50):
    return (
        f"\b\b\r\x1b[1m{n:2}/{total}\x1b[0m \x1b[32m━━\x1b[0m\x1b[37m━━\x1b[0m \x1b[1m9s\x1b[0m "
        "200ms/step - accuracy: 0.4000 - loss: 2.5000 - val_loss: 9.0000"
    )


def keras_epoch(epoch, steps=50):
    return [f"Epoch {epoch}/4", "".join(map(keras, range(1, steps + 1)))]


PASTE = ["Train memory/alloc_retries: 0", "Train loss/train/total: 10.5000"]
ONE_LINE = "completed step: 29, seconds: 7.318, TFLOP/s/device: 349.442, loss: 10.495"

# A log, the flags, and what must be reported.
REPORTED_FAULTS = {
    "post-training": (
        post_training(8),
        [],
        {"state": "finished", "stepsDone": 8, "totalSteps": 8, "notes": []},
    ),
    "distillation": (
        [line for n in range(1, 9) for line in distillation(n)],
        ["--steps", 100],
        {"step": 8, "loss": 2.2, "stepSeconds": 2, "tflopsPerDevice": 120, "etaSeconds": 184},
    ),
    "frnn": (
        ["".join(frnn(n, 4 * n) for n in range(8))],
        [],
        {"step": 7, "loss": 0.98, "stepSeconds": 0.6, "etaSeconds": 264, "etaSource": "steps"},
    ),
    "torchtitan": (
        [torchtitan(n) for n in range(1, 9)],
        ["--steps", 100],
        {"step": 8, "loss": 3.2, "stepSeconds": 2, "mfu": 0.3033, "etaSeconds": 184},
    ),
    "hf-trainer": (
        transformers(range(10, 51, 10)),
        [],
        {"stepsDone": 50, "totalSteps": 100, "loss": 1.5, "stepSeconds": 0.5, "etaSeconds": 25},
    ),
    "one-line": (
        [ONE_LINE],
        ["--accelerator", "v6e-256"],
        {
            "mfu": approx(0.381, abs=0.0005),
            "timedSteps": 1,
            "etaSeconds": None,
            "notes": ["The speed is from one step, which may not be typical."],
        },
    ),
    "composer-paste": (PASTE, [], {"trainer": "composer", "step": None, "loss": 10.5}),
}


def check(report, expected):
    assert {key: report[key] for key in expected} == expected
    assert report["fields"]
    assert [field["name"] for field in report["fields"] if not field["meaning"]] == []


@pytest.mark.parametrize("name", REPORTED_FAULTS)
def test_an_ordinary_log_gives_its_figures_and_explains_its_fields(name, progress):
    lines, flags, expected = REPORTED_FAULTS[name]
    check(progress(lines, "--json", "--explain", *flags).json, expected)


@pytest.mark.parametrize("name", REPORTED_FAULTS)
def test_so_does_the_log_that_showed_the_fault(name, shared, slicefleet):
    _, flags, expected = REPORTED_FAULTS[name]
    path = shared / "faults" / f"{name}.log"
    check(slicefleet("progress", path, "--json", "--explain", *flags).json, expected)


DOWNLOAD = "".join(bar(n, 30, title="Loading checkpoint shards: ") for n in range(31))
EVALUATION = "".join(bar(n, 400, "90.00it/s") + "\x1b[A" for n in range(0, 401, 40))
A_LOSS = "{'loss': 0.5, 'epoch': 1}"
TRAINED = "{'train_runtime': 25, 'train_loss': 1.7, 'epoch': 1}"
CASES = {
    "post-training, a step before its end": (post_training(7), {"state": "running", "eta": 1}),
    "post-training with no line of Tunix": (
        ["Config param steps: 8", *maxtext(range(1, 9))],
        {"steps_done": 8},
    ),
    "Tunix's lines trailing MaxText's": (
        [f"[rank0] {text}" for n in range(2, 9) for text in (step_line(n), tunix(n - 1, 1))],
        {"steps_done": 8, "restarts": 0, "step_seconds": 1},
    ),
    "Tunix alone": (
        [tunix(n, 1) for n in range(1, 9)],
        {"trainer": "tunix", "steps_done": 8, "step_seconds": 2},
    ),
    "FRNN's second epoch": (
        [frnn(n % 448, 4 * n) for n in range(430, 458)],
        {"step": 457, "restarts": 0, "eta": approx(0.6 * (2 * 1789 / 4 - 457), abs=0.6)},
    ),
    "torchtitan, every tenth step": (
        [
            "Trainer is initialized with sequence length 2048, total steps 1000 (warmup 2)",
            *map(torchtitan, [1, 10, 20, 30]),
            "validate step: 30  loss:  9.0000  memory:  9.00GiB(60.00%)  tps: 1",
        ],
        {"eta": 1940, "loss": 1, "tflops_per_device": 1300, "tokens_per_second_per_device": 7000},
    ),
    "timestamps of whole seconds": (
        [torchtitan(n, 1.4) for n in range(1, 100)],
        {"step_seconds": approx(1.4, rel=0.05)},
    ),
    "Transformers 5, between a download and an evaluation": (
        [DOWNLOAD, *transformers(range(10, 51, 10), "'"), EVALUATION, "{'eval_loss': '9'}"],
        {"trainer": "transformers", "step": 50, "loss": 1.5, "eta": 25, "restarts": 0},
    ),
    "Transformers, evaluating after its end": (
        [*transformers(range(10, 101, 10)), EVALUATION],
        {"state": "finished", "step": 100},
    ),
    "Transformers, resumed": (
        [*transformers(range(10, 61, 10)), bar(0), *transformers(range(41, 50))],
        {"step": 49, "restarts": 1},
    ),
    "Transformers, long after its last loss": (
        [*transformers([10]), *map(bar, range(11, 99))],
        {"step": 98, "loss": 1.9},
    ),
    "Transformers, resumed after a nan": (
        [bar(50), "{'loss': nan, 'epoch': 1}", *map(bar, range(41, 50))],
        {"state": "running", "loss": None, "restarts": 1},
    ),
    "Transformers, whose rate counts the steps that it restored": (
        [
            f"55%|#| {5000 + n}/9000 [00:{2 * n:02}<00:01, {0.5 + 900 * 0.6**n:.2f}it/s]"
            for n in range(1, 30)
        ],
        {"step_seconds": approx(2, rel=0.1)},
    ),
    "Keras, while another host starts": (
        ["[pod/a/c] Epoch 2/4", "[pod/b/c] slicefleet start: now", f"[pod/a/c] {keras(10)}"],
        {"step": 60},
    ),
    "Keras, saved with a line for each drawing": (
        ["[pod/a/c] Epoch 2/4", "[pod/a/c] ", keras(10)],
        {"step": 60},
    ),
    "Transformers, stopped early": (
        [*transformers(range(10, 51, 10)), TRAINED, bar(50)],
        {"state": "finished", "step": 50},
    ),
    "Transformers, evaluating after a run too short to print a loss": (
        [*map(bar, range(101)), TRAINED, EVALUATION[:300]],
        {"trainer": "transformers", "state": "finished", "step": 100},
    ),
    "Transformers, started again with more steps": (
        [*transformers([10, 50]), "slicefleet start: now", bar(60, 200), A_LOSS, bar(61, 200)],
        {"step": 61, "total_steps": 200, "restarts": 1},
    ),
    "Transformers, in a second stage": (
        [*transformers([10, 100]), TRAINED, EVALUATION, bar(10, 200), A_LOSS],
        {"step": 10, "total_steps": 200, "loss": 0.5},
    ),
    "Transformers, without its bar": (
        [A_LOSS] * 4,
        {"trainer": "transformers", "step": None, "loss": 0.5},
    ),
    "Transformers, diverged without its bar": (
        ["{'loss': nan, 'epoch': 1}"],
        {"state": "diverged", "diverged_at_step": None},
    ),
    "a bar whose title ends in step": (
        [bar(n, 200, title="Training step: ", more=", loss=0.25") for n in range(1, 21)],
        {"step": 20, "eta": 90},
    ),
    "a bar that shows a step of its own": (
        [bar(n, more=f", step={n}, loss=0.25") for n in range(1, 21)],
        {"step": 20, "eta": 40},
    ),
    "a bar with a loss, inside a bar of epochs": (
        [bar(1, 3), *(bar(n, rate=" 4.00s/it", more=", loss=0.25") for n in range(1, 11))],
        {"trainer": "tqdm", "eta": 360, "loss": 0.25, "notes": []},
    ),
    "a bar for each epoch": (
        [bar(n, title=f"Epoch {e}: ") for e, last in enumerate([98, 20]) for n in range(last)],
        {"step": 119, "restarts": 0, "eta": 40.5},
    ),
    "a bar at the end of its epoch": (
        [bar(n, title="Epoch 0: ", more=", train_loss=2") for n in range(101)],
        {"state": "running"},
    ),
    "a bar that counts its epochs": (
        [bar(n, title=f"Epoch {e}/3: ", more=", loss=2") for e in (1, 2) for n in range(101)],
        {"state": "running", "step": 200, "eta": 50, "notes": []},
    ),
    "a bar before MaxText's first step": (
        [*(bar(n) for n in range(101)), *maxtext(range(2))],
        {"trainer": "maxtext", "step": 1, "total_steps": None, "restarts": 0},
    ),
    "AXLearn": (
        [
            "learner.schedule.max_step: 5",
            "max_step: 1000",
            *(axlearn(n, "loss=2.5 aux={'z_loss': 9.0}") for n in (1, 2, 3, 4, 5, 100)),
            axlearn(100, "Average step time: 3.0 seconds"),
            axlearn(200, "loss=2.25 aux={}"),
            axlearn(200, "Average step time: 0.5 seconds"),
        ],
        {"trainer": "axlearn", "step": 200, "loss": 2.25, "eta": 400},
    ),
    "Levanter": (
        [
            "Progress on:train -/10000 rate:- remaining:? elapsed:00:00 postfix:-",
            *map(levanter, ["1.00", "980", "2.00k"]),
            "Progress on:eval 5.00it/9.00it rate:9.0it/s remaining:? elapsed:0:01 postfix:loss=9",
        ],
        {"trainer": "levanter", "step": 2000, "loss": 2.5, "eta": 12_000},
    ),
    "Levanter, cut short": (
        [levanter("980"), levanter("990").partition(".0kit")[0]],
        {"state": "warming-up", "total_steps": 10_000},
    ),
    "Keras, in its second epoch": (
        [*keras_epoch(1), *keras_epoch(2, 10)],
        {"trainer": "keras", "step": 60, "restarts": 0, "loss": 2.5, "eta": approx(28)},
    ),
    "Keras, evaluating after its end": (
        [*keras_epoch(4), keras(3, 7)],
        {"state": "finished", "step": 200},
    ),
    "a loop of one's own": (
        [*(f"{timestamp(3 * n)} step {n}/20: loss 0.5" for n in range(10)), "eval step 1: loss 9"],
        {"trainer": "other", "steps_done": 10, "loss": 0.5, "eta": 30},
    ),
    "a loop that groups its digits": (
        [f"{timestamp(n)} step {n:,}/10,000: loss 0.5" for n in range(500, 3_001, 500)],
        {"step": 3_000, "eta": 7_000, "restarts": 0},
    ),
    "a loop that also prints a validation loss": (
        ["step 9: loss 0.5", "step 9: val loss 7, train loss 0.4", "step 9 | eval loss: nan"],
        {"state": "warming-up", "loss": 0.4},
    ),
    "a paste with Composer's estimate": (
        [*PASTE, "Train time/remaining_estimate: 0.0300"],
        {"eta": 108, "eta_source": "trainer"},
    ),
    "one step, which is the first": ([step_line(0, 44)], {"step_seconds": None}),
    "one step, after a restore": (["Restoring checkpoint", ONE_LINE], {"step_seconds": None}),
}


@pytest.mark.parametrize("name", CASES)
def test_a_trainers_ways_do_not_mislead(name):
    lines, expected = CASES[name]
    run = vars(measure(lines))
    assert {key: run["eta_seconds" if key == "eta" else key] for key in expected} == expected


def test_a_download_is_not_training_and_a_bare_bar_is_doubted():
    with pytest.raises(NoStepsError):
        measure([DOWNLOAD, "model.bin:  5%|# | 5.0M/99M [00:01<00:09, 9.9MB/s]"])
    assert "may not be training" in measure([bar(5)]).notes[-1]


@pytest.mark.parametrize("trainer", TRAINERS, ids=lambda each: each.name)
def test_a_loss_that_is_not_finite_is_divergence(trainer):
    lines = [
        each.example for each in trainer.lines if "2.5" in each.example or "12" in each.example
    ]
    lines = [bar(12), *lines] if trainer is TRANSFORMERS else lines
    run = measure([line.replace("2.5", "nan ") for line in lines])
    assert run.diverged_at_step == 12


@pytest.mark.parametrize("name", [name for name in CASES if len(CASES[name][0]) > 3])
def test_a_large_file_reads_as_its_lines_do(name, progress):
    """It is searched in blocks, and for fewer words once its trainer is known."""
    lines, noise = CASES[name][0], "nothing to see\n" * (600_000 // 15 // len(CASES[name][0]))
    report = progress([noise + line for line in lines], "--json").json
    assert report == {"ok": True, **measure(lines, Options()).to_json()}


def test_a_long_bare_bar_does_not_hide_the_trainer_that_follows(progress):
    lines = [*(bar(n, 9_000) for n in range(9_000)), "Config param steps: 9", *maxtext(range(2))]
    report = progress(lines, "--json").json
    assert (report["trainer"], report["totalSteps"]) == ("maxtext", 9)


def test_a_long_loop_of_ones_own_is_read_to_its_end(progress):
    lines = [*(bar(n, 9_000, more=", loss=2") for n in range(9_000)), "EXIT_CODE=3"]
    report = progress(lines, "--json").json
    assert (report["step"], report["exitCode"]) == (8_999, 3)


@pytest.mark.parametrize("in_turn", [False, True])
def test_every_drawing_of_a_line_belongs_to_the_host_in_its_prefix(in_turn, progress):
    def log(host, time):
        lines = [*keras_epoch(1), *keras_epoch(2, 30)]
        lines = [f"[pod/run-0-{host}-x7k2p/c] {line}".replace("200ms", time) for line in lines]
        return lines if host == 0 else ["\n".join(lines[:3]), lines[3]]  # host 0 lags

    logs = [log(1, "300ms"), log(0, "200ms"), log(2, "200ms")]
    turns = itertools.zip_longest(*logs, fillvalue="") if in_turn else logs
    report = progress([line for turn in turns for line in turn], "--json").json

    assert (report["step"], report["restarts"]) == (80, 0)
    assert [each["host"] for each in report["slowHosts"]] == ["run-0-1"]
