"""The cluster's Kubernetes API, reached with Google's token. No kubeconfig is read or written."""

import contextlib
import json
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from kubernetes.client import ApiClient, ApiException, Configuration
from urllib3.exceptions import HTTPError, MaxRetryError
from urllib3.util import Retry

from pulumi_slicefleet.clients.credentials import SIGN_IN
from pulumi_slicefleet.clients.gke import find_cluster
from pulumi_slicefleet.clients.google import RETRIES, Google, trusted_certificates
from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.plain_data import Json
from pulumi_slicefleet.spec.site import Site

if TYPE_CHECKING:
    from websocket import WebSocket

TIMEOUT = (10.0, 60.0)
"""Seconds to connect, and to wait for data. The client has no default."""
PAGE_SIZE = 500

WHOLE = "application/json"
METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1"

_LONGEST_LINE = 2**20
_TRY_AGAIN = "Check the network and that the control plane is up, then try again."
_FIXES = {
    401: SIGN_IN,
    403: "Ask for roles/container.developer on the project, or for that right through RBAC.",
}


class KubernetesError(UnreachableError):
    """Kubernetes answered, with an error."""

    def __init__(self, doing: str, error: ApiException) -> None:
        self.code: int = error.status or 0
        self.said = _status_message(error)
        super().__init__(
            f"Could not {doing}: Kubernetes answered {self.code}: {self.said.rstrip('.')}.",
            _FIXES.get(self.code, _TRY_AGAIN if self.code == 429 or self.code >= 500 else ""),
        )


class Kubernetes:
    """One cluster's API, in plain JSON. In each method, `doing` completes "Could not ...".

    The generated models are left out: they take far longer to import and to fill than the call.
    """

    def __init__(self, client: ApiClient) -> None:
        self._client = client

    def __enter__(self) -> Self:
        self._client.__enter__()  # type: ignore[no-untyped-call]
        return self

    def __exit__(self, *failure: object) -> None:
        self._client.__exit__(*failure)  # type: ignore[no-untyped-call]

    def get(self, path: str, doing: str) -> Json | None:
        """None where there is no such object."""
        try:
            return self.send("GET", path, doing)
        except KubernetesError as error:
            if error.code == 404:
                return None
            raise

    def list(
        self, path: str, doing: str, *, labels: str = "", fields: str = "", form: str = WHOLE
    ) -> Iterator[Json]:
        """Every object under `path`, a page at a time; for a `TABLE`, every row."""
        query = {"labelSelector": labels, "fieldSelector": fields, "limit": str(PAGE_SIZE)}
        while True:
            page = self._page(path, doing, query, form)
            if form == TABLE:
                columns = [column["name"] for column in page.get("columnDefinitions") or ()]
                for row in page.get("rows") or ():
                    yield row["object"] | {"cells": dict(zip(columns, row["cells"], strict=True))}
            else:
                yield from page.get("items") or ()
            query["continue"] = page["metadata"].get("continue", "")
            if not query["continue"]:
                return

    def list_if_served(
        self, path: str, doing: str, *, labels: str = "", fields: str = ""
    ) -> Sequence[Json] | None:
        """None where the cluster has no such kind."""
        try:
            return list(self.list(path, doing, labels=labels, fields=fields))
        except KubernetesError as error:
            if error.code == 404:
                return None
            raise

    def send(
        self, method: str, path: str, doing: str, body: Json | None = None, /, **query: str
    ) -> Json:
        with _explained(doing):
            data = self._open(method, path, query, _headers(method), body).data
        if (answer := _json_object(data)) is None:
            raise UnreachableError(f"Could not {doing}: the answer is not Kubernetes'.")
        return answer

    def lines(
        self, path: str, doing: str, query: Mapping[str, str], silence_seconds: float = TIMEOUT[1]
    ) -> Generator[str, None, None]:
        """Each as it comes. A connection that breaks or falls silent raises, mid-line or not."""
        with _explained(doing):
            response = self._open("GET", path, query, _headers("GET"), wait=silence_seconds)
            with contextlib.closing(response):
                for line in _split(response):
                    yield line.decode(errors="replace")

    def websocket(
        self, path: str, doing: str, query: Sequence[tuple[str, str]], protocol: str
    ) -> "WebSocket":
        """An open connection to a subresource that streams, such as a pod's `exec`."""
        from kubernetes.stream import ws_client
        from websocket import WebSocketBadStatusException, WebSocketException

        settings = self._client.configuration
        url = ws_client.get_websocket_url(f"{settings.host}{path}", query)  # type: ignore[no-untyped-call]
        token = settings.get_api_key_with_prefix("BearerToken")
        headers = {"authorization": token, "sec-websocket-protocol": protocol}
        with _explained(doing):
            try:
                opened: WebSocket = ws_client.create_websocket(settings, url, headers)  # type: ignore[no-untyped-call]
            except WebSocketBadStatusException as error:
                said = (error.resp_body or b"").decode(errors="replace")
                raise ApiException(error.status_code, said or "no reason", body=said) from error
            except (WebSocketException, OSError) as error:
                raise ApiException(reason=str(error)) from error
        return opened

    def _page(self, path: str, doing: str, query: Mapping[str, str], form: str) -> Json:
        with _explained(doing):
            data = self._open("GET", path, query, {"Accept": form, "Accept-Encoding": "gzip"}).data
        page = _json_object(data) or {}
        if not {"items", "rows"} & page.keys():
            raise UnreachableError(f"Could not {doing}: the answer is not Kubernetes'.", _TRY_AGAIN)
        return page

    def _open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        headers: dict[str, str],
        body: Json | None = None,
        wait: float = TIMEOUT[1],
    ) -> Any:
        """urllib3's response, yet to be read. Call it, and read that, inside `_explained`."""
        request = self._client.param_serialize(
            method,
            path,
            query_params=[(name, value) for name, value in query.items() if value],
            header_params=headers,
            body=body,
            auth_settings=["BearerToken"],
        )
        answer = self._client.call_api(*request, _request_timeout=(TIMEOUT[0], wait))
        if not 200 <= answer.status < 300:
            answer.read()  # type: ignore[no-untyped-call]
            raise ApiException(http_resp=answer)
        return answer.response


