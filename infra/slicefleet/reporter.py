"""Sends a training run's heartbeat, step number and step time to Cloud Monitoring.

This is one file that needs only the standard library (Python 3.9 or later): copy it into an image,
or let `slicefleet job submit --report` mount it. It is off unless SLICEFLEET_REPORT=1.

    with Reporter() as reporter:            # in a training loop
        for step in range(steps):
            train_step()
            reporter.step(step)

    train 2>&1 | python3 reporter.py        # or as a filter on an unchanged trainer's output

`step` only notes the time. A background thread does the rest, and keeps no backlog: a write holds
the latest values, so an outage loses points and nothing else.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import json
import math
import os
import re
import signal
import statistics
import sys
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from io import BufferedIOBase
from typing import Any, cast

METRIC_PREFIX = "custom.googleapis.com/slicefleet/"
ENDPOINT = "https://monitoring.googleapis.com"
METADATA_HOST = "metadata.google.internal"
DEFAULT_INTERVAL = 60.0
SHORTEST_INTERVAL = 5.0  # the API takes one point of a series every five seconds

# Written from pulumi_slicefleet/trainers.py, which says how to write it again.
STEP_PATTERN = (
    r"completed step: *(\d+) *,"
    r"|Train step (\d+) training loss: "
    r"|step (\d+) \| step_time=[0-9.]+s \| TFLOPs"
    r"|(?:\[epoch=(?:\d+)\])?\[batch=(\d+)(?:/(?:\d+))?"
    r"|step: +(\d+) .*loss: .*tps: .*mfu: "
    r"|process +\d+ step +(\d+)\] loss="
    r"|process +\d+ step +(\d+)\] Average step time: "
    r"|step: (\d+) \[ETA: [^ ]+ \[(?:[0-9.]+)/(?:\d+)\], loss: "
    r"|\b[Ss]tep[ =:]+(\d+)(?:/(?:\d+))?\b[^%].{0,200}\b[Ll]oss\b"
)
# fmt: off
_FORMATS = (
    ("maxtext", "step", b"completed step", rb"completed step: *(?P<step>\d+) *,"),
    ("tunix", "step", b" training loss: ", rb"Train step (?P<step>\d+) training loss: "),
    ("tunix", "step", b" | step_time=", rb"step (?P<step>\d+) \| step_time=[0-9.]+s \| TFLOPs"),
    ("composer", "step", b"[batch=", rb"(?:\[epoch=(?P<epoch>\d+)\])?\[batch=(?P<step>\d+)(?:/(?P<total>\d+))?"),  # noqa: E501
    ("torchtitan", "step", b"mfu: ", rb"step: +(?P<step>\d+) .*loss: .*tps: .*mfu: "),
    ("axlearn", "step", b"] loss=", rb"process +\d+ step +(?P<step>\d+)\] loss="),
    ("axlearn", "step", b"] Average step time", rb"process +\d+ step +(?P<step>\d+)\] Average step time: "),  # noqa: E501
    ("levanter", "step", b"Progress on:train", rb"Progress on:train (?P<step>[0-9.]+[kM]?)(?:it)?/(?P<total>[0-9.]+[kM]?)?[^ ]* rate:"),  # noqa: E501
    ("keras", "step", b"s/step", rb"(?P<step>\d+)/(?:(?P<total>\d+)|Unknown)[^/]*s/step.* - loss: "),  # noqa: E501
    ("keras", "epoch", b"Epoch ", rb"Epoch (?P<epoch>\d+)/(?P<epochs>\d+) *$"),
    ("frnn", "step", b" [ETA: ", rb"step: (?P<step>\d+) \[ETA: [^ ]+ \[(?P<done>[0-9.]+)/(?P<work>\d+)\], loss: "),  # noqa: E501
    ("other", "likely-step", b"oss", rb"\b[Ss]tep[ =:]+(?P<step>\d+(?:,\d\d\d)*)(?:/(?P<total>\d+(?:,\d\d\d)*))?\b[^%].{0,200}\b[Ll]oss\b"),  # noqa: E501
    ("tqdm", "bar", b"%|", rb"\| *(?P<step>\d+)/(?P<total>\d+) \[[0-9:]+<[^,]*, *[0-9.]+(?:(?:it|steps?|batch)/s|s/(?:it|step|batch))"),  # noqa: E501
)
# fmt: on
# End of what is written from the table.

_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,40}m")
_SECONDS = re.compile(rb"\bseconds: (\d+\.?\d*)")
_COUNT = re.compile(rb"(\d{1,18})(?:(\.\d{1,9})?([kM])|\.0*)?")
_COUNTED = ("step", "total", "epoch")
_SCALES = {b"k": 1_000, b"M": 1_000_000}
_LONGEST_PAUSE = 600.0
_TIMEOUT = 10.0
_LONGEST_LINE = 1 << 16
_LONGEST_ANSWER = 1 << 16


class Reporter:
    """Reports one process's steps. Nothing that it does raises or waits, except `close`.

    An argument left out comes from the environment: SLICEFLEET_REPORT, _REPORT_INTERVAL,
    _REPORT_ENDPOINT, _REPORT_TOKEN, _PROJECT, _LOCATION, _CLUSTER and _JOB. Without a token, it
    asks the metadata server. The environment switches on only slice 0, worker 0 (SLICEFLEET_SLICE,
    _WORKER), since every host runs the same step. Two that write at once need a `task` each.
    """

    def __init__(
        self,
        *,
        enabled: bool | None = None,
        interval: float | None = None,
        project: str | None = None,
        location: str | None = None,
        cluster: str | None = None,
        job: str | None = None,
        task: str | None = None,
        endpoint: str | None = None,
        token: Callable[[], str] | None = None,
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        def setting(name: str, default: str = "") -> str:
            return environ.get(f"SLICEFLEET_{name}") or default

        self._steps: collections.deque[tuple[Any, Any, float]] = collections.deque(maxlen=256)
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._warned: set[str] = set()
        self._written_at = -math.inf
        self.interval = self._checked_interval(interval or setting("REPORT_INTERVAL") or None)
        self._endpoint = (endpoint or setting("REPORT_ENDPOINT", ENDPOINT)).rstrip("/")
        fixed = setting("REPORT_TOKEN")
        metadata = MetadataToken(environ.get("GCE_METADATA_HOST") or METADATA_HOST)
        self._token = token or ((lambda: fixed) if fixed else metadata)
        slice_, worker = setting("SLICE", "0"), setting("WORKER", "0")
        self._labels = {
            "project_id": project or setting("PROJECT"),
            "location": location or setting("LOCATION", "global"),
            "namespace": cluster or setting("CLUSTER", "none"),
            "job": job or setting("JOB"),
            "task_id": task or f"{slice_}-{worker}",
        }
        if enabled is None:
            enabled = setting("REPORT").lower() in ("1", "true") and slice_ == worker == "0"
        if enabled:
            self._start()

    @property
    def enabled(self) -> bool:
        return self._thread is not None

    def step(self, number: Any, seconds: Any = None) -> None:
        """Step `number` is done. Without `seconds`, it took the time since the last call."""
        # Even int() waits on the device when `number` is an array, so the thread converts it.
        self._steps.append((number, seconds, time.monotonic()))

    def close(self, timeout: float = 2 * SHORTEST_INTERVAL) -> None:
        """Write the last step, waiting for that no longer than `timeout` seconds."""
        self._stop.set()
        if self._thread:
            self._thread.join(timeout)

    def __enter__(self) -> Reporter:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _start(self) -> None:
        if not (self._labels["project_id"] and self._labels["job"]):
            self._warn("setup", "off, since SLICEFLEET_PROJECT or SLICEFLEET_JOB is not set")
            return
        thread = threading.Thread(target=self._run, name="slicefleet-reporter", daemon=True)
        try:
            thread.start()
        except RuntimeError as error:
            self._warn("setup", f"off: {error}")
        else:
            self._thread = thread

    def _checked_interval(self, given: float | str | None) -> float:
        if given is None:
            return DEFAULT_INTERVAL
        try:
            if SHORTEST_INTERVAL <= (seconds := float(given)) <= 86_400:
                return seconds
        except (TypeError, ValueError):
            seconds = math.nan
        used = SHORTEST_INTERVAL if seconds < SHORTEST_INTERVAL else DEFAULT_INTERVAL
        self._warn("interval", f"an interval is 5 s to a day, not {given!r}; using {used:g} s")
        return used

    def _run(self) -> None:
        pause = self.interval
        while True:
            last = self._stop.is_set()
            pause = self.interval if self._write() else min(2 * pause, _LONGEST_PAUSE)
            if last:
                return
            self._stop.wait(max(pause, self.interval))
            time.sleep(max(0.0, self._written_at + SHORTEST_INTERVAL - time.monotonic()))

    def _write(self) -> bool:
        """One request with the latest values. False means that the server needs a rest."""
        try:
            project = urllib.parse.quote(self._labels["project_id"], safe=":")
            request = urllib.request.Request(
                f"{self._endpoint}/v3/projects/{project}/timeSeries",
                headers={"Content-Type": "application/json"},
            )
            request.add_unredirected_header("Authorization", f"Bearer {self._token()}")
            request.data = json.dumps({"timeSeries": self._series()}).encode()
            with urllib.request.urlopen(request, timeout=_TIMEOUT):
                return True
        except urllib.error.HTTPError as error:
            self._warn(f"http {error.code}", f"HTTP {error.code}: {_reason(error)}")
            # A 400 may have stored the other points, and sending any of them again would fail.
            return error.code == 400
        except Exception as error:
            self._warn(type(error).__name__, f"cannot write: {error}")
            return False
        finally:
            self._written_at = time.monotonic()

    def _series(self) -> list[dict[str, Any]]:
        values: dict[str, dict[str, object]] = {"heartbeat": {"int64Value": "1"}}
        try:
            number, seconds = _latest(self._steps.copy())
        except Exception as error:
            self._warn("step", f"a step or its time is not a number: {error}")
        else:
            if number is not None:
                values["step"] = {"int64Value": str(number)}
            if seconds is not None:
                values["step_seconds"] = {"doubleValue": seconds}
        now = datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")  # noqa: UP017 (3.9)
        return [
            {
                "metric": {"type": METRIC_PREFIX + name},
                "resource": {"type": "generic_task", "labels": self._labels},
                "metricKind": "GAUGE",
                "points": [{"interval": {"endTime": now}, "value": value}],
            }
            for name, value in values.items()
        ]

    def _warn(self, kind: str, text: str) -> None:
        """Once for each kind of trouble, so that a long outage does not flood the log."""
        if kind not in self._warned:
            self._warned.add(kind)
            with contextlib.suppress(Exception):
                # Not print(): a daemon thread that holds stderr's lock aborts Python's exit.
                os.write(2, f"slicefleet reporter: {text[:500]}\n".encode(errors="replace"))


class MetadataToken:
    """The access token of the account that the machine or pod runs as, kept until near its end."""

    def __init__(self, host: str) -> None:
        self._url = f"http://{host}/computeMetadata/v1/instance/service-accounts/default/token"
        self._token = ""
        self._good_until = -math.inf

    def __call__(self) -> str:
        if time.monotonic() >= self._good_until:
            request = urllib.request.Request(self._url, headers={"Metadata-Flavor": "Google"})
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(request, timeout=_TIMEOUT) as response:
                answer = json.loads(response.read(_LONGEST_ANSWER))
            self._token = answer["access_token"]
            self._good_until = time.monotonic() + answer["expires_in"] - 60
        return self._token


def _latest(steps: collections.deque[tuple[Any, Any, float]]) -> tuple[int | None, float | None]:
    """The last step's number, and the recent time of a step."""
    if not steps:
        return None, None
    times = []
    before: tuple[int, float] | None = None
    for number, seconds, at in steps:
        if seconds is not None:
            times.append(float(seconds))
        elif before and int(number) > before[0]:
            times.append((at - before[1]) / (int(number) - before[0]))
        if before is None or int(number) != before[0]:
            before = (int(number), at)
    times = [seconds for seconds in times if 0 < seconds < math.inf][-50:]
    return int(steps[-1][0]), statistics.median(times) if times else None


