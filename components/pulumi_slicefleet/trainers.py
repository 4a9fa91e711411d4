r"""What each trainer prints: the one table of log formats.

`slicefleet progress` and the log-based metrics read it directly. The reporter and the hang
watchdog run where this package is not installed, so each holds a copy. After an edit, write the
copies again with `python -m tests.unit.progress.copies`.

A line's pattern must mean the same to Python, to RE2 and to bash. So it may use groups, classes,
alternatives, greedy repeats, `\d`, `\b` and escaped punctuation, and no lookaround or double
quote. It must leave room for the trainer's colour codes, since not every reader removes them.
"""

import re
from dataclasses import dataclass
from typing import Literal

Kind = Literal["step", "likely-step", "unnumbered", "bar", "detail", "length", "epoch", "end"]
"""
- `step`: a training step, with its number.
- `likely-step`: the same, in words so common that something else may have printed them.
- `unnumbered`: a training step, without its number.
- `bar`: a progress bar, which may count anything.
- `detail`: one more line about a step.
- `length`, `epoch`, `end`: the run's number of steps, the start of an epoch, the end of training.
"""
SHOWS_WORK: tuple[Kind, ...] = ("step", "likely-step", "unnumbered", "bar", "detail")

Use = Literal["seconds", "mean_seconds", "tflops", "tokens", "samples", "mfu_percent"]


@dataclass(frozen=True)
class LineFormat:
    kind: Kind
    cue: str
    """Plain text that every such line holds. Searching for it is faster than the pattern."""
    pattern: str
    """Its groups may be `step` and `total`, which count within an `epoch` (of `epochs`) if there
    is one, and `done` and `work`, which measure an epoch in another unit than steps."""
    example: str

    @property
    def step_only(self) -> str:
        """The pattern with the step's number, in digits alone, as its one group."""
        plain = self.pattern.replace(_GROUPS_OF_DIGITS, "")
        return re.sub(r"\(\?P<(?!step>)\w+>", "(?:", plain).replace("?P<step>", "")


@dataclass(frozen=True)
class Figure:
    """A number on a step's line, besides the loss. Only `progress` reads it."""

    name: str
    use: Use | None
    pattern: str
    """Python's. The first group is the number. A time may have its unit as the second."""
    meaning: str


@dataclass(frozen=True)
class TrainerFormat:
    name: str
    title: str
    lines: tuple[LineFormat, ...]
    loss: str
    """The pattern of what stands just before the training loss, and before no other loss.
    The alert on a loss that is not finite tries it on every line."""
    figures: tuple[Figure, ...] = ()
    first_step: int | None = 1
    """The number of its first step. None means 1, unless a step 0 is seen."""

    @property
    def cues(self) -> tuple[str, ...]:
        return tuple(line.cue for line in self.lines)


def _not_ending_in(*endings: str) -> str:
    """The end of a word that has none of these endings, spelt out since RE2 has no lookbehind."""
    before: dict[str, str] = {}
    for ending in endings:
        for at, letter in enumerate(ending):
            before[ending[at + 1 :]] = before.get(ending[at + 1 :], "") + letter
    before[""] += " "
    return "|".join(f"[^{''.join(sorted(set(each)))}]{rest}" for rest, each in before.items())


# As in `eval loss: nan`, `best loss: inf` or `stops if loss = nan`, which a healthy run may print.
_OF_OTHER_LOSSES = ("val", "valid", "dation", "uation", "est", "min", "if")
_GROUPS_OF_DIGITS = r"(?:,\d\d\d)*"
_RATE = r"([\d.,]+)(s/[a-z]+|[a-z]+/s)"
_ROUNDED = r"[0-9.]+[kM]?"

MAXTEXT_STEP = LineFormat(
    "step",
    "completed step",
    # The comma keeps a line that is cut short inside the number from reading as an earlier step.
    r"completed step: *(?P<step>\d+) *,",
    "completed step: 12, seconds: 0.282, TFLOP/s/device: 98.5, loss: 2.500",
)
MAXTEXT_LENGTH = LineFormat(
    "length", "Config param steps", r"Config param steps: (?P<total>\d+)", "Config param steps: 100"
)
MAXTEXT_SECONDS = r"completed step: \d+, seconds: ([0-9.]+)"
MAXTEXT = TrainerFormat(
    "maxtext", "MaxText", (MAXTEXT_STEP, MAXTEXT_LENGTH), ", loss: ", first_step=0
)

