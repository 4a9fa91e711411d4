"""From the STACK argument to a stack."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pulumi_slicefleet.checks.report import Report, check_config
from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.spec.fleet import FleetSpec
from pulumi_slicefleet.stackfile.config import StackConfig, read_config
from pulumi_slicefleet.stackfile.project import (
    EXTENSIONS,
    PulumiProject,
    find_project,
    read_limited,
    stack_name,
)
from pulumi_slicefleet.wording import suggestion


@dataclass(frozen=True)
class Stack:
    name: str
    path: Path
    """As it is shown: relative to the working folder, where it is below it."""
    project: PulumiProject | None
    """None for a stack file that lies in no Pulumi project."""
    config: StackConfig
    text: bytes = field(default=b"", repr=False)
    """The file as it was read."""

    @cached_property
    def report(self) -> Report:
        return check_config(self.config)

    @property
    def spec(self) -> FleetSpec:
        """Raises `InvalidStackError`, with every error, unless `check` passes."""
        return self.report.valid_spec()


def load_stack(argument: str | os.PathLike[str]) -> Stack:
    """`argument` is a stack's name in the project around the working folder, or a file's path."""
    path = _find(os.fspath(argument))
    project = find_project(path.parent)
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    text = read_limited(path)
    return Stack(stack_name(path), path, project, read_config(text, str(path), project), text)


def _find(argument: str) -> Path:
    looks_like_path = os.sep in argument or argument.endswith(EXTENSIONS)
    if looks_like_path:
        return Path(argument)
    project = find_project(Path.cwd())
    names = project.stack_names() if project else []
    if project and argument in names:
        return project.stack_path(argument)
    if os.path.isfile(argument):  # noqa: PTH113 (unlike Path, it does not raise on a long name)
        return Path(argument)
    if project is None:
        raise SlicefleetError(
            f"There is no stack `{argument}`: this folder is in no Pulumi project.",
            "Give the path of a stack file, or start a project with `slicefleet init`.",
        )
    raise SlicefleetError(
        f"There is no stack `{argument}` in {project.stacks_folder}.",
        suggestion(argument, names) if names else "Make one with `slicefleet init`.",
    )
