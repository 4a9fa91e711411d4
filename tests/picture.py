"""The README's picture of `slicefleet plan`. `python -m tests.picture` draws it again."""

import contextlib
import io
import itertools
import re
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

from slicefleet import cli
from tests.conftest import ROOT
from tests.manual import blocks

FILE = ROOT / "docs/plan.svg"
COMMAND = "slicefleet plan Pulumi.train.yaml --from before.yaml"
COLUMNS = 88
LINES_OF_A_PARAGRAPH = 4
"""The rest is left out, so that the picture fits the README's first screen."""


class _Terminal(io.StringIO):
    def isatty(self):
        return True


def _output():
    """For the README's stack file, grown to 64 slices."""
    before = next(blocks("yaml", pages=[ROOT / "README.md"])).text
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(_Terminal()) as printed,
    ):
        Path("before.yaml").write_text(before)
        Path("Pulumi.train.yaml").write_text(before.replace("count: 4", "count: 64"))
        assert cli.run(COMMAND.split()[1:]) == 0
    return printed.getvalue()


def _shortened(lines):
    for _, group in itertools.groupby(lines, key=bool):
        paragraph = list(group)
        yield from paragraph[:LINES_OF_A_PARAGRAPH]
        if len(paragraph) > LINES_OF_A_PARAGRAPH:
            yield Text("  ...")


def drawn():
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(Text(f"$ {COMMAND}", style="bold"))
    for line in _shortened(Text.from_ansi(_output()).split()):
        console.print(line)
    svg = console.export_svg(title="", theme=MONOKAI, unique_id="plan")
    # Rich names a font on the web, which a picture on GitHub may not load.
    return re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)


def words_in(svg):
    """Rich's markup may change from one version to the next. These do not."""
    texts = ElementTree.fromstring(svg).iterfind(".//{*}text")
    return " ".join(each.text or "" for each in texts).split()


if __name__ == "__main__":
    FILE.write_text(drawn(), encoding="utf-8")
