"""The container's command line, and text that must get through Kubernetes unchanged."""

import re
import shlex
from collections.abc import Iterable, Sequence
from importlib.resources import files

from pulumi_slicefleet.recovery import report, signatures

AGAIN = 42
"""The exit code that asks for a restart, as in xpk."""
HUNG = 142
"""That of a process which SIGALRM has ended."""

_SCRIPTS = ("processes.sh", "peers.sh", "watching.sh", "wrapper.sh")


def literal(text: str) -> str:
    """Kubernetes expands `$(NAME)` and turns `$$` into `$` in commands and environment values."""
    return re.sub(r"\$(?=[$(])", "$$", text)


def shell_line(command: str | Sequence[str]) -> str:
    return command if isinstance(command, str) else shlex.join(command)


def wrapper_command() -> list[str]:
    """Takes the shell line as its one argument. Comments are left out: every pod has a copy."""
    lines = (line.strip() for name in _SCRIPTS for line in _read(name).splitlines())
    bare = "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))
    words = _words()
    script = re.sub(r"@([A-Z_]+)@", lambda found: words[found[1]], bare)
    return ["bash", "-c", literal(script), "slicefleet"]


def _words() -> dict[str, str]:
    """What the scripts have in common with the Python that reads their results."""
    return {
        "START": report.START,
        "END": report.END,
        "AGAIN": str(AGAIN),
        "HUNG": str(HUNG),
        "STOPPED_EARLY": _holding(signatures.STOPPED_EARLY),
        "AT_THE_LAST_BARRIER": _holding([signatures.AT_THE_LAST_BARRIER]),
        "OF_THE_JOB": _holding(signatures.OF_THE_JOB),
        "FROM_OUTSIDE": _holding([*signatures.OF_A_VICTIM, *signatures.OF_HARDWARE]),
        "SITECUSTOMIZE": shlex.quote(_read("sitecustomize.py")),
    }


def _holding(texts: Iterable[str]) -> str:
    """A pattern of `case`."""
    return "|".join(f"*{shlex.quote(text)}*" for text in texts)


def _read(name: str) -> str:
    return files("slicefleet.jobs.container").joinpath(name).read_text("utf-8")
