"""The references that `make docs` generates are current, and leave nothing public out."""

import re
from importlib import import_module

import pytest

from slicefleet.commands import reference as command_reference
from slicefleet.scaffold import api_reference
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("page", "generator"),
    [("command-reference.md", command_reference), ("api-reference.md", api_reference)],
    ids=["commands", "api"],
)
def test_a_reference_is_current(page, generator):
    is_current = (ROOT / "docs" / page).read_text() == generator.reference()
    assert is_current, "run `make docs`"


def test_the_api_reference_has_every_name_that_an_all_lists():
    modules = [
        ".".join(file.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")
        for folder in (ROOT / "components", ROOT / "infra")
        for file in folder.rglob("*.py")
        if re.search(r"(?m)^__all__", file.read_text())
    ]
    names = {name for module in modules for name in import_module(module).__all__}
    page = (ROOT / "docs/api-reference.md").read_text()
    assert {"Fleet", "Jobs", "up"} <= names
    assert names - set(re.findall(r"(?m)^### `(\w+)`$", page)) == set()
