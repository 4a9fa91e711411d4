"""Where one sandbox keeps what its jobs read and write."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Folders:
    root: Path
    """The sandbox's own, which holds its store."""

    @property
    def jobs(self) -> Path:
        return self.root / "jobs"

    @property
    def supervisor_lock(self) -> Path:
        return self.jobs / "supervisor.lock"

    @property
    def supervisor_log(self) -> Path:
        return self.jobs / "supervisor.log"

    @property
    def buckets(self) -> Path:
        return self.root / "buckets"

    @property
    def pods(self) -> Path:
        return self.jobs / "pods"

    def file_system(self, claim: str) -> Path:
        return self.root / "file-systems" / claim

    def config_map(self, name: str) -> Path:
        return self.jobs / "config-maps" / name

    def pod(self, uid: str) -> Path:
        """Its disk, which goes when it ends."""
        return self.pods / uid

    def log(self, uid: str) -> Path:
        return self.jobs / "logs" / f"{uid}.log"