# MaxText's post-training is built on Tunix, and its distillation adds the second line.
TUNIX = TrainerFormat(
    "tunix",
    "Tunix",
    (
        LineFormat(
            "step",
            " training loss: ",
            r"Train step (?P<step>\d+) training loss: ",
            "Train step 12 training loss: 2.500000  - training perplexity: 12.182494",
        ),
        LineFormat(
            "step",
            " | step_time=",
            r"step (?P<step>\d+) \| step_time=[0-9.]+s \| TFLOPs",
            "step 12 | step_time=2.00s | TFLOPs/s/device: 120.00 (student=90.00, teacher=30.00)",
        ),
    ),
    " training loss: ",
    (
        Figure("perplexity", None, r"perplexity: (\S+)", "The exponential of the loss."),
        Figure("step_time", "seconds", r"step_time=([\d.]+)", "The seconds that this step took."),
        Figure(
            "TFLOPs/s/device",
            "tflops",
            r"TFLOPs/s/device: (\S+)",
            "The student's and the teacher's FLOPs for a step over its seconds, on one device.",
        ),
    ),
)

COMPOSER = TrainerFormat(
    "composer",
    "Composer",
    (
        LineFormat(
            "step",
            "[batch=",
            r"(?:\[epoch=(?P<epoch>\d+)\])?\[batch=(?P<step>\d+)(?:/(?P<total>\d+))?",
            "[batch=12/100]:",
        ),
        LineFormat("detail", "Train ", "Train loss/", "\t Train loss/train/total: 2.5000"),
    ),
    "loss/train/total[ =:]+",
)

TORCHTITAN = TrainerFormat(
    "torchtitan",
    "torchtitan",
    (
        LineFormat(
            "step",
            "mfu: ",
            r"step: +(?P<step>\d+) .*loss: .*tps: .*mfu: ",
            "\x1b[31mstep: 12  \x1b[32mloss:  2.50000  \x1b[38;2;180;60;0mgrad_norm:  0.8000  "
            "\x1b[38;2;54;234;195mmemory:  9.00GiB(60.00%)  \x1b[34mtps: 7,000  "
            "\x1b[36mtflops: 300.00  \x1b[35mmfu: 30.33%\x1b[39m",
        ),
        LineFormat(
            "length",
            ", total steps ",
            r", total steps (?P<total>\d+) \(warmup",
            "Trainer is initialized with sequence length 2048, total steps 100 (warmup 2)",
        ),
    ),
    r"(?:\d +|32m)loss: +",
    (
        Figure("grad_norm", None, r"grad_norm: +(\S+)", "The gradient's norm, before clipping."),
        Figure("memory", None, r"memory: +([\d.]+)", "The most GiB reserved on the device."),
        Figure("tps", "tokens", r"\btps: ([\d,]+)", "Tokens a second on one device."),
        Figure("tflops", "tflops", r"tflops: ([\d,.]+)", "The model's TFLOP/s on one device."),
        Figure("mfu", "mfu_percent", r"mfu: ([\d.]+)%", "TFLOP/s as a percentage of the peak."),
    ),
)

AXLEARN = TrainerFormat(
    "axlearn",
    "AXLearn",
    (
        LineFormat(
            "step",
            "] loss=",
            r"process +\d+ step +(?P<step>\d+)\] loss=",
            "gpt_trainer process   0 step       12] loss=2.5 aux={'accuracy': 0.4}",
        ),
        LineFormat(
            "step",
            "] Average step time",
            r"process +\d+ step +(?P<step>\d+)\] Average step time: ",
            "gpt_trainer process   0 step       12] Average step time: 0.5 seconds",
        ),
        LineFormat("length", "max_step", r"(?:^| )max_step(?:: |=)(?P<total>\d+)", "max_step: 100"),
    ),
    r"\] loss=",
    (
        Figure(
            "Average step time",
            "mean_seconds",
            r"Average step time: (\S+)",
            "The mean seconds of the last 100 steps.",
        ),
    ),
)

LEVANTER = TrainerFormat(
    "levanter",
    "Levanter",
    (
        LineFormat(
            "step",
            "Progress on:train",
            rf"Progress on:train (?P<step>{_ROUNDED})(?:it)?/(?P<total>{_ROUNDED})?[^ ]* rate:",
            "Progress on:train 12.0it/1.50kit rate:2.0s/it remaining:49:36 elapsed:00:24 "
            "postfix:loss=2.5",
        ),
    ),
    "postfix:loss=",
    (Figure("rate", "mean_seconds", f"rate:{_RATE}", "A smoothed step time, shown in seconds."),),
)

KERAS = TrainerFormat(
    "keras",
    "Keras",
    (
        LineFormat(
            "step",
            "s/step",
            r"(?P<step>\d+)/(?:(?P<total>\d+)|Unknown)[^/]*s/step.* - loss: ",
            "\x1b[1m 12/100\x1b[0m \x1b[32m━━\x1b[0m\x1b[37m━━━━━━━━━━━━━━━━━━\x1b[0m "
            "\x1b[1m4s\x1b[0m 52ms/step - accuracy: 0.4000 - loss: 2.5000",
        ),
        LineFormat("epoch", "Epoch ", r"Epoch (?P<epoch>\d+)/(?P<epochs>\d+) *$", "Epoch 2/10"),
    ),
    " - loss: ",
    (
        Figure(
            "time/step",
            "mean_seconds",
            r"(\d+)([mu]?s)/step",
            "The mean step time of this epoch, shown in seconds.",
        ),
    ),
)

