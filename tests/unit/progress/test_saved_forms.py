"""However a log was saved or exported, it reads as the clean one does."""

import csv
import gzip
import io
import json
import random
import tracemalloc

import pytest
import yaml

from slicefleet.progress.options import Options
from slicefleet.progress.reading.decoding import decode
from slicefleet.progress.reading.exports import read_lines
from slicefleet.progress.watch import Follower, measure
from tests.unit.progress.logs import composer, maxtext, step_line, timestamp

LOGS = {
    "maxtext": [
        "Config param steps: 100",
        *maxtext(range(30)),
        'a "quoted", {odd} line: é',
        *(step_line(n, 2, 9 - n / 10) for n in range(20, 40)),
    ],
    "composer": [
        line
        for n in range(1, 9)
        for line in composer(
            f"[batch={n}/100]", {"loss/train/total": 9 - n, "throughput/batches_per_sec": 0.5}
        )
    ],
}


def text(lines, end="\n"):
    return end.join([*lines, ""])


def entries(lines, payload=lambda line: {"textPayload": line}, tick=1):
    pod = {"labels": {"pod_name": "run-slice-job-0-0-x7k2p"}}
    return [
        {"insertId": str(n), "resource": pod, **payload(line), "timestamp": timestamp(n // tick)}
        for n, line in enumerate(lines)
    ]


def json_lines(items):
    return text(map(json.dumps, items))


def as_csv(items, header=("timestamp", "textPayload"), **dialect):
    out = io.StringIO()
    rows = [(item["timestamp"], item["textPayload"]) for item in items]
    csv.writer(out, **dialect).writerows([header, *rows])
    return out.getvalue()


def as_yaml(items, width=30):
    return yaml.safe_dump_all(items, explicit_start=True, width=width)


def shuffled(items):
    return random.Random(0).sample(items, len(items))


FORMS = {
    "byte order mark": lambda log: text(log).encode("utf-8-sig"),
    "PowerShell": lambda log: text(log, "\r\n").encode("utf-16"),
    "Docker's stream header": lambda log: b"\x01\0\0\0\0\0\0\x01\n" + text(log).encode(),
    "UTF-16 with no mark": lambda log: text(log).encode("utf-16-be"),
    "UTF-32": lambda log: text(log).encode("utf-32"),
    "truncated by logrotate": lambda log: bytes(5000) + text(log).encode(),
    "Latin-1": lambda log: text(log).encode("latin-1"),
    "bare CR": lambda log: text(log, "\r"),
    "quoting an entry": lambda log: text([*log, json.dumps(entries(["hello"]))]),
    "no last newline": lambda log: "\n".join(log),
    "invalid bytes": lambda log: b"".join(b"\xff\0\xc3" + f"{line}\n".encode() for line in log),
    "colour": lambda log: text(
        f"\x1b[32m{line.replace(': ', ': ' + chr(27) + '[1;36m')}\x1b[0m" for line in log
    ),
    "gzip": lambda log: gzip.compress(text(log).encode()),
    "gzips joined": lambda log: b"".join(gzip.compress(f"{line}\n".encode()) for line in log),
    "gzip being written": lambda log: gzip.compress(text(log).encode())[:-8],
    "kubectl": lambda log: text(
        f"[pod/r-0-0-x7k2p/c] {timestamp(n)} {line}" for n, line in enumerate(log)
    ),
    "text, newest first": lambda log: text(log[::-1]),
    "JSON array": lambda log: json.dumps(entries(log), indent=2),
    "JSON on one line": lambda log: json.dumps(entries(log)),
    "JSON, newest first": lambda log: json.dumps(entries(log)[::-1], indent=2),
    "JSON, newest first with ties": lambda log: json.dumps(entries(log, tick=4)[::-1]),
    "JSON from PowerShell": lambda log: json.dumps(entries(log)[::-1], indent=2).encode("utf-16"),
    "JSON after a warning": lambda log: "WARNING: {x}\n" + json.dumps(entries(log)),
    "JSON cut short": lambda log: json.dumps(entries([*log, "tail"]), indent=2)[:-30],
    "JSON of the API": lambda log: json.dumps({"entries": entries(log), "nextPageToken": "x"}),
    "JSON lines in no order": lambda log: json_lines(shuffled(entries(log))),
    "JSON lines, one damaged": lambda log: '{"insertId": "x", "te\n' + json_lines(entries(log)),
    "jsonPayload": lambda log: json_lines(
        entries(log, lambda line: {"jsonPayload": {"message": line}})
    ),
    "CSV": lambda log: as_csv(entries(log)[::-1]),
    "CSV of gcloud": lambda log: as_csv(entries(log)[::-1], ("timestamp", "text_payload")),
    "CSV of a spreadsheet": lambda log: as_csv(entries(log), delimiter=";").encode("utf-8-sig"),
    "YAML": lambda log: as_yaml(entries(log)[::-1]),
    "YAML folded at every word": lambda log: as_yaml(entries(log), 5).replace("\n", "\r\n"),
}


def saved(form, lines):
    data = FORMS[form](lines)
    return data if isinstance(data, bytes) else data.encode()


class Pipe:
    def __init__(self, pieces):
        self.pieces = iter(pieces)

    def read1(self, size):
        return next(self.pieces, b"")


def read(pieces):
    follower = Follower(Options())
    follower.read(read_lines(decode(Pipe(pieces))))
    return follower.result()[0]


@pytest.mark.parametrize("piece", [7, 1 << 20])
@pytest.mark.parametrize("trainer", LOGS)
@pytest.mark.parametrize("form", FORMS)
def test_a_saved_log_reads_as_the_clean_one(form, trainer, piece):
    data, clean = saved(form, LOGS[trainer]), measure(LOGS[trainer])
    assert clean.eta_seconds == {"maxtext": 120, "composer": 184}[trainer]
    assert read(data[at : at + piece] for at in range(0, len(data), piece)) == clean


@pytest.mark.parametrize("form", ["bare CR", "JSON on one line", "CSV", "gzip"])
def test_an_enormous_line_hides_nothing(form, progress):
    log = LOGS["maxtext"]
    report = progress(saved(form, [*log[:9], "x" * 3_000_000, *log[9:]]), "--json").json
    assert report["etaSeconds"] == 120


def test_a_line_with_no_end_takes_no_more_memory_than_a_short_one():
    pieces = [b"x" * (1 << 18)] * 120 + [step_line(7).encode()]
    tracemalloc.start()
    try:
        assert read(pieces).step == 7
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", ["no last newline", "JSON lines, one damaged", "gzips joined"])
def test_a_line_is_read_before_the_log_ends(form):
    def pieces():
        yield saved(form, maxtext(range(3))).split(b'"te\n')[-1]
        pytest.fail("it waited for more")

    assert "completed step: 0" in next(read_lines(decode(Pipe(pieces())))).text


@pytest.mark.parametrize(
    ("data", "fix"),
    [
        (b"\x28\xb5\x2f\xfd....", "zstd -dc"),
        (b"\x1f\x8b\x08" + b"\xff" * 40, "compress the log again"),
    ],
)
def test_a_file_that_cannot_be_unpacked_says_why(data, fix, progress):
    outcome = progress(data)
    assert outcome.code == 1
    assert fix in outcome.err
