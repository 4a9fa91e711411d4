import json
import os
import threading
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml

from slicefleet.jobs.read import watching
from tests import tls
from tests.unit.jobs.server import TOKEN, Cloud


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("GOOGLE_", "CLOUDSDK_")):
            monkeypatch.delenv(name)


@pytest.fixture
def write_stack(tmp_path):
    def write(**keys):
        ours = {"name": "dev", "slices": {"np": {"type": "v5litepod-16", "count": 4}}} | keys
        config = {"gcp:project": "my-project", "gcp:zone": "us-central2-b"}
        config |= {f"slicefleet:{key}": value for key, value in ours.items()}
        path = tmp_path / "Pulumi.dev.yaml"
        path.write_text(yaml.safe_dump({"config": config}))
        return path

    return write


@pytest.fixture
def stack(write_stack):
    return write_stack(jobs={"image": "trainer:1"})


@pytest.fixture
def dry_run(slicefleet, stack):
    """`job submit --dry-run --json` on two slices; `write_stack` may rewrite the stack first."""

    def run(*flags, name="run", command=("true",)):
        fixed = ("job", "submit", stack, "--dry-run", "--json", "--slices", 2)
        return slicefleet(*fixed, *flags, "--", name, *command)

    return run


@pytest.fixture
def cloud(monkeypatch):
    made = Cloud()
    monkeypatch.setenv("GOOGLE_OAUTH_ACCESS_TOKEN", TOKEN)
    monkeypatch.setenv("SSL_CERT_FILE", str(tls.ca_file()))
    for service, path in (("CONTAINER", "v1beta1"), ("LOGGING", "v2"), ("STORAGE", "storage/v1")):
        monkeypatch.setenv(f"GOOGLE_{service}_CUSTOM_ENDPOINT", f"{made.url}{path}/")
    monkeypatch.setattr(watching, "PAUSE_SECONDS", 0.01)
    yield made
    made.stop()


@pytest.fixture
def job(slicefleet, stack, cloud):
    """`job("wait", "run")` runs `slicefleet job wait STACK run`."""
    return lambda verb, *args: slicefleet("job", verb, stack, *args)


class Registry(ThreadingHTTPServer):
    """Has `team/trainer:1`, and shows it to the bearer of a token from its own realm."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RegistryHandler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.realm = f"http://{self.host}/token"
        self.references = {"1"}
        self.token_requests = []
        self.canned = None


class _RegistryHandler(tls.Handler):
    def do_GET(self):  # noqa: N802
        url, registry = urlsplit(self.path), self.server
        if registry.canned:
            self.reply(*registry.canned)
        elif url.path == "/token":
            registry.token_requests.append(
                (dict(parse_qsl(url.query)), self.headers["Authorization"])
            )
            self.reply(200, b'{"token": "pull"}')
        elif self.headers["Authorization"] != "Bearer pull":
            self.send_response(401)
            self.send_header("WWW-Authenticate", f'Bearer realm="{registry.realm}",service="here"')
            self.send_header("Content-Length", "0")
            self.end_headers()
        elif url.path.removeprefix("/v2/team/trainer/manifests/") in registry.references:
            self.reply(200, b"{}", "application/vnd.oci.image.index.v1+json")
        else:
            self.reply(404, json.dumps({"errors": [{"code": "MANIFEST_UNKNOWN"}]}).encode())


@pytest.fixture
def registry():
    with Registry() as made:
        threading.Thread(target=made.serve_forever, args=(0.02,), daemon=True).start()
        yield made
        made.shutdown()
