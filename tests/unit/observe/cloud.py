"""One loopback server that answers as Google and as a cluster's Kubernetes API."""

import json
import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from tests import tls

TOKEN = "a-test-token"
PROJECT = "my-project"
REGION, ZONE = "us-west4", "us-west4-a"
CLUSTER = f"projects/{PROJECT}/locations/{REGION}/clusters/dev"
SUBNET = f"projects/{PROJECT}/regions/{REGION}/subnetworks/dev-subnet"

NODES = "api/v1/nodes"
PODS = "api/v1/pods"
JOBSETS = "apis/jobset.x-k8s.io/v1alpha2/jobsets"
CACHES = "apis/apps/v1/namespaces/image-cache/daemonsets"

_ENDPOINTS = {
    "CONTAINER": "v1beta1/",
    "COMPUTE": "compute/v1/",
    "SERVICE_USAGE": "v1/",
    "RESOURCE_MANAGER": "v1/",
    "ARTIFACT_REGISTRY": "v1/",
    "STORAGE": "storage/v1/",
    "MONITORING": "",
}


@dataclass
class Reply:
    status: int
    body: object


def refusal(status, message="No.", reason=None, **metadata):
    """An error as Google spells it. Kubernetes' has `message` at the top."""
    details = [{"reason": reason, "metadata": metadata}] if reason else []
    error = {"code": status, "message": message, "details": details}
    return Reply(status, {"error": error, "message": message})


@dataclass
class Call:
    path: str
    query: dict
    headers: dict


class Cloud:
    def __init__(self):
        self.answers = {}
        """By path less its version: JSON, a Reply, or a function of the call that gives either."""
        self.objects = {NODES: [], PODS: [], JOBSETS: [], CACHES: []}
        self.calls = []
        self.served = dict.fromkeys(self.objects, 0)
        self.tokens = {TOKEN}
        cloud = self

        class Handler(tls.Handler):
            def serve(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                url = urlsplit(self.path)
                path = re.sub(r"^/((compute/|storage/)?(v1|v1beta1|beta)/)?", "", unquote(url.path))
                headers = {name.lower(): value for name, value in self.headers.items()}
                reply = cloud._answer(Call(path, dict(parse_qsl(url.query)), headers))
                is_text = isinstance(reply.body, str)
                self.reply(
                    reply.status, (reply.body if is_text else json.dumps(reply.body)).encode()
                )

            do_GET = do_POST = serve  # noqa: N815

        self.server = tls.Server(Handler)
        self.address = f"127.0.0.1:{self.server.server_port}"

    def environment(self):
        return {
            "GOOGLE_OAUTH_ACCESS_TOKEN": TOKEN,
            "SSL_CERT_FILE": str(tls.ca_file()),
            **{f"GOOGLE_{n}_CUSTOM_ENDPOINT": self.server.url + p for n, p in _ENDPOINTS.items()},
        }

    def fail(self, path, reply, times):
        """Give `reply` to the next calls, and then answer as before."""
        before, left = self.answers.get(path), [reply] * times
        self.answers[path] = lambda call: left.pop() if left else before or self._list(call)

    def _answer(self, call):
        self.calls.append(call)
        bearer = call.headers.get("authorization", "").removeprefix("Bearer ")
        if call.path != "token" and bearer not in self.tokens:
            return refusal(401, "Request had invalid authentication credentials.")
        answer = self.answers.get(call.path)
        if answer is None:
            answer = self._list if call.path in self.objects else refusal(404, "Not found.")
        answer = answer(call) if callable(answer) else answer
        return answer if isinstance(answer, Reply) else Reply(200, answer)

    def _list(self, call):
        matching = [each for each in self.objects[call.path] if _is_selected(each, call.query)]
        start = int(call.query.get("continue", 0))
        end = start + int(call.query["limit"])
        page = matching[start:end]
        self.served[call.path] += len(page)
        metadata = {"continue": str(end)} if end < len(matching) else {}
        if "as=Table" not in call.headers["accept"]:
            return {"metadata": metadata, "items": page}
        rows = [{"cells": [n["shown"]], "object": {"metadata": n["metadata"]}} for n in page]
        return {"metadata": metadata, "columnDefinitions": [{"name": "Status"}], "rows": rows}


def _is_selected(thing, query):
    labels = thing["metadata"].get("labels", {})
    for term in re.findall(r"(?:[^,(]|\([^)]*\))+", query.get("labelSelector", "")):
        absent, key, operator, values = re.fullmatch(
            r"(!?)(\S+)(?: (\w+) \((.*)\))?", term
        ).groups()
        found = labels.get(key) in values.split(",") if operator else key in labels
        if found == bool(absent or operator == "notin"):
            return False
    for term in filter(None, query.get("fieldSelector", "").split(",")):
        part, field, value = re.fullmatch(r"(\w+)\.(\w+)!=(.*)", term).groups()
        if thing[part].get(field, "") == value:
            return False
    return True
