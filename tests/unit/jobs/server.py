"""GKE, one cluster's Kubernetes API, Cloud Logging and Cloud Storage, on loopback.

It stores objects and runs no controller: each test says what the controllers would have written.
"""

import copy
import itertools
import json
import re
from collections import defaultdict, deque
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from tests import tls

TOKEN = "test-token"
ME = "me@example.com"
CREATED = "2026-01-05T10:00:00Z"
DROP = object()
"""In a stream: break the connection here."""

_OBJECTS = re.compile(r"/apis?/.*?(?:/namespaces/default)?/([a-z]+s)(?:/([^/]+))?(?:/(\w+))?")
_PAGE = 3


@dataclass
class Call:
    method: str
    path: str
    query: dict
    body: object


class Cloud:
    def __init__(self):
        self.objects = defaultdict(dict)
        self.calls = []
        self.pods_sent = 0
        self.refusals = defaultdict(deque)
        """By (method, kind): statuses to answer with first."""
        self.watches = deque()
        """What each watch sends: events, raw bytes, DROP, or functions to call on the way."""
        self.logs = defaultdict(deque)
        """By pod: the same, for each read of its log."""
        self.entries = []
        self.uploads = {}
        self._versions = itertools.count(100)
        cloud = self

        class Handler(tls.Handler):
            def do_GET(self):  # noqa: N802
                cloud._serve(self)

            do_POST = do_PUT = do_PATCH = do_DELETE = do_GET  # noqa: N815

        self._server = tls.Server(Handler)
        self.url = self._server.url

    def stop(self):
        self._server.stop()

    def put(self, kind, thing):
        version = str(next(self._versions))
        metadata = thing["metadata"]
        metadata.setdefault("uid", f"uid-{version}")
        metadata.setdefault("creationTimestamp", CREATED)
        metadata["resourceVersion"] = version
        self.objects[kind][metadata["name"]] = thing
        return thing

    def event(self, kind, jobset):
        """A watch's step that changes a JobSet and reports it."""

        def happen():
            stored = self.put("jobsets", copy.deepcopy(jobset))
            if kind == "DELETED":
                del self.objects["jobsets"][stored["metadata"]["name"]]
            return {"type": kind, "object": stored}

        return happen

    def changes(self):
        """The calls that wrote something to the cluster."""
        return [
            (call.method, _OBJECTS.fullmatch(call.path)[1])
            for call in self.calls
            if call.method != "GET" and call.path.startswith("/api")
            if "selfsubject" not in call.path and "dryRun" not in call.query
        ]

    def _serve(self, http):
        url = urlsplit(http.path)
        body = http.rfile.read(int(http.headers.get("Content-Length", 0)))
        if body and "json" in http.headers.get("Content-Type", ""):
            body = json.loads(body)
        call = Call(http.command, url.path, dict(parse_qsl(url.query)), body)
        self.calls.append(call)
        if http.headers["Authorization"] != f"Bearer {TOKEN}":
            answer = 401, {"message": "Unauthorized"}
        elif call.path.startswith("/api"):
            answer = self._kubernetes(http, call)
        else:
            answer = self._google(http, call)
        if answer:
            http.reply(answer[0], json.dumps(answer[1]).encode())

    def _google(self, http, call):
        if "/clusters/" in call.path:
            dns = {"dnsEndpointConfig": {"endpoint": urlsplit(self.url).netloc}}
            return 200, {"name": "dev", "status": "RUNNING", "controlPlaneEndpointsConfig": dns}
        if call.path == "/v2/entries:list":
            return 200, self._entries(call.body)
        key = f"{call.path.split('/')[-2]}/{call.query['name']}"
        if call.method == "PUT":
            self.uploads[key] = call.body
            return 200, {"name": key}
        if key in self.uploads and call.query.get("ifGenerationMatch") == "0":
            return 412, {"error": {"code": 412, "message": "A precondition did not hold."}}
        http.send_response(200)
        http.send_header("Location", f"{self.url}{http.path[1:]}")
        http.send_header("Content-Length", "0")
        return http.end_headers()

    def _entries(self, request):
        """Its first page is empty, as Cloud Logging's may be."""
        terms = [
            re.fullmatch(r'([\w.]+)(=~|!~|>=|=)"(.*)"', t) for t in request["filter"].split("\n")
        ]
        found = [each for each in self.entries if all(_holds(each, *t.groups()) for t in terms)]
        found.sort(key=lambda each: each["timestamp"], reverse=request["orderBy"].endswith("desc"))
        if "pageToken" not in request:
            return {"nextPageToken": "0"}
        start = int(request["pageToken"])
        end = start + min(_PAGE, request["pageSize"])
        return {"entries": found[start:end]} | ({"nextPageToken": str(end)} if found[end:] else {})

    def _kubernetes(self, http, call):
        kind, name, part = _OBJECTS.fullmatch(call.path).groups()
        if refusals := self.refusals[call.method, part or kind]:
            return refusals.popleft(), {"message": "the test says no"}
        stored = self.objects[kind]
        if kind == "selfsubjectreviews":
            return 201, {"status": {"userInfo": {"username": ME}}}
        if "watch" in call.query:
            return _stream(http, self.watches.popleft() if self.watches else [])
        if call.method == "POST":
            if call.body["metadata"]["name"] in stored:
                return 409, {"message": "already exists"}
            return 201, call.body if "dryRun" in call.query else self.put(kind, call.body)
        if name is None:
            return 200, self._page(kind, call.query)
        if name not in stored:
            return 404, {"message": "not found"}
        if part == "log":
            reads = self.logs[name]
            return _stream(http, reads.popleft() if len(reads) > 1 else reads[0])
        if call.method == "DELETE":
            return 200, stored.pop(name)
        if call.method == "PATCH":
            if (
                call.body["metadata"]["resourceVersion"]
                != stored[name]["metadata"]["resourceVersion"]
            ):
                return 409, {"message": "the object has been modified"}
            stored[name].setdefault("status", {}).update(call.body["status"])
        return 200, stored[name]

    def _page(self, kind, query):
        found = [each for each in self.objects[kind].values() if _selected(each, query)]
        start = int(query.get("continue", 0))
        items = found[start : start + _PAGE]
        self.pods_sent += len(items) if kind == "pods" else 0
        more = {"continue": str(start + _PAGE)} if found[start + _PAGE :] else {}
        return {"items": items, "metadata": {"resourceVersion": str(next(self._versions)), **more}}


def _field(thing, path):
    for key in path.split("."):
        thing = thing.get(key, {})
    return thing or ""


def _holds(entry, path, operator, value):
    field = _field(entry, path)
    if "~" in operator:
        return bool(re.search(value, field)) == (operator == "=~")
    return field == value if operator == "=" else field >= value


def _selected(thing, query):
    def terms(name):
        return [each.partition("=") for each in query.get(name, "").split(",") if each]

    labels = thing["metadata"].get("labels", {})
    return all(_field(thing, key) == value for key, _, value in terms("fieldSelector")) and all(
        labels.get(key) == value if equals else key in labels
        for key, equals, value in terms("labelSelector")
    )


def _stream(http, steps):
    http.send_response(200)
    http.send_header("Transfer-Encoding", "chunked")
    http.end_headers()
    for step in steps:
        item = step() if callable(step) else step
        if item is DROP:
            http.close_connection = True
            return
        if isinstance(item, dict | str):
            item = f"{json.dumps(item) if isinstance(item, dict) else item}\n".encode()
        if item:
            http.wfile.write(b"%x\r\n%s\r\n" % (len(item), item))
    http.wfile.write(b"0\r\n\r\n")
