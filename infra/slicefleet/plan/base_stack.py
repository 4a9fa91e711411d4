"""The other side of a plan: the stack in another file, or at a git revision."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.findings import errors_in
from pulumi_slicefleet.stackfile.config import read_config
from pulumi_slicefleet.stackfile.project import read_limited
from pulumi_slicefleet.wording import quoted
from slicefleet.stacks import Stack


def base_stack_of(stack: Stack, source: str) -> Stack | None:
    """None if the stack did not exist at that revision."""
    data: bytes | None
    if os.path.exists(source) and not os.path.isdir(source):  # noqa: PTH110, PTH112 (never raise)
        data, shown = read_limited(Path(source)), source
    else:
        data, shown = _at_revision(stack.path, source), f"{source}:{stack.path}"
    if data is None:
        return None
    base = replace(stack, config=read_config(data, shown, stack.project))
    if errors := errors_in(base.report.findings):
        raise SlicefleetError(
            "\n".join([f"{shown} has errors, so it is not what was applied.", *map(str, errors)]),
            "Give --from the last version that passed `slicefleet check`.",
        )
    return base


def _at_revision(path: Path, revision: str) -> bytes | None:
    path = path.resolve()

    def git(*args: str) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(["git", *args], cwd=path.parent, capture_output=True, check=False)
        except FileNotFoundError:
            raise SlicefleetError(
                f"{quoted(revision)} is not a file, and git is not installed.",
                "Install git, or give --from the path of the earlier stack file.",
            ) from None

    commit = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    if commit.returncode:
        reason = commit.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise SlicefleetError(
            f"{quoted(revision)} is neither a file nor a git revision. {reason}".strip(),
            "Give --from a path, or a revision such as origin/main. A new repository has none "
            "until its first commit, and a shallow clone may lack it.",
        )
    blob = f"{commit.stdout.decode().strip()}:./{path.name}"
    if git("rev-parse", "--verify", "--quiet", blob).returncode:
        return None
    shown = git("cat-file", "blob", blob)
    if shown.returncode:
        reason = shown.stderr.decode(errors="replace").strip()
        raise SlicefleetError(f"git cannot read {blob}: {reason}", "Fetch that revision first.")
    return shown.stdout
