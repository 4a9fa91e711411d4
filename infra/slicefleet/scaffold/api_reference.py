"""The manual's page on the Python API, made from the source. `make docs` writes it.

It needs griffe, from the `dev` extra.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import griffe

import pulumi_slicefleet
import slicefleet
from slicefleet.scaffold.declarations import bare, declaration, signature

# The comment keeps `ruff format` from rewriting the page's code blocks.
_HEAD = """\
# API reference

<!-- fmt:off -->

This page has the public Python names of both packages. `make docs` generates it from the source.
[The library](library.md) and [Operating a fleet from Python](api.md) have examples, and
[Compatibility](compatibility.md) says what later versions keep.

A class whose name ends in `Spec` holds one section of a stack file. Its fields are the keys of the
[stack reference](stack-reference.md), written in snake_case. A member that is marked `property` is
worked out from the others. A class also has the members of its base class.
"""
_OTHER_TYPES = """\
## Types in these signatures

The names above take or return these types. Import each from the module that is given with it.
"""
MODULES = (
    "pulumi_slicefleet",
    "pulumi_slicefleet.program",
    "pulumi_slicefleet.testing",
    "pulumi_slicefleet.errors",
    "slicefleet.api",
    "slicefleet.events",
    "slicefleet.jobs",
    "slicefleet.preflight",
    "slicefleet.reporter",
    "slicefleet.cli",
)
"""Each offers what its `__all__` lists or, if it has none, every public name that it defines."""

_PACKAGES = (pulumi_slicefleet, slicefleet)
_CODE_OR_TAG = re.compile(r"(`[^`]+`|^    .*)|<", re.MULTILINE)
_LOADED_LAZILY = {"pulumi_slicefleet": "pulumi_slicefleet.public"}


def reference() -> str:
    loader = griffe.GriffeLoader(
        search_paths=[Path(package.__path__[0]).parent for package in _PACKAGES],
        allow_inspection=False,
    )
    for package in _PACKAGES:
        loader.load(package.__name__, try_relative_path=False)
    source = loader.modules_collection

    parts, offered = [_HEAD], []
    for name in MODULES:
        members = _offered_by(source[_LOADED_LAZILY.get(name, name)])
        parts += [f"## `{name}`\n", *_doc(source[name])]
        parts += [text for member in members for text in _entry(member)]
        offered += members
    parts.append(_OTHER_TYPES)
    for found in _types_behind(offered, source):
        parts += _entry(found, f"It is in `{found.module.path}`.\n")
    return "\n".join(parts)


def _offered_by(module: griffe.Module) -> list[griffe.Object]:
    if module.exports is None:
        return [each for each in _own_members(module) if not each.is_module]
    return [_definition(module[str(name)]) for name in module.exports]


def _definition(found: griffe.Object | griffe.Alias) -> griffe.Object:
    return found.final_target if isinstance(found, griffe.Alias) else found


def _own_members(owner: griffe.Object) -> Iterator[griffe.Object]:
    for name, member in owner.members.items():
        if isinstance(member, griffe.Object) and name[0] != "_" and name != "model_config":
            yield member


def _constructor(found: griffe.Class) -> griffe.Function | None:
    """A dataclass's is left out, because its fields say the same."""
    init = found.members.get("__init__")
    return init if isinstance(init, griffe.Function) and "dataclass" not in found.labels else None


def _types_behind(
    offered: list[griffe.Object], source: griffe.ModulesCollection
) -> list[griffe.Object]:
    """Our own types that these name in their signatures, and those that the types name in turn."""
    known = {each.path for each in offered}
    ahead, behind = list(offered), []
    while ahead:
        for path in _paths_in(_annotations(ahead.pop())):
            module, _, name = path.rpartition(".")
            is_ours = any(path.startswith(f"{package.__name__}.") for package in _PACKAGES)
            is_type = name[0].isupper() and not name.isupper() and "(" not in path
            if not (is_ours and is_type and source[module].is_module):
                continue
            if (found := _definition(source[path])).path not in known:
                known.add(found.path)
                ahead.append(found)
                behind.append(found)
    return sorted(behind, key=lambda each: (each.name, each.path))


def _annotations(found: griffe.Object) -> Iterator[object]:
    if isinstance(found, griffe.Function):
        yield from (found.returns, *(each.annotation for each in found.parameters))
    elif isinstance(found, griffe.Class):
        yield from found.bases
        for member in filter(None, [_constructor(found), *_own_members(found)]):
            yield from _annotations(member)
    elif isinstance(found, griffe.Attribute):
        # With no annotation, the value names the type: an alias, or `self.part = Part(...)`.
        yield bare(found.annotation or found.value)


def _paths_in(expressions: Iterable[object]) -> Iterator[str]:
    for expression in expressions:
        if isinstance(expression, griffe.Expr):
            parts = expression.iterate(flat=True)
            yield from (each.canonical_path for each in parts if isinstance(each, griffe.ExprName))


def _entry(found: griffe.Object, *remarks: str) -> Iterator[str]:
    yield f"### `{found.name}`\n"
    if isinstance(found, griffe.Class):
        bases = ", ".join(map(str, found.bases))
        lines = [f"class {found.name}{f'({bases})' if bases else ''}"]
        if init := _constructor(found):
            lines.append(signature(found.name, init, may_wrap=True))
    else:
        lines = [declaration(found, may_wrap=True)]
    yield "\n".join(["```py", *lines, "```\n"])
    yield from _doc(found)
    yield from remarks
    if isinstance(found, griffe.Class):
        yield from _doc(init) if init else ()
        if members := list(_own_members(found)):
            yield "".join(map(_item, members))


def _item(member: griffe.Object) -> str:
    said = " ".join("".join(_doc(member)).split())
    return f"- `{declaration(member)}`{f': {said}' if said else ''}\n"


def _doc(found: griffe.Object) -> list[str]:
    """Outside code, Markdown would take a word such as `<bucket>` for a tag, and hide it."""
    if found.docstring is None:
        return []
    return [_CODE_OR_TAG.sub(lambda each: each[1] or "&lt;", found.docstring.value) + "\n"]


if __name__ == "__main__":
    sys.stdout.write(reference())
