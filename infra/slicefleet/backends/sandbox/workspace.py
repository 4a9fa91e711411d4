"""One stack's sandbox on disk, and the environment that keeps a run inside it.

cloud.db   what exists in the stand-in cloud
state/     Pulumi's file backend
project/   copies of Pulumi.yaml and the stack file; Pulumi runs here
plugins/   launchers of the stand-in, which only that Pulumi.yaml names
home/      PULUMI_HOME

`jobs/folders.py` has what jobs add to these.
"""

import hashlib
import os
import re
import shlex
import sys
from pathlib import Path

from pulumi_slicefleet import environment
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.findings import InvalidStackError
from pulumi_slicefleet.stackfile.project import NAMESPACE, PulumiProject, find_project
from slicefleet.backends.sandbox.conditions import Conditions
from slicefleet.backends.sandbox.jobs.folders import Folders
from slicefleet.backends.sandbox.jobs.processes import kill_marked
from slicefleet.backends.sandbox.removal import remove_folder
from slicefleet.backends.sandbox.stack_copy import PACKAGES, PASSPHRASE, project_copy, stack_copy
from slicefleet.backends.sandbox.store import Store
from slicefleet.caller import Caller
from slicefleet.engine.kept_stack import KeptStack
from slicefleet.engine.process import Engine
from slicefleet.engine.usual_program import USUAL_PROGRAM
from slicefleet.stacks import Stack

ROOT_VARIABLE = "SLICEFLEET_SANDBOX"

_LEADS_OUTSIDE = ("PULUMI_", "GOOGLE_", "GCLOUD_", "CLOUDSDK_", "KUBE", "HELM_", "SLICEFLEET_")
_HARMLESS = (
    environment.ALLOW_LOSS,
    "PULUMI_CONTINUE_ON_ERROR",
    "PULUMI_DEBUG_COMMANDS",
    "PULUMI_ENABLE_STREAMING_JSON_PREVIEW",
    "PULUMI_EXPERIMENTAL",
    "PULUMI_PARALLEL",
    "PULUMI_SKIP_CONFIRMATIONS",
)


def sandbox_root() -> Path:
    if named := os.environ.get(ROOT_VARIABLE):
        return Path(named).expanduser().resolve()
    project = find_project(Path.cwd())
    return (project.folder if project else Path.cwd()) / ".slicefleet"


def no_credentials(folder: Path) -> dict[str, str]:
    """Variables that keep Google's and Kubernetes' clients from finding the user's sign-in."""
    names = ("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_CONFIG", "KUBECONFIG")
    return dict.fromkeys(names, str(folder / "home" / "no-credentials"))


