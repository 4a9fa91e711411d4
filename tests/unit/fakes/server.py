"""What the fakes share: a loopback server, a record of calls, and scripted failures."""

import contextlib
import json
import math
import threading
import time
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field
from email.message import Message
from urllib.parse import parse_qsl, unquote, urlsplit

from tests import tls

DROP = object()
"""As an answer, or as a step of a stream: break the connection here."""
HANG = object()
"""As an answer: say nothing until the server recovers or stops."""


@dataclass
class Call:
    method: str
    path: str
    target: str
    """What the call is about, as the fake's `target_of` names it."""
    query: dict
    headers: Message
    body: object
    at: float = field(default_factory=time.monotonic)

    @property
    def token(self):
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        return token if scheme == "Bearer" else None


@dataclass
class Reply:
    """A body of text or bytes is sent as it is, and any other as JSON."""

    status: int
    body: object = b""
    content_type: str = "application/json"
    headers: dict = field(default_factory=dict)


@dataclass
class Refusal:
    """An error, which each fake spells as its API does. Only Google's has the last two."""

    status: int
    message: str = "No."
    reason: str | None = None
    consumer: str | None = None


@dataclass
class Stream:
    """Each step is a line (text or JSON), raw bytes, DROP, or a function to call on the way."""

    steps: Iterable


@dataclass
class NotHttp:
    data: bytes


class UnexpectedCallError(Exception):
    """The product asked for something that the test did not provide for."""


@dataclass
class _Failure:
    target: str
    method: str | None
    answer: object
    times: float

    def meets(self, call):
        return self.times > 0 and self.target == call.target and self.method in (None, call.method)


class Fake(tls.Server):
    """Serves inside a `with`, whose end fails the test if there was any violation.

    A violation is not only answered with an error, since the product may take an error calmly.
    """

    poll_seconds = 0.01

    def __init__(self, *, secure=True):
        self.calls = []
        self.violations = []
        self.writable = set()
        """The kinds of thing that the product may write."""
        self._failures = []
        self._recovered = threading.Event()
        super().__init__(_Handler, secure=secure)
        self.host = f"127.0.0.1:{self.server_port}"

    def __exit__(self, *_):
        self._recovered.set()
        self.stop()
        unmet = [each for each in self._failures if 0 < each.times < math.inf]
        problems = self.violations + [f"No call met {each}." for each in unmet]
        if problems:
            raise AssertionError("\n".join([f"The fake {type(self).__name__} found:", *problems]))

    def fail(self, target, answer, *, times=math.inf, method=None):
        """Give `answer` to the next calls about `target`. The newest failure comes first."""
        self._recovered.clear()
        self._failures.insert(0, _Failure(target, method, answer, times))

    def recover(self):
        """End the failures that were given no number of times."""
        self._failures = [each for each in self._failures if each.times < math.inf]
        self._recovered.set()

    def calls_to(self, target):
        return [call for call in self.calls if call.target == target]

    def target_of(self, path):
        return path

    def admits(self, call):
        return True

    def answer(self, call):
        """JSON, or a Reply, Refusal or Stream."""
        raise NotImplementedError

    def spell(self, refusal):
        """The body of an error."""
        return refusal.message

    def require_writable(self, kind):
        if kind not in self.writable:
            raise UnexpectedCallError(f"{kind} is not in `writable`.")

    def _respond_to(self, call):
        self.calls.append(call)
        if not self.admits(call):
            return Refusal(401, "Request had invalid authentication credentials.")
        for failure in self._failures:
            if failure.meets(call):
                failure.times -= 1
                if failure.answer is HANG:
                    self._recovered.wait()
                    return DROP
                return failure.answer
        return self.answer(call)


class _Handler(tls.Handler):
    def serve(self):
        try:
            self._send(self.server._respond_to(self._call()))
        except OSError:  # The client hung up.
            self.close_connection = True
        except Exception as error:
            why = error if isinstance(error, UnexpectedCallError) else traceback.format_exc()
            self.server.violations.append(f"{self.command} {self.path}: {why}")
            with contextlib.suppress(OSError):
                self._send(Refusal(400, str(why)))

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve  # noqa: N815

    def _call(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if body and "json" in self.headers.get("Content-Type", ""):
            body = json.loads(body)
        path, query = unquote(url.path), dict(parse_qsl(url.query))
        return Call(self.command, path, self.server.target_of(path), query, self.headers, body)

    def _send(self, answer):
        match answer:
            case _ if answer is DROP:
                self.close_connection = True
            case NotHttp(data):
                self.wfile.write(data)
                self.close_connection = True
            case Stream(steps):
                self._stream(steps)
            case Refusal(status):
                self._send(Reply(status, self.server.spell(answer)))
            case Reply(status, body, content_type, headers):
                data = _encoded(body)
                self._start(
                    status, {"Content-Type": content_type, "Content-Length": len(data), **headers}
                )
                if self.command != "HEAD":
                    self.wfile.write(data)
            case _:
                self._send(Reply(200, answer))

    def _stream(self, steps):
        self._start(200, {"Transfer-Encoding": "chunked"})
        for step in steps:
            item = step() if callable(step) else step
            if item is DROP:
                self.close_connection = True
                return
            if isinstance(item, dict | str):
                item = _encoded(item) + b"\n"
            if item:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(item), item))
        self.wfile.write(b"0\r\n\r\n")

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


def _encoded(body):
    if isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body)).encode()
