"""A function or an attribute that griffe has read, spelt as a reader of the manual needs it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import griffe

_WIDTH = 100
_LONGEST_VALUE = 60


def declaration(found: griffe.Object, may_wrap: bool = False) -> str:
    if isinstance(found, griffe.Function):
        return signature(found.name, found, may_wrap)
    return _attribute(found) if isinstance(found, griffe.Attribute) else found.name


def signature(name: str, function: griffe.Function, may_wrap: bool) -> str:
    parameters = list(_parameters(function))
    result = "" if function.name == "__init__" else f" -> {function.returns}"
    line = f"{name}({', '.join(parameters)}){result}"
    if may_wrap and len(line) > _WIDTH:
        return "".join([f"{name}(\n", *(f"    {each},\n" for each in parameters), f"){result}"])
    return line


def bare(expression: Any) -> Any:
    """A type without the validators that `Annotated` attaches to it or to its parts."""
    match expression:
        case griffe.ExprSubscript(slice=griffe.ExprTuple(elements=[first, *_])) if (
            str(expression.left) == "Annotated"
        ):
            return bare(first)
        case griffe.ExprSubscript():
            return replace(expression, slice=bare(expression.slice))
        case griffe.ExprTuple():
            return replace(expression, elements=[bare(each) for each in expression.elements])
        case griffe.ExprBinOp():
            return replace(expression, left=bare(expression.left), right=bare(expression.right))
    return expression


def _parameters(function: griffe.Function) -> Iterator[str]:
    kinds, has_star = griffe.ParameterKind, False
    for each in function.parameters:
        if each.name in ("self", "cls"):
            continue
        if each.kind is kinds.keyword_only and not has_star:
            yield "*"
        has_star |= each.kind in (kinds.keyword_only, kinds.var_positional)
        stars = "*" * (each.kind is kinds.var_positional) + "**" * (each.kind is kinds.var_keyword)
        default = "" if stars or each.default is None else f" = {each.default}"
        yield f"{stars}{each.name}: {each.annotation}{default}"


def _attribute(found: griffe.Attribute) -> str:
    kind, value = bare(found.annotation), _default(found.value)
    is_field = found.parent is not None and "dataclass" in found.parent.labels
    if found.labels == {"instance-attribute"} and not is_field:
        # A constructor assigns it. The value is no default, but it may show the type.
        kind, value = kind or _class_called(found.value), None
    text = f"{'property ' * ('property' in found.labels)}{found.name}{f': {kind}' if kind else ''}"
    if value is None:
        return text
    is_type_alias = kind is None and not found.name.isupper()
    return f"{text} = {value if is_type_alias or len(value) <= _LONGEST_VALUE else '...'}"


def _default(value: str | griffe.Expr | None) -> str | None:
    """Pydantic's `Field` and a dataclass's `field` hold the default among their arguments."""
    if not (isinstance(value, griffe.ExprCall) and str(value.function) in ("Field", "field")):
        return None if value is None else str(bare(value))
    for each in value.arguments:
        if not isinstance(each, griffe.ExprKeyword):
            return str(each)
        if each.name == "default":
            return str(each.value)
        if each.name == "default_factory":
            is_lambda = isinstance(each.value, griffe.ExprLambda)
            return str(each.value).removeprefix("lambda: ") if is_lambda else f"{each.value}()"
    return None


def _class_called(value: str | griffe.Expr | None) -> str | None:
    called = str(value.function) if isinstance(value, griffe.ExprCall) else ""
    return called if called.rpartition(".")[2][:1].isupper() else None
