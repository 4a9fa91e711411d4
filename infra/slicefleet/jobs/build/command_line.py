"""The container's command line, and text that must get through Kubernetes unchanged."""

import re
import shlex
from collections.abc import Sequence
from importlib.resources import files


def literal(text: str) -> str:
    """Kubernetes expands `$(NAME)` and turns `$$` into `$` in commands and environment values."""
    return re.sub(r"\$(?=[$(])", "$$", text)


def shell_line(command: str | Sequence[str]) -> str:
    return command if isinstance(command, str) else shlex.join(command)


def wrapper_command() -> list[str]:
    """Takes the shell line as its one argument. Comments are left out: every pod has a copy."""
    lines = (
        files("slicefleet.jobs.container").joinpath("wrapper.sh").read_text("utf-8").splitlines()
    )
    script = "".join(f"{line}\n" for line in lines if line and not line.lstrip().startswith("#"))
    return ["bash", "-c", literal(script), "slicefleet"]
