"""The recipes of the manual, each as the edits and the commands that a reader goes through."""

import re
from dataclasses import dataclass

from tests.conftest import ROOT
from tests.manual import blocks, commands, commands_for

PAGE = ROOT / "docs/recipes.md"


@dataclass(frozen=True)
class Stage:
    """An edit of the stack file, if any, and the text up to the next. It reads as a page."""

    text: str
    name = PAGE.name

    def read_text(self):
        return self.text

    def edit(self, file):
        for diff in blocks("diff", pages=[self]):
            lines = diff.text.splitlines(keepends=True)
            old, new = ("".join(each[1:] for each in lines if each[0] != sign) for sign in "+-")
            assert file.read_text().count(old) == 1, f"the stack file lacks:\n{old}"
            file.write_text(file.read_text().replace(old, new))

    def commands_for(self, test_file):
        ours = commands_for(test_file)
        return [each for each in commands("sh", "console", pages=[self]) if each in ours]


def _recipes():
    for section in re.split(r"(?m)^## ", PAGE.read_text())[1:]:
        title, _, text = section.partition("\n")
        yield title, [Stage(each) for each in re.split(r"(?m)^(?=```diff)", text)]


RECIPES = dict(_recipes())


def recipes_for(test_file):
    """The titles of those in which this test file has a command to run."""
    return [
        title
        for title, stages in RECIPES.items()
        if any(stage.commands_for(test_file) for stage in stages)
    ]