class Workspace:
    """Nothing is written until `engine` is called."""

    def __init__(self, stack_name: str) -> None:
        # A file can have a name that a stack cannot.
        self.name = re.sub(r"[^\w.-]|^[.-]|^$", "_", stack_name, flags=re.ASCII)[:100]
        self.folder = sandbox_root() / self.name
        self.store = self.folder / "cloud.db"
        self._project = self.folder / "project"
        self._copy = self._project / f"Pulumi.{self.name}.yaml"
        self._source = self.folder / "source"
        self._digest = self.folder / "source.sha256"

    @classmethod
    def last_used(cls) -> "Workspace | None":
        marks = sorted(sandbox_root().glob("*/source"), key=lambda mark: mark.stat().st_mtime_ns)
        return cls(marks[-1].parent.name) if marks else None

    @property
    def exists(self) -> bool:
        return self.store.exists()

    @property
    def outside_file(self) -> Path | None:
        """The stack file that it last ran, if that cannot be found by the stack's name."""
        text = self._source.read_text() if self._source.exists() else ""
        return Path(text) if text and Path(text).is_file() else None

    def engine(
        self,
        stack: Stack | None,
        conditions: Conditions,
        caller: Caller,
        *,
        keep_edits: bool = False,
    ) -> Engine:
        """`keep_edits` keeps what `pulumi config set` did to the copy, until the file changes."""
        if stack and stack.config.values is None:
            raise InvalidStackError(stack.config.findings)
        project = stack.project if stack else find_project(Path.cwd())
        text = stack_copy(stack.text if stack else b"")
        try:
            self._lay_out(project)
            is_edited = self._copy_stack(stack, text, keep_edits)
        except OSError as error:
            raise SlicefleetError(
                f"Cannot write the sandbox {self.folder}: {error.strerror}.",
                f"Set {ROOT_VARIABLE} to a folder that you can write to.",
            ) from None
        shown = stack.path.absolute() if stack and not is_edited else self._copy
        env = self._environment(conditions) | {environment.STACK_FILE: str(shown)}
        program = project.folder if project else None
        kept = KeptStack(stack, text.encode()) if stack else None
        return Engine(self._project, self.name, env, caller, kept=kept, program_folder=program)

    def has_state(self, stack: Stack | None) -> bool:
        project = stack.project if stack else find_project(Path.cwd())
        stacks = self.folder / "state" / ".pulumi" / "stacks"
        return (stacks / (project.name if project else NAMESPACE) / f"{self.name}.json").exists()

    def remove(self) -> None:
        """The store goes first, so that a command that follows a job starts no new supervisor."""
        try:
            self.store.unlink(missing_ok=True)
            kill_marked(Folders(self.folder).jobs)
            remove_folder(self.folder)
        except OSError as error:
            raise SlicefleetError(
                f"Cannot delete the sandbox {self.folder}: {error.strerror or error}.",
                "Delete that folder yourself before you use this sandbox again.",
            ) from None

    def _lay_out(self, project: PulumiProject | None) -> None:
        for name in ("state", "project", "plugins", "home"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        Store(self.store)
        _write(self.folder / ".gitignore", "*\n")
        _write(self._project / "Pulumi.yaml", project_copy(project))
        _write(self._project / "__main__.py", USUAL_PROGRAM)
        for package in PACKAGES:
            command = shlex.join(
                [sys.executable, "-P", "-m", "slicefleet.backends.sandbox.plugin", package]
            )
            launcher = self.folder / "plugins" / f"pulumi-resource-{package}"
            _write(launcher, f'#!/bin/sh\nexec {command} "$@"\n', 0o755)

    def _copy_stack(self, stack: Stack | None, text: str, keep_edits: bool) -> bool:
        """Whether the copy now differs from the user's file."""
        _write(
            self._source, "" if stack is None or _is_at_home(stack) else str(stack.path.absolute())
        )
        digest = hashlib.sha256(text.encode()).hexdigest()
        is_current = self._digest.exists() and self._digest.read_text() == digest
        if keep_edits and is_current and self._copy.exists():
            return self._copy.read_text(encoding="utf-8") != text
        _write(self._copy, text)
        _write(self._digest, digest)
        return False

    def _environment(self, conditions: Conditions) -> dict[str, str]:
        kept = {
            name: value
            for name, value in os.environ.items()
            if name in _HARMLESS or not name.startswith(_LEADS_OUTSIDE)
        }
        return {
            **kept,
            **no_credentials(self.folder),
            **conditions.environment(self.store),
            "PULUMI_BACKEND_URL": f"file://{self.folder / 'state'}",
            "PULUMI_CONFIG_PASSPHRASE": PASSPHRASE,
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "PULUMI_HOME": str(self.folder / "home"),
            "PULUMI_PYTHON_CMD": sys.executable,
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            environment.READER: "slicefleet.backends.sandbox.reader:from_environment",
        }


def _is_at_home(stack: Stack) -> bool:
    here = find_project(Path.cwd())
    return here is not None and here.stack_path(stack.name).resolve() == stack.path.resolve()


def _write(path: Path, text: str, mode: int = 0o644) -> None:
    """Whole or not at all: another run may be reading it."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_text(text, encoding="utf-8")
    partial.chmod(mode)
    partial.replace(path)
