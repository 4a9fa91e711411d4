"""The manual is true. tests/manual.py says which tests run its commands."""

import re

import pytest
import yaml

from pulumi_slicefleet.testing import record
from slicefleet.scaffold.reference import reference
from tests import picture
from tests.conftest import ROOT
from tests.manual import PAGES, blocks, commands
from tests.unit.builders import checked, codes, stack_text

STACKS = [block for block in blocks("yaml") if "slicefleet:" in block.text]
LIBRARY_EXAMPLES = list(blocks("python", pages=[ROOT / "docs/library.md"]))


def by_place(block):
    return block.place


def test_the_blocks_are_found():
    assert len(STACKS) > 5
    assert sum("slicefleet " in each.line for each in commands("sh", "console")) > 30
    assert len(commands("console", pages=[ROOT / "README.md"])) > 1
    assert LIBRARY_EXAMPLES


def test_the_stack_reference_is_current():
    assert (ROOT / "docs/stack-reference.md").read_text() == reference(), "run `make docs`"


def test_the_readmes_picture_is_current():
    shown, printed = picture.FILE.read_text(encoding="utf-8"), picture.drawn()
    assert picture.words_in(shown) == picture.words_in(printed), "run `python -m tests.picture`"
    assert "19,660.80" in picture.words_in(shown)


@pytest.mark.parametrize("block", STACKS, ids=by_place)
def test_a_stack_passes_check(block):
    document = yaml.safe_load(block.text)
    config = yaml.safe_load(stack_text())["config"] | document.get("config", document)
    assert codes(checked(yaml.safe_dump({"config": config}))) == []


@pytest.mark.parametrize("block", LIBRARY_EXAMPLES, ids=by_place)
def test_a_library_example_runs(block, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    declared = list(record(lambda: exec(block.text, names)))
    tests = [function for name, function in names.items() if name.startswith("test_")]
    assert declared or tests
    for test in tests:
        test()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_recipes_start_from_the_shipped_dev_stack():
    shown = next(blocks("yaml", pages=[ROOT / "docs/recipes.md"]))
    assert shown.text == (ROOT / "stacks/Pulumi.dev.yaml").read_text()
