"""The live rig's supervisor of Kueue and JobSet, against an API server that follows a script."""

from types import SimpleNamespace

import pytest

from tests.live.rig.kubernetes.client import KubeError
from tests.live.rig.kubernetes.controllers import STARTED, Controller

WEBHOOK_DOWN = 'Internal error occurred: failed calling webhook "mpod.kb.io": connection refused'


class OnePod:
    """Answers the first patch with a 500."""

    def __init__(self, message):
        self.pod, self.errors = {"metadata": {"name": "manager"}}, [message]

    def list(self, *_, **__):
        return [self.pod]

    def patch(self, kind, name, change, namespace):
        if self.errors:
            request = SimpleNamespace(method="PATCH")
            text = self.errors.pop()
            raise KubeError(SimpleNamespace(request=request, url=name, text=text, status_code=500))
        self.pod["metadata"] |= change["metadata"]


def serving(kube, folder):
    controller = Controller(SimpleNamespace(kube=kube, folder=folder), "jobset-system", "jobset")
    controller._serve = lambda _: True
    return controller


def test_a_pod_is_patched_again_once_the_webhook_listens(tmp_path):
    kube = OnePod(WEBHOOK_DOWN)
    controller = serving(kube, tmp_path)

    controller.reconcile()
    controller.reconcile()

    assert kube.pod["metadata"]["annotations"] == STARTED


def test_any_other_server_error_ends_the_supervisor(tmp_path):
    with pytest.raises(KubeError, match="etcd"):
        serving(OnePod("etcd is down"), tmp_path).reconcile()
