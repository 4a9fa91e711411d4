"""Which files `--code` leaves out: whatever any of the folder's ignore files names."""

import posixpath
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec, PathSpec

from pulumi_slicefleet.errors import SlicefleetError
from slicefleet.text_files import read_text

_NEVER_SENT = {".git", "__pycache__"}
_MAX_BYTES = 2**20


@dataclass(frozen=True)
class Ignores:
    root: Path
    git: tuple[tuple[Path, GitIgnoreSpec], ...]
    """Each with the folder that it speaks of, the innermost first."""
    gcloud: GitIgnoreSpec
    docker: PathSpec[Any]

    @classmethod
    def above(cls, root: Path) -> "Ignores":
        """The rules that reach `root` from the repository around it, and its own other files."""
        folders = [root, *root.parents]
        top = next((index for index, each in enumerate(folders) if (each / ".git").exists()), 0)
        git = [(each, _git_spec(each / ".gitignore")) for each in folders[1 : top + 1]]
        git.append((folders[top], _git_spec(folders[top] / ".git/info/exclude")))
        docker = _docker_spec(root / ".dockerignore")
        return cls(root, tuple(git), _git_spec(root / ".gcloudignore"), docker)

    def entering(self, folder: Path) -> "Ignores":
        spec = _git_spec(folder / ".gitignore")
        return replace(self, git=((folder, spec), *self.git)) if spec.patterns else self

    def excludes_folder(self, path: Path) -> bool:
        # Unlike git, Docker can take back a file from inside a folder that it left out.
        takes_back = any(pattern.include is False for pattern in self.docker.patterns)
        return self._by_git(path, "/") or (not takes_back and self._by_docker(path, "/"))

    def excludes_file(self, path: Path) -> bool:
        return self._by_git(path, "") or self._by_docker(path, "")

    def _by_git(self, path: Path, slash: str) -> bool:
        if path.name in _NEVER_SENT or self.gcloud.match_file(_below(self.root, path) + slash):
            return True
        for folder, spec in self.git:
            verdict = spec.check_file(_below(folder, path) + slash).include
            if verdict is not None:
                return verdict
        return False

    def _by_docker(self, path: Path, slash: str) -> bool:
        return self.docker.match_file(_below(self.root, path) + slash)


def _below(folder: Path, path: Path) -> str:
    return path.relative_to(folder).as_posix()


def _lines(file: Path) -> list[str]:
    return read_text(file, _MAX_BYTES).split("\n") if file.is_file() else []


def _git_spec(file: Path) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(_lines(file))
    except ValueError as error:
        raise _bad_pattern(file, error) from None


def _docker_spec(file: Path) -> PathSpec[Any]:
    """Docker's patterns all start at the folder's top, and the last one that matches wins."""
    patterns = []
    for line in map(str.strip, _lines(file)):
        path = posixpath.normpath(line.removeprefix("!").strip()).strip("/")
        if path != "." and path and not line.startswith("#"):
            sign = "!" if line.startswith("!") else ""
            patterns += [f"{sign}/{path}", f"{sign}/{path}/**"]
    try:
        return PathSpec.from_lines("gitignore", patterns)
    except ValueError as error:
        raise _bad_pattern(file, error) from None


def _bad_pattern(file: Path, error: ValueError) -> SlicefleetError:
    return SlicefleetError(f"{file}: {error}.", "Correct or remove that line.")