FRNN = TrainerFormat(
    "frnn",
    "FRNN",
    (
        LineFormat(
            "step",
            " [ETA: ",
            r"step: (?P<step>\d+) \[ETA: [^ ]+ \[(?P<done>[0-9.]+)/(?P<work>\d+)\], loss: ",
            "[0] step: 12 [ETA: 261.15s] [48.00/1789], loss: 2.50000 [2.40000] | walltime: 12.2000"
            " | 8.53E+02 Examples/sec | 6.00E-01 sec/batch [92.0% calc., 8.0% sync.]",
        ),
    ),
    r"\], loss: ",
    (
        Figure("ETA", None, r"ETA: (\S+)", "FRNN's own estimate. It can be far off, so is unused."),
        Figure("walltime", None, r"walltime: (\S+)", "Seconds since training began."),
        Figure("Examples/sec", "samples", r" (\S+) Examples/sec", "The rate of the whole job."),
        Figure("sec/batch", "seconds", r" (\S+) sec/batch", "The seconds that this step took."),
    ),
    first_step=0,
)

# Its steps are counted only by its tqdm bar.
TRANSFORMERS = TrainerFormat(
    "transformers",
    "Hugging Face's Trainer",
    (
        LineFormat(
            "unnumbered",
            "{'loss': ",
            r"\{'loss': .*'epoch': ",
            "{'loss': '2.5', 'grad_norm': '0.8', 'learning_rate': '1e-05', 'epoch': '0.12'}",
        ),
        LineFormat(
            "end",
            "{'train_runtime': ",
            r"\{'train_runtime': ",
            "{'train_runtime': '50', 'train_loss': '2.6', 'epoch': '1'}",
        ),
    ),
    r"\{'loss': '?",
    (
        Figure("grad_norm", None, r"'grad_norm': '?(\S+)", "The gradient's norm, before clipping."),
        Figure("learning_rate", None, r"'learning_rate': '?(\S+)", "The learning rate."),
        Figure("epoch", None, r"'epoch': '?(\S+)", "Passes over the data so far."),
    ),
)

OTHER = TrainerFormat(
    "other",
    "lines such as `step 12: loss 0.5`",
    (
        LineFormat(
            "likely-step",
            "oss",
            # Not a percentage, as after the title of a bar.
            rf"\b[Ss]tep[ =:]+(?P<step>\d+{_GROUPS_OF_DIGITS})"
            rf"(?:/(?P<total>\d+{_GROUPS_OF_DIGITS}))?\b[^%].{{0,200}}\b[Ll]oss\b",
            "step 12: loss 2.5",
        ),
    ),
    rf"(?i:(?:^ *|,|(?:{_not_ending_in(*_OF_OTHER_LOSSES)}) +)loss[ =:]+)",
    first_step=None,
)

TQDM = TrainerFormat(
    "tqdm",
    "tqdm",
    (
        LineFormat(
            "bar",
            "%|",
            r"\| *(?P<step>\d+)/(?P<total>\d+) \[[0-9:]+<[^,]*, *[0-9.]+"
            r"(?:(?:it|steps?|batch)/s|s/(?:it|step|batch))",
            " 12%|█▏        | 12/100 [00:06<00:44,  2.00it/s, loss=2.5]",
        ),
    ),
    r", *(?:_?train[_/])?loss=",
    (Figure("rate", "seconds", f", *{_RATE}", "A smoothed step time, shown in seconds."),),
)

TRAINERS = (
    MAXTEXT,
    TUNIX,
    COMPOSER,
    TORCHTITAN,
    AXLEARN,
    LEVANTER,
    KERAS,
    FRNN,
    TRANSFORMERS,
    OTHER,
    TQDM,
)
"""The first whose pattern fits a line takes it, so the loosest come last."""


def lines_of(*kinds: Kind) -> list[LineFormat]:
    return [line for trainer in TRAINERS for line in trainer.lines if line.kind in kinds]


def for_cloud_logging(pattern: str) -> str:
    """RE2 with no backslash, since the logging language would take one level of them away."""
    return _spelt_out(re.sub(r"\(\?P<\w+>", "(?:", pattern).replace(r"\b", ""))


def for_bash(pattern: str) -> tuple[str, dict[str, int]]:
    """POSIX's form, in which every group captures, and the number of each named group."""
    capturing = pattern.replace("(?:", "(")
    return _spelt_out(re.sub(r"\?P<\w+>", "", capturing)), dict(re.compile(capturing).groupindex)


def _spelt_out(pattern: str) -> str:
    unbounded = re.sub(r"\{0,\d+\}", "*", pattern)  # bash is slow with a bounded repeat
    return re.sub(r"\\(\W)", r"[\1]", unbounded.replace(r"\d", "[0-9]"))
