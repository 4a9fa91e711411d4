"""Speed and memory of `slicefleet progress` on a large log in which 1 line in 100 is a step.

    python benchmarks/progress.py [MEGABYTES] [TRAINER ...]

A trainer is a name in the table of trainers, `bare-bar` for a bar with no loss, `pattern` for
--pattern, or `all`. The default is maxtext. CPU seconds are given too, since they change
less on a busy machine.

The baseline is the script that one would write instead: a regular expression on every line.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from pulumi_slicefleet.trainers import TQDM, TRAINERS, TRANSFORMERS

NOISE = (
    "I0317 10:00:13.226566 125344476638336 checkpointing.py:255] Waiting for step {} to finish\n",
    "W0317 10:00:14.527971     769 tpu_driver.cc:3016] Transfer of buffer {} completed in 12 ms\n",
    "  Using (GB) 1.59 / 30.75 (5.170732%) on TPU_{}(process=0,(1,1,0,0))\n",
)
STEP = (
    "I0317 10:00:13.658792 125344476638336 metric_logger.py:181] completed step: {}, seconds: "
    "0.434, TFLOP/s/device: 237.056, Tokens/s/device: 9448.085, total_weights: 29413, loss: 2.1\n"
)
STEPS = {each.name: each.lines[0].example.replace("12", "{}", 1) + "\n" for each in TRAINERS}
BAR = TQDM.lines[0].example.replace("12/100", "{}/1000000000")
STEPS |= {
    "maxtext": STEP,
    "levanter": STEPS["levanter"].replace("1.50kit", "100Mit"),
    "tqdm": f"{BAR}\n",
    "bare-bar": f"{BAR.replace(', loss=2.5', '')}\n",
    "transformers": f"{BAR}\n{TRANSFORMERS.lines[0].example}\n",
    "pattern": "iteration {} took 0.434 s\n",
}
PATTERN = r"iteration (?P<step>\d+) took (?P<seconds>\S+)"
BASELINE = """
import json, re, sys
pattern = re.compile(r"completed step: (\\d+), seconds: ([\\d.]+)")
steps = [found.groups() for line in open(sys.argv[1]) if (found := pattern.search(line))]
print(json.dumps({"step": int(steps[-1][0])}))
"""
PROGRESS = [sys.executable, "-m", "slicefleet", "progress", "--json"]


def readers(trainer: str) -> dict[str, list[str]]:
    flags = ["--pattern", PATTERN] if trainer == "pattern" else []
    baseline = {"a regex on each line": [sys.executable, "-c", BASELINE]}
    return {
        f"progress, {trainer}": [*PROGRESS, *flags],
        **(baseline if trainer == "maxtext" else {}),
    }


def write_log(path: Path, megabytes: int, line: str) -> int:
    """Returns the last step."""
    noise = "".join(NOISE[line % len(NOISE)].format(line) for line in range(99))
    steps = megabytes * 10**6 // len(noise + line)
    with path.open("w", encoding="utf-8") as log:
        log.writelines(noise + line.replace("{}", str(step), 1) for step in range(steps))
    return steps - 1


def run(command: list[str]) -> tuple[int, float, float, float]:
    """The step that it reports, its seconds on the clock and of CPU, and its peak memory in MB."""
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        step = json.load(process.stdout)["step"]
        usage = os.wait4(process.pid, 0)[2]
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return step, time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def main(largest: int, trainers: list[str]) -> None:
    print(f"{'reader':<24}{'log MB':>8}{'seconds':>9}{'MB/s':>7}{'CPU s':>8}{'peak MB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "train.log")
        for trainer, megabytes in itertools.product(trainers, (max(largest // 10, 1), largest)):
            last = write_log(path, megabytes, STEPS[trainer])
            for name, command in readers(trainer).items():
                step, seconds, cpu, peak = run([*command, str(path)])
                assert step == last, f"{name} read step {step}, not {last}"
                rate = megabytes / seconds
                print(f"{name:<24}{megabytes:>8}{seconds:>9.2f}{rate:>7.0f}{cpu:>8.2f}{peak:>9.0f}")


if __name__ == "__main__":
    asked = sys.argv[2:] or ["maxtext"]
    main(int(sys.argv[1]) if sys.argv[1:] else 1000, list(STEPS) if asked == ["all"] else asked)