def connect(site: Site, config_values: Mapping[str, str]) -> Kubernetes:
    google = Google(config_values)
    if (cluster := find_cluster(google, site)) is None:
        raise UnreachableError(
            f"There is no cluster {site.name} in {site.project}, {site.region}.",
            "Make it with `slicefleet up`, or check the stack's name, project and zone.",
        )
    return client_for(cluster, google)


def client_for(cluster: Json, google: Google) -> Kubernetes:
    """A client of the DNS endpoint, which has a public certificate."""
    dns = cluster.get("controlPlaneEndpointsConfig", {}).get("dnsEndpointConfig", {})
    if not dns.get("endpoint"):
        raise UnreachableError(
            f"The cluster {cluster['name']} is {cluster.get('status')} and has no DNS endpoint.",
            "Wait until it is RUNNING; if it is, `slicefleet up` switches the endpoint on.",
        )

    def renew_token(configuration: Configuration) -> None:
        configuration.api_key["BearerToken"] = f"Bearer {google.token()}"

    configuration = Configuration(
        host=f"https://{dns['endpoint']}",
        ssl_ca_cert=trusted_certificates(),
        # Only requests that are safe to repeat are sent again after an answer.
        retries=Retry(
            total=RETRIES,
            backoff_factor=0.5,
            status_forcelist=(429, 500, 502, 503, 504),
            raise_on_status=False,
        ),
    )
    renew_token(configuration)
    configuration.refresh_api_key_hook = renew_token  # type: ignore[assignment]
    return Kubernetes(ApiClient(configuration))


@contextlib.contextmanager
def _explained(doing: str) -> Iterator[None]:
    """Turn what the client raises into an `UnreachableError`."""
    try:
        yield
    except (ApiException, HTTPError) as error:
        if isinstance(error, ApiException) and error.status:
            raise KubernetesError(doing, error) from error
        cause = error.reason if isinstance(error, ApiException | MaxRetryError) else error
        raise UnreachableError(
            f"Could not {doing}: the cluster did not answer: {cause}.", _TRY_AGAIN
        ) from error


def _headers(method: str) -> dict[str, str]:
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    return {"Accept": "application/json, */*", "Content-Type": kind}


def _json_object(data: bytes) -> Json | None:
    with contextlib.suppress(ValueError):
        if isinstance(answer := json.loads(data), dict):
            return answer
    return None


def _split(response: Any) -> Iterator[bytes]:
    rest = b""
    while chunk := response.read1(2**16):
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines
        if len(rest) > _LONGEST_LINE:
            yield rest
            rest = b""
    if rest:
        yield rest


def _status_message(error: ApiException) -> str:
    try:
        return str(json.loads(error.body or "")["message"])
    except (ValueError, KeyError, TypeError):
        return str(error.reason)