def _reason(error: urllib.error.HTTPError) -> str:
    try:
        with error:
            return str(json.loads(error.read(_LONGEST_ANSWER))["error"]["message"])
    except Exception:
        return str(error.reason)


class _KnownSteps:
    """Finds the steps of the trainers in the table, in one output's lines."""

    def __init__(self) -> None:
        self._formats = [(*row[:3], re.compile(row[3])) for row in _FORMATS]
        self._epochs: dict[str, int] = {}
        self._has_step_lines = False

    def __call__(self, line: bytes) -> int | None:
        for trainer, kind, cue, pattern in self._formats:
            at = line.find(cue)
            if at < 0 or (kind == "bar" and self._has_step_lines):  # then it counts something else
                continue
            if found := pattern.search(_COLOUR.sub(b"", line[max(at - 400, 0) : at + 2_000])):
                step, total, epoch = (_count(found.groupdict().get(name)) for name in _COUNTED)
                if step is None:
                    self._epochs[trainer] = epoch or 1
                    return None
                self._has_step_lines |= kind != "bar"
                return ((epoch or self._epochs.get(trainer, 1)) - 1) * (total or 0) + step
        return None


def _by_pattern(pattern: str) -> Callable[[bytes], int | None]:
    regex = re.compile(pattern.encode())

    def step_in(line: bytes) -> int | None:
        found = regex.search(line) or regex.search(_COLOUR.sub(b"", line))
        if found is None:
            return None
        return _count(found.groupdict().get("step") or next(filter(None, found.groups()), None))

    return step_in


