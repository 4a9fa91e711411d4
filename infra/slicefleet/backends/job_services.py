"""What jobs need of a backend."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from pulumi_slicefleet.plain_data import Json

if TYPE_CHECKING:
    from pulumi_slicefleet.clients.kubernetes import Kubernetes


class JobServices(Protocol):
    def kubernetes(self) -> "Kubernetes":
        """A client of the fleet's cluster."""

    def registry_token(self) -> str:
        """The password of Google's image registries. No other registry is sent it."""

    def store_code(self, bucket: str, name: str, archive: bytes) -> None:
        """An object that already has the name is kept: another job may be reading it."""

    def log_entries(self, query: str, *, newest_first: bool, page_size: int) -> Iterator[Json]:
        """Stored entries, read as they are asked for. Query and entries are Cloud Logging's."""
