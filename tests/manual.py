"""The code blocks of the README and the manual, and which test runs each command in them."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# The first pattern that fits "PAGE: LINE" says who runs it.
_RUN_BY = {
    r".*: (gcloud |pulumi login gs:)": "nobody: it needs Google",
    r".*: (make |\.venv/bin/python -m tests)": "nobody: it runs these tests",
    r".*: (python3 -m venv|pip install)": "tests/sandbox/test_install.py, in its own words",
    r"recipes\.md: (kubectl |python -m jax)": "nobody: it needs a real cluster",
    r"recipes\.md: .*slicefleet job ": "tests/unit/jobs/test_recipes.py",
    r"recipes\.md: ": "tests/sandbox/test_recipes.py",
    r"(sandbox|tutorial)\.md: ": "tests/sandbox/test_manual.py",
    r".*slicefleet job ": "tests/unit/jobs/test_manual.py",
    r".*slicefleet progress ": "tests/unit/progress/test_manual.py",
    r"status\.md: ": "tests/unit/status/test_manual.py",
    r"adopting\.md: ": "tests/live/test_adopt.py",
    r"": "tests/sandbox/test_manual.py",
}


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str


@dataclass(frozen=True)
class Command:
    page: str
    line: str
    shown: list[str]
    """What the page says that it prints. `...` stands for lines left out."""

    @property
    def args(self):
        """Of the `slicefleet` in it."""
        words = shlex.split(self.line, comments=True)
        return words[words.index("slicefleet") + 1 :]

    @property
    def exit_code(self):
        said = re.search(r"#.*\bexit (\d)", self.line)
        return int(said[1]) if said else 0

    def not_in(self, output):
        """The lines shown that `output` lacks."""
        printed = [line.rstrip() for line in output.splitlines()]
        return [line for line in self.shown if line != "..." and line not in printed]


def commands(*languages, pages=PAGES):
    return [
        Command(block.place.partition(":")[0], line, shown)
        for block in blocks(*languages, pages=pages)
        for line, shown in _transcript(block)
    ]


def commands_for(test_file):
    """The commands that this test file is to run, in the manual's order."""
    found = [each for each in commands("sh", "console") if ROOT / _run_by(each) == Path(test_file)]
    assert found, f"the manual has no command for {test_file}"
    return found


def _run_by(command):
    text = f"{command.page}: {command.line}"
    return next(test for pattern, test in _RUN_BY.items() if re.match(pattern, text))


def blocks(*languages, pages=PAGES):
    for page in pages:
        text = page.read_text()
        for found in re.finditer(r"^( *)```(\w*)\n(.*?)^\1```$", text, re.MULTILINE | re.DOTALL):
            if found[2] in languages:
                line = text.count("\n", 0, found.start()) + 1
                body = re.sub(rf"(?m)^{found[1]}", "", found[3])
                yield Block(f"{page.name}:{line}", found[2], body)


def _transcript(block):
    """Each command of a shell block, and the lines shown below it."""
    steps = []
    for line in block.text.replace("\\\n", " ").splitlines():
        if block.language != "console" or line.startswith("$ "):
            steps.append((line.removeprefix("$ "), []))
        elif steps:
            steps[-1][1].append(line)
    return steps