def _count(text: bytes | None) -> int | None:
    """Such as `1200`, `1,200` or, rounded as tqdm does, `1.20k`."""
    found = _COUNT.fullmatch((text or b"").replace(b",", b""))
    if found and found[3]:
        return round(float(found[0][:-1]) * _SCALES[found[3]])
    return int(found[1]) if found else None


def relay(source: BufferedIOBase, sink: BufferedIOBase, reporter: Reporter, pattern: str) -> None:
    """Copy a trainer's output through unchanged, and report the steps in it."""
    step_in: Callable[[bytes], int | None]
    step_in = _KnownSteps() if pattern == STEP_PATTERN else _by_pattern(pattern)
    unfinished = b""
    while chunk := source.read1(_LONGEST_LINE):
        with contextlib.suppress(OSError):  # keep reading: a closed pipe would kill the trainer
            sink.write(chunk)
            sink.flush()
        if not reporter.enabled:
            continue
        *lines, unfinished = (unfinished + chunk).replace(b"\r", b"\n").split(b"\n")
        unfinished = unfinished[-_LONGEST_LINE:]
        steps = [(n, _SECONDS.search(line)) for line in lines if (n := step_in(line)) is not None]
        for index, (number, seconds) in enumerate(steps, 1):
            # Lines that came together, as a bar's do, cannot be timed by when they came.
            if seconds or index == len(steps):
                reporter.step(number, seconds and seconds[1])


def main() -> None:
    parser = argparse.ArgumentParser(description="Copy input to output and report its steps.")
    parser.add_argument("--interval", metavar="SECONDS", help="between writes [60]")
    parser.add_argument("--pattern", help="a regular expression whose group is the step number")
    arguments = parser.parse_args()
    # The trainer's last words, as it saves a checkpoint, come after the signal.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.SIG_IGN)
    # A task of its own, since the trainer may import this file and write too.
    with Reporter(interval=arguments.interval, task="output") as reporter:
        pattern = arguments.pattern or os.environ.get("SLICEFLEET_REPORT_PATTERN") or STEP_PATTERN
        if not _has_group(pattern):
            reporter._warn("pattern", f"{pattern!r} is no pattern with a group; using the default")
            pattern = STEP_PATTERN
        source, sink = (cast(BufferedIOBase, file.buffer) for file in (sys.stdin, sys.stdout))
        relay(source, sink, reporter, pattern)


def _has_group(pattern: str) -> bool:
    try:
        return re.compile(pattern.encode()).groups > 0
    except re.error:
        return False


if __name__ == "__main__":
    main()
