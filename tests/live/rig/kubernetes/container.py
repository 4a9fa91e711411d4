"""The product's local container, made number 1 in namespaces of its own."""

import contextlib
import subprocess
from pathlib import Path

import psutil

from slicefleet.backends.sandbox.jobs.container import Container

_ENTER = 'mount --bind "$0" /etc/resolv.conf && hostname localhost && exec "$@"'
_NAMESPACES = ("--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc")


class IsolatedContainer(Container):
    def start_with_dns(self, resolv_conf: Path) -> None:
        self.start(launcher=["unshare", *_NAMESPACES, "sh", "-c", _ENTER, str(resolv_conf)])

    def passes_its_probe(self) -> bool:
        probe = self.spec.get("startupProbe")
        return not probe or not subprocess.run(probe["exec"]["command"], env=self.env).returncode

    def terminate(self) -> None:
        """`unshare` passes no signal on."""
        with contextlib.suppress(psutil.NoSuchProcess):
            for first in psutil.Process(self.pid).children():
                first.terminate()

    def freeze(self) -> None:
        """Its connections stay open and say nothing, as those of a host without power do."""
        for each in psutil.Process(self.pid).children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                each.suspend()
