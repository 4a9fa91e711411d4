"""Describe a release's public Python names, and find what today's code has broken of them.

Griffe reads the release's source, to follow its annotations. Today's code is imported instead,
as a user's program would, so it is free to move, rename and inherit behind the old names.
"""

import ast
import enum
import inspect
import pkgutil
import textwrap
from importlib import import_module
from pathlib import Path

import griffe

from tests.unit.released.signatures import broken_calls, method_parameters, parameters

_NOT_MEMBERS = {"__init__", "__post_init__", "__slots__", "model_config"}


def describe(packages, whole=(), names=()):
    """Every `__all__`, the modules in `whole`, `names`, and the packages' own types in these."""
    folders = [Path(import_module(name).__file__).parent.parent for name in packages]
    loader = griffe.GriffeLoader(search_paths=folders, allow_inspection=False)
    modules = [module for name in packages for module in _modules(loader.load(name))]
    source = loader.modules_collection

    ahead = [f"{each.path}.{name}" for each in modules for name in each.exports or ()]
    for module in whole:
        members = source[module].members.values()
        ahead += [each.path for each in members if not each.is_alias and each.name[0] != "_"]
    ahead += names
    paths = {}
    while ahead:
        path = ahead.pop()
        found = _definition(source, path)
        if found.path not in paths:
            ahead += _own_types(source, found, packages)
        paths.setdefault(found.path, {found.path}).add(path)
    classes = _class_names({path: _imported(path) for path in paths})
    return {
        path: {"paths": sorted(paths[path]), **_describe(source[path], paths, classes)}
        for path in sorted(paths)
    }


def breaks(described):
    """One sentence for each thing that a user of the release can no longer do."""
    found, targets = [], {}
    for entry in described.values():
        for path in entry["paths"]:
            try:
                targets[path] = entry, _imported(path)
            except (ImportError, AttributeError):
                found.append(f"{path}: it cannot be imported")
    classes = _class_names({path: target for path, (_, target) in targets.items()})
    for path, (entry, target) in targets.items():
        found += [f"{path}{text}" for text in _breaks(entry, target, classes)]
    return found


def _class_names(targets):
    return {
        target: path.rpartition(".")[2]
        for path, target in targets.items()
        if inspect.isclass(target)
    }


def _imported(path):
    module, _, name = path.rpartition(".")
    return pkgutil.resolve_name(f"{module}:{name}")


def _modules(module):
    yield module
    for member in module.members.values():
        if not member.is_alias and member.is_module:
            yield from _modules(member)


def _definition(source, path):
    try:
        found = source[path]
    except KeyError:  # a module's __getattr__ provides it
        live = _imported(path)
        found = source[f"{live.__module__}.{live.__qualname__}"]
    return found.final_target if found.is_alias else found


def _is_public(name):
    return name not in _NOT_MEMBERS and (name[0] != "_" or name.endswith("__"))


def _own_types(source, found, packages):
    for expression in _type_expressions(found):
        parts = expression.iterate(flat=True) if isinstance(expression, griffe.Expr) else ()
        for path in {part.canonical_path for part in parts if isinstance(part, griffe.ExprName)}:
            module, _, name = path.rpartition(".")
            if path.partition(".")[0] not in packages or name[0] == "_" or "(" in path:
                continue
            is_type = name[0].isupper() and not name.isupper()
            if is_type and source[module].is_module:
                yield _definition(source, path).path


def _type_expressions(found):
    if found.is_function:
        yield found.returns
        yield from (parameter.annotation for parameter in found.parameters)
    elif found.is_class:
        for owner in (found, *found.mro()):
            for name, member in owner.members.items():
                if not member.is_alias and (_is_public(name) or name == "__init__"):
                    yield from _type_expressions(member)
    else:
        # With no annotation, the value names the type: an alias, or `self.part = Part(...)`.
        yield found.annotation or found.value


def _describe(found, public, classes):
    target = _imported(found.path)
    if found.is_function:
        return {"parameters": parameters(target, classes)}
    if not found.is_class:
        return {}
    if issubclass(target, enum.Enum):
        entry = {"values": {each.name: each.value for each in target}}
    else:
        is_protocol = getattr(target, "_is_protocol", False)
        entry = {} if is_protocol else {"parameters": parameters(target, classes)}
    owners = (found, *found.mro())
    names = {name for owner in owners for name in owner.members}
    names |= {name for owner in owners for name in _set_on_self(_imported(owner.path))}
    names = sorted(filter(_is_public, names - set(entry.get("values", ()))))
    methods = {
        name: method_parameters(target, name, classes) for name in names if _is_method(target, name)
    }
    entry["bases"] = [base.path for base in found.mro() if base.path in public]
    entry["attributes"] = [name for name in names if name not in methods]
    entry["methods"] = methods
    return {key: value for key, value in entry.items() if value or key == "parameters"}


def _breaks(entry, target, classes):
    if "parameters" in entry:
        if not callable(target):
            yield ": it cannot be called"
            return
        after = parameters(target, classes)
        yield from (f": {text}" for text in broken_calls(entry["parameters"], after))
    for name, value in entry.get("values", {}).items():
        if getattr(getattr(target, name, None), "value", None) != value:
            yield f".{name}: it is no longer a member with the value {value!r}"
    for base in entry.get("bases", ()):
        try:
            if not issubclass(target, _imported(base)):
                yield f": it is no longer a {base}"
        except (ImportError, AttributeError):
            continue  # the base's own entry reports it
    for name in entry.get("attributes", ()):
        if _is_method(target, name) or not _has_attribute(target, name):
            yield f".{name}: the attribute is gone"
    for name, before in entry.get("methods", {}).items():
        if _is_method(target, name):
            after = method_parameters(target, name, classes)
            yield from (f".{name}: {text}" for text in broken_calls(before, after))
        else:
            yield f".{name}: the method is gone"


def _is_method(owner, name):
    found = getattr(owner, name, None)
    return inspect.isfunction(found) or inspect.ismethod(found)


def _has_attribute(owner, name):
    return hasattr(owner, name) or any(
        name in inspect.get_annotations(each) or name in _set_on_self(each)
        for each in owner.__mro__
    )


def _set_on_self(owner):
    """Griffe misses those that are set outside `__init__`, or several to a line."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(owner)))
    except (OSError, TypeError):  # a built-in class
        return set()
    return {
        node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if isinstance(node.value, ast.Name) and node.value.id == "self"
    }
