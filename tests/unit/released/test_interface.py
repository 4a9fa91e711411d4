"""The checker of Python names fails and passes as the manual says, on a sample package."""

import importlib
import json
import sys

import pytest

from tests.unit.released import interface

INIT = """
from sample.core import Fleet, Refusal, find, make
__all__ = ["Fleet", "Refusal", "find", "make"]
"""
CORE = """
import enum
from dataclasses import dataclass, field
from pydantic import BaseModel

class Base: pass
class Error(Exception): pass
class Refusal(Error): pass
class Internal: pass

class State(enum.Enum):
    UP = "up"
    DOWN = "down"

@dataclass
class Pool:
    name: str
    state: State
    tags: list = field(default_factory=list)

class Disk(BaseModel):
    size: int = 100

class Spec(BaseModel):
    zone: str
    count: int = 4
    disk: Disk = Disk()

class Fleet(Base):
    def __init__(self, spec: Spec):
        self.site, self.size = "here", 1
    @property
    def error(self) -> Error: ...
    def pools(self, limit=10) -> list[Pool]: ...

def make(name: str, zone, *, wait=True): ...
def find(key: "int | Disk", tags: dict[str, int | None]) -> Pool | None: ...
"""
POOLS = "    def pools(self, limit=10) -> list[Pool]: ...\n"
ERROR = "    @property\n    def error(self) -> Error: ...\n"
SIZE = 'self.site, self.size = "here", 1'


@pytest.fixture
def breaks(tmp_path, monkeypatch):
    """Pins the sample, puts these modules in its place, and gives what they break."""

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
            del sys.modules[name]

    def install(version, modules):
        folder = tmp_path / version / "sample"
        folder.mkdir(parents=True)
        for name, text in ({"__init__": INIT, "core": CORE} | modules).items():
            (folder / f"{name}.py").write_text(text)
        forget()
        monkeypatch.syspath_prepend(folder.parent)
        importlib.import_module("sample")

    def check(**modules):
        install("old", {})
        pinned = json.loads(json.dumps(interface.describe(["sample"])))
        install("new", modules)
        return "\n".join(interface.breaks(pinned))

    yield check
    forget()


def edited(edits):
    text = CORE
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize(
    ("edits", "said"),
    [
        ({"State": "Status"}, "sample.core.State: it cannot be imported"),
        ({POOLS: ""}, "Fleet.pools: the method is gone"),
        ({ERROR: ""}, "Fleet.error: the attribute is gone"),
        ({"    @property\n": ""}, "Fleet.error: the attribute is gone"),
        ({SIZE: "self.site = 1"}, "Fleet.size: the attribute is gone"),
        ({'    DOWN = "down"\n': ""}, "State.DOWN: it is no longer a member"),
        ({'"down"': '"off"'}, "State.DOWN: it is no longer a member"),
        ({"Refusal(Error)": "Refusal(Exception)"}, "no longer a sample.core.Error"),
        ({"zone, *": "*"}, "make: the parameter zone is gone"),
        ({"limit=10": "most=10"}, "pools: the parameter limit is gone"),
        ({"name: str, zone": "zone, name: str"}, "make: the parameter zone has moved"),
        ({"wait=True": "wait"}, "make: the parameter wait is now required"),
        ({"wait=True": "wait=True, more"}, "make: the new parameter more is required"),
        ({"wait=True": "wait=False"}, "make: the default of wait was True"),
        ({"zone, *,": "*, zone,"}, "make: the parameter zone was of the kind either"),
        ({"    name: str\n": "    id: int\n    name: str\n"}, "Pool: the parameter name has moved"),
        ({"    state: State\n": "    state: State\n    id: int\n"}, "new parameter id is required"),
        ({"factory=list": "factory=lambda: [1]"}, "Pool: the default of tags"),
        ({"count: int = 4": "count: int"}, "Spec: the parameter count is now required"),
        ({"count: int = 4": "count: int = 5"}, "Spec: the default of count"),
        ({"count: int = 4": "slices: int = 4"}, "Spec: the parameter count is gone"),
        ({"= Disk()": "= Disk(size=1)"}, "Spec: the default of disk"),
        ({"int | Disk": "int"}, "find: the parameter key no longer takes Disk"),
        ({"int | None]": "int]"}, "the parameter tags no longer takes dict[str, None]"),
        ({"zone: str": "zone: int"}, "Spec: the parameter zone no longer takes str"),
        ({"-> list[Pool]": "-> list[Pool] | None"}, "pools: it may now return None"),
    ],
)
def test_it_fails_on(breaks, edits, said):
    assert said in breaks(core=edited(edits))


def test_it_fails_on_a_name_that_is_no_longer_exported(breaks):
    assert breaks(__init__="from sample.core import Fleet, Refusal, find") == (
        "sample.make: it cannot be imported"
    )


def test_it_fails_on_a_name_that_left_the_module_that_defined_it(breaks):
    found = breaks(__init__=INIT.replace("core", "moved"), moved=CORE, core="")
    assert "sample.core.Fleet: it cannot be imported" in found


@pytest.mark.parametrize(
    "edits",
    [
        {"class Internal: pass": ""},
        {POOLS: "", "class Base: pass": "class Base:\n    def pools(self, limit=10): ..."},
        {SIZE: "self.site = 1", "class Base: pass": "class Base:\n    def f(self): self.size = 1"},
        {SIZE: "self.site = 1\n    @property\n    def size(self): ..."},
        {ERROR: "", SIZE: f"{SIZE}; self.error = None"},
        {"zone, *, wait=True": "zone, more=1, *, first=None, wait=True"},
        {"zone, *": "zone=None, *"},
        {"size: int = 100": "size: int = 100\n    kind: str = 'ssd'"},
        {'    UP = "up"\n': '    NEW = "new"\n    UP = "up"\n', POOLS: f"{POOLS}    extra = 1\n"},
        {"name: str": "name: str | None"},
        {"name: str": "name: Input[str]", "import enum": "import enum; from pulumi import Input"},
        {"int | None]": "int | str | None]"},
        {"-> Pool | None": "-> Pool"},
        {"import enum": "from __future__ import annotations\nimport enum"},
    ],
)
def test_it_passes_on(breaks, edits):
    assert breaks(core=edited(edits)) == ""


def test_it_passes_on_a_class_moved_and_renamed_behind_its_old_name(breaks):
    old_names = "from sample.moved import *\nPool, Disk = Slice, Volume\n"
    assert breaks(moved=edited({"Pool": "Slice", "Disk": "Volume"}), core=old_names) == ""
