"""Writes the table of trainers into the two files that must work without this package.

python -m tests.unit.progress.copies
"""

import re
import shlex
import textwrap
from importlib.resources import files
from pathlib import Path

from pulumi_slicefleet.trainers import TRAINERS, for_bash

BEGIN = "# Written from pulumi_slicefleet/trainers.py, which says how to write it again.\n"
END = "# End of what is written from the table.\n"


def _lines(*kinds):
    return [(each, line) for each in TRAINERS for line in each.lines if line.kind in kinds]


def for_the_watchdog():
    arms = []
    for trainer, line in _lines("step", "likely-step", "unnumbered", "length", "epoch", "end"):
        pattern, groups = for_bash(line.pattern)
        places = " ".join(
            str(groups.get(name, 99)) for name in ("step", "total", "epoch", "epochs")
        )
        call = f"take {trainer.name} {line.kind} {places} {shlex.quote(pattern)}"
        arms.append(f"    *{shlex.quote(line.cue)}*) {call} && return ;;&\n")
    return f"try_formats() {{\n  case $text in\n{''.join(arms)}  esac\n}}\n"


def for_the_reporter():
    rows = [
        f'("{trainer.name}", "{line.kind}", b"{line.cue}", rb"{line.pattern}"),\n'
        for trainer, line in _lines("step", "likely-step", "bar", "epoch")
    ]
    # With one group there is no room for an epoch that was announced, or for a rounded count.
    plain = [
        line.step_only
        for trainer, line in _lines("step", "likely-step")
        if r"(\d+)" in line.step_only and all(each.kind != "epoch" for each in trainer.lines)
    ]
    parts = "".join(f'r"{"|" * bool(index)}{each}"\n' for index, each in enumerate(plain))
    formats = "".join(
        row.replace("\n", "  # noqa: E501\n") if len(row) > 97 else row for row in rows
    )
    return (
        f"STEP_PATTERN = (\n{textwrap.indent(parts, '    ')})\n"
        f"# fmt: off\n_FORMATS = (\n{textwrap.indent(formats, '    ')})\n# fmt: on\n"
    )


COPIES = {
    Path(files("slicefleet") / "reporter.py"): for_the_reporter,
    Path(files("slicefleet") / "jobs/container/watching.sh"): for_the_watchdog,
}


def up_to_date(path):
    between = re.compile(f"{re.escape(BEGIN)}.*{re.escape(END)}", re.S)
    text, count = between.subn(lambda _: BEGIN + COPIES[path]() + END, path.read_text())
    assert count == 1, f"{path} has lost the comments between which its copy goes"
    return text


if __name__ == "__main__":
    for copy in COPIES:
        copy.write_text(up_to_date(copy))
