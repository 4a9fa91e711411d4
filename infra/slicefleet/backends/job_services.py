"""What jobs need of a backend."""

import getpass
import os
import socket
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from pulumi_slicefleet.plain_data import Json

if TYPE_CHECKING:
    from pulumi_slicefleet.clients.kubernetes import Kubernetes


@dataclass(frozen=True, kw_only=True)
class Streams:
    """What a command in a worker reads, and where it writes."""

    stdout: Callable[[bytes], object]
    stderr: Callable[[bytes], object]
    stdin: int | None = None
    """A file descriptor. Left out, the command has no input."""
    terminal_size: Callable[[], os.terminal_size] | None = None
    """Gives the command a terminal, which is kept at this size. All output is then `stdout`."""


class JobServices(Protocol):
    @property
    def pulls_images(self) -> bool:
        """Where it does not, no registry is asked about a job's image."""

    def kubernetes(self) -> "Kubernetes":
        """A client of the fleet's cluster."""

    def registry_token(self) -> str:
        """The password of Google's image registries. No other registry is sent it."""

    def store_code(self, bucket: str, name: str, archive: bytes) -> None:
        """An object that already has the name is kept: another job may be reading it."""

    def log_entries(self, query: str, *, newest_first: bool, page_size: int) -> Iterator[Json]:
        """Stored entries, read as they are asked for. Query and entries are Cloud Logging's."""

    def workers_that_run(self, jobset: Json) -> tuple[int, int]:
        """How many of a job's slices run its command, and how many workers of each."""

    def run_in(self, pod: Json, container: str, command: Sequence[str], streams: Streams) -> int:
        """Run a program beside what the container runs, and return its exit code."""

    def relay(self, pod: Json, port: int, connection: socket.socket) -> None:
        """Join a connection to a port of the pod, until either end closes."""


def local_user() -> str:
    """A job's submitter where no real cluster names one: in a dry run, and in the sandbox."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"
