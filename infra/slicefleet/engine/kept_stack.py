"""The stack as a command found it, for all its runs: the file may be edited meanwhile."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pulumi_slicefleet import environment
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.stackfile.project import find_project
from slicefleet.stacks import Stack


@dataclass(frozen=True)
class KeptStack:
    stack: Stack
    config: bytes
    """What Pulumi is to read."""

    @contextlib.contextmanager
    def written_out(self) -> Iterator[tuple[list[str], dict[str, str]]]:
        """Gives the flags and the variables that have a run read it."""
        project = self.stack.project
        # Pulumi has no flag for another project file, and that holds defaults for the stack.
        if project and find_project(project.folder) != project:
            raise SlicefleetError(
                f"Stopped, because {project.file} was edited meanwhile.", "Run the command again."
            )
        with tempfile.TemporaryDirectory(prefix="slicefleet-") as folder:
            config, text = Path(folder, "config.yaml"), Path(folder, "text")
            config.write_bytes(self.config)
            text.write_bytes(self.stack.text)
            yield ["--config-file", str(config)], {environment.STACK_TEXT: str(text)}
