"""A folder of code as one archive, named for what it holds."""

import gzip
import hashlib
import io
import os
import stat
import tarfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.wording import listed
from slicefleet.jobs.build.ignore import Ignores

MAX_BYTES = 200 * 2**20
MAX_FILES = 50_000


@dataclass(frozen=True)
class Archive:
    data: bytes = field(repr=False)

    @property
    def name(self) -> str:
        """The same code has the same name, so it is stored once."""
        return f"{hashlib.sha256(self.data).hexdigest()[:32]}.tar.gz"


def pack(folder: Path) -> Archive:
    try:
        root = folder.resolve(strict=True)
        paths = _within_limits(root, _walk(root, Ignores.above(root)))
        if not paths:
            raise SlicefleetError(
                f"{folder} has no files to send.", "It is empty, or its ignore files exclude all."
            )
        buffer = io.BytesIO()
        with (
            gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=6, mtime=0) as zipped,
            tarfile.open(fileobj=zipped, mode="w") as archive,
        ):
            for path in paths:
                _add(archive, path, path.relative_to(root).as_posix())
    except OSError as error:
        raise SlicefleetError(
            f"Cannot read {error.filename or folder}: {error.strerror or error}.",
            "--code takes a folder; name what it should leave out in .gitignore.",
        ) from None
    return Archive(buffer.getvalue())


def _walk(folder: Path, ignores: Ignores) -> Iterator[Path]:
    ignores = ignores.entering(folder)
    for entry in sorted(os.scandir(folder), key=lambda each: each.name):
        path = Path(entry.path)
        if entry.is_dir(follow_symlinks=False):
            if not ignores.excludes_folder(path):
                yield from _walk(path, ignores)
        elif (entry.is_symlink() or entry.is_file()) and not ignores.excludes_file(path):
            yield path


def _within_limits(root: Path, found: Iterator[Path]) -> list[Path]:
    paths: list[Path] = []
    sizes, counts, total = Counter[str](), Counter[str](), 0
    for path in found:
        paths.append(path)
        top, size = path.relative_to(root).parts[0], path.lstat().st_size
        sizes[top] += size
        counts[top] += 1
        total += size
        if total > MAX_BYTES or len(paths) > MAX_FILES:
            largest = (sizes if total > MAX_BYTES else counts).most_common(3)
            raise SlicefleetError(
                f"--code takes at most {MAX_BYTES >> 20} MiB in {MAX_FILES:,} files, as every VM "
                f"unpacks it. The largest so far: {listed([name for name, _ in largest])}.",
                "Name data and environments in .gitignore or .gcloudignore.",
            )
    return paths


def _add(archive: tarfile.TarFile, path: Path, name: str) -> None:
    """With no owner and no time, which would make equal code differ."""
    entry, status = tarfile.TarInfo(name), path.lstat()
    if stat.S_ISLNK(status.st_mode):
        entry.type, entry.linkname = tarfile.SYMTYPE, str(path.readlink())
        archive.addfile(entry)
        return
    entry.size, entry.mode = status.st_size, 0o755 if status.st_mode & stat.S_IXUSR else 0o644
    with path.open("rb") as file:
        archive.addfile(entry, file)
