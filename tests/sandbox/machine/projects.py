"""The brought-up projects that sequences start from, on one engine and one copy of the source."""

import os
import tempfile
from pathlib import Path

from filelock import FileLock

from tests.sandbox.machine.stack import first_stack
from tests.sandbox.machine.states import FIRST_STATE
from tests.sandbox.rehearsal import Rehearsal


class Projects:
    def __init__(self, folder, pulumi=None, source=None):
        """`pulumi` is a CLI to put on PATH; `source`, a folder with `components` and `infra`."""
        self.folder = folder
        self.env = {}
        folder.mkdir(parents=True, exist_ok=True)
        if pulumi:
            self.env["PATH"] = f"{pulumi.absolute().parent}{os.pathsep}{os.environ['PATH']}"
        if source:
            self.env["PYTHONPATH"] = f"{source / 'components'}{os.pathsep}{source / 'infra'}"

    def copy(self, name, is_protected):
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))
        folder.rmdir()  # only its name is wanted
        project = self._first(is_protected).copy(folder)
        project.env |= self.env
        return project

    def _first(self, is_protected):
        folder = self.folder / ("protected" if is_protected else "unprotected")
        with FileLock(f"{folder}.lock"):
            if not (folder / FIRST_STATE).exists():
                project = Rehearsal.new(folder)
                project.env |= self.env
                first_stack(is_protected).write(project)
                project.up()
                project.pulumi("stack", "export", "--file", folder / FIRST_STATE, "--stack", "dev")
        return Rehearsal(folder)
