"""A real Prometheus on loopback, loaded with made-up series of one sample a minute."""

import contextlib
import json
import struct
import subprocess
import time
import urllib.parse
import urllib.request

START = int(time.time()) - 4 * 3600
MINUTES = 120
# Not a port that was found free, which another lane could take before Prometheus does.
ADDRESS = "127.0.0.97:9090"


@contextlib.contextmanager
def prometheus(program, folder, series):
    """`series` pairs labels with `{minute: value}`. Yields a function from a query to its results:
    pairs of labels and the minutes at which the query gave them."""
    (folder / "prometheus.yml").write_text("{}")
    flags = [f"--web.listen-address={ADDRESS}", "--web.enable-remote-write-receiver"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, data=None):
        with direct.open(f"http://{ADDRESS}/{path}", data, timeout=60) as response:
            return response.read()

    def query(promql):
        span = {"query": promql, "start": START, "end": START + 60 * (MINUTES - 1), "step": 60}
        answer = json.loads(call("api/v1/query_range", urllib.parse.urlencode(span).encode()))
        return [
            (each["metric"], {(at - START) // 60: float(value) for at, value in each["values"]})
            for each in answer["data"]["result"]
        ]

    with subprocess.Popen([program, *flags, "--log.level=warn"], cwd=folder) as process:
        try:
            deadline = time.monotonic() + 120
            while not _answers(call):
                assert process.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.1)
            call("api/v1/write", _remote_write(series))
            yield query
        finally:
            process.kill()


def _answers(call):
    try:
        return call("-/ready")
    except OSError:
        return False


def _remote_write(series):
    """Prometheus's WriteRequest, as a snappy block of one literal."""
    body = b""
    for labels, values in series:
        pairs = [_field(1, k.encode()) + _field(2, v.encode()) for k, v in sorted(labels.items())]
        samples = [
            b"\x09" + struct.pack("<d", value) + b"\x10" + _varint((START + 60 * minute) * 1000)
            for minute, value in sorted(values.items())
        ]
        fields = [_field(1, pair) for pair in pairs] + [_field(2, sample) for sample in samples]
        body += _field(1, b"".join(fields))
    return _varint(len(body)) + b"\xfc" + struct.pack("<I", len(body) - 1) + body


def _field(number, data):
    return bytes([number << 3 | 2]) + _varint(len(data)) + data


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
