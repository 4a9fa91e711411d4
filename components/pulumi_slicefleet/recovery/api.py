"""Kubernetes' API from inside a pod, and a copy of a collection that a watch keeps current."""

import json
import logging
import os
import ssl
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from pulumi_slicefleet.plain_data import Json

T = TypeVar("T")

TROUBLE = (OSError, HTTPException, ValueError)
"""What a call can raise, whatever became of the connection."""

_WATCH_SECONDS = 300
_OVERTAKEN = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)

_log = logging.getLogger(__name__)


class Changes(Protocol):
    def change(self, method: str, path: str, body: Json | None = None) -> bool: ...


class Api:
    def __init__(self, account: Path) -> None:
        host, port = (os.environ[f"KUBERNETES_SERVICE_{each}"] for each in ("HOST", "PORT"))
        self._url = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
        self._token = account / "token"
        trust = ssl.create_default_context(cafile=account / "ca.crt")
        # Since Python 3.13 this refuses the certificate authorities of older clusters.
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
        )

    def open(self, method: str, path: str, body: Json | None = None, **query: str) -> HTTPResponse:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            f"{self._url}{path}?{urllib.parse.urlencode(query)}",
            data=None if body is None else json.dumps(body).encode(),
            # The kubelet replaces the token as it ages.
            headers={"Authorization": f"Bearer {self._token.read_text()}", "Content-Type": kind},
            method=method,
        )
        answer: HTTPResponse = self._opener.open(
            request, timeout=_WATCH_SECONDS + 30 if "watch" in query else 60
        )
        return answer

    def change(self, method: str, path: str, body: Json | None = None) -> bool:
        """False if it failed. Whatever is still wanted then is asked for again next round."""
        try:
            with self.open(method, path, body):
                return True
        except urllib.error.HTTPError as error:
            with error:
                if error.code not in _OVERTAKEN:
                    _log.warning("%s %s: %s %s", method, path, error.code, error.read(500))
        except TROUBLE as error:
            _log.warning("%s %s: %s", method, path, error)
        return False


class Mirror(Generic[T]):
    """`digest` cuts each object down, since there may be tens of thousands."""

    def __init__(
        self,
        api: Api,
        path: str,
        digest: Callable[[Json], T],
        changed: threading.Event,
        labels: str,
    ) -> None:
        self._api, self._path, self._digest, self._changed = api, path, digest, changed
        self._labels, self._lock = labels, threading.Lock()
        self._items: dict[str, T] = {}
        self._removed: list[T] = []
        self.is_current = False
        threading.Thread(target=self._follow, daemon=True).start()

    def read(self) -> tuple[list[T], list[T]]:
        """What exists, and the last state of what has gone since the last call."""
        with self._lock:
            removed, self._removed = self._removed, []
            return list(self._items.values()), removed

    def _follow(self) -> None:
        while True:
            try:
                version: str | None = self._list()
                while version:
                    version = self._watch(version)
            except Exception as error:  # a thread that ended would leave the copy stale for good
                _log.warning("Cannot follow %s: %r", self._path, error)
            self.is_current = False
            time.sleep(1)

    def _list(self) -> str:
        items: dict[str, T] = {}
        query = {"labelSelector": self._labels, "limit": "500"}
        while True:
            with self._api.open("GET", self._path, None, **query) as answer:
                page = json.load(answer)
            for each in page["items"]:
                items |= self._digested(each)
            if not (more := page["metadata"].get("continue")):
                break
            query["continue"] = more
        with self._lock:
            self._removed += [each for uid, each in self._items.items() if uid not in items]
            self._items, self.is_current = items, True
        self._changed.set()
        return str(page["metadata"]["resourceVersion"])

    def _watch(self, version: str) -> str | None:
        """Where to go on from, or None if that is too long ago."""
        with self._api.open(
            "GET",
            self._path,
            watch="true",
            labelSelector=self._labels,
            resourceVersion=version,
            allowWatchBookmarks="true",
            timeoutSeconds=str(_WATCH_SECONDS),
        ) as answer:
            for event in map(json.loads, answer):
                if event["type"] == "ERROR":
                    return None
                version = event["object"]["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self._note(event["object"], is_gone=event["type"] == "DELETED")
        return version

    def _note(self, thing: Json, *, is_gone: bool) -> None:
        digested = self._digested(thing)
        with self._lock:
            self._items |= digested
            if is_gone and thing["metadata"]["uid"] in self._items:
                self._removed.append(self._items.pop(thing["metadata"]["uid"]))
        self._changed.set()

    def _digested(self, thing: Json) -> dict[str, T]:
        """Anyone can make a pod with labels that no JobSet would give it."""
        try:
            return {thing["metadata"]["uid"]: self._digest(thing)}
        except (ValueError, LookupError, TypeError):
            return {}
