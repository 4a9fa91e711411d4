import os
import socket

import pytest

from tests.unit.fakes import timing
from tests.unit.fakes.google import Google
from tests.unit.fakes.registry import Registry
from tests.unit.fakes.time_series import TimeSeries


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    """Fail a test that tries to reach anything but this machine, before a packet is sent."""
    resolve = socket.getaddrinfo

    def guarded(host, *args, **kwargs):
        if host not in (None, "localhost", "::1") and not str(host).startswith("127."):
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def no_outside_settings(monkeypatch):
    ours = ("GOOGLE_", "GCLOUD_", "CLOUDSDK_", "SLICEFLEET_")
    for name in list(os.environ):
        if name.startswith(ours) or "_proxy" in name.lower():
            monkeypatch.delenv(name)


@pytest.fixture
def cloud(no_outside_settings, monkeypatch):
    """The fake Google, with every client pointed at it, a token of its own and no pauses."""
    monkeypatch.setattr("google.auth.default", lambda *_: pytest.fail("looked for credentials"))
    timing.skip_pauses(monkeypatch)
    with Google() as google:
        for name, value in google.environment().items():
            monkeypatch.setenv(name, value)
        yield google


@pytest.fixture
def kube(cloud):
    """The fake Kubernetes. The product finds it once `cloud` describes a cluster."""
    return cloud.kubernetes


@pytest.fixture
def monitoring(no_outside_settings):
    """The fake Google for the reporter: plain HTTP, as a metadata server is, and open to points."""
    with Google(secure=False) as google:
        google.time_series = TimeSeries()
        yield google


@pytest.fixture
def registry(no_outside_settings):
    with Registry() as made:
        yield made
