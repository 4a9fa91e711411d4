"""Deleting a folder in which a job has written."""

import contextlib
import os
import shutil
import stat
from pathlib import Path


def remove_folder(folder: Path, *, ignore_errors: bool = False) -> None:
    """A job may leave read-only folders, which only root can empty as they are."""
    _open_to_its_owner(folder)
    for parent, names, _ in os.walk(folder):
        for name in names:
            _open_to_its_owner(Path(parent, name))
    shutil.rmtree(folder, ignore_errors=ignore_errors)


def _open_to_its_owner(path: Path) -> None:
    with contextlib.suppress(OSError):  # deleting it then says what is wrong
        if stat.S_ISDIR(mode := path.lstat().st_mode):  # never what a link leads to
            path.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)
