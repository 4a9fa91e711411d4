"""An annotation as the set of types that it allows, so that widening makes a superset."""

import itertools
import re
import types
import typing
from inspect import Parameter


def allowed(hint, scope, released_names):
    """`list[int | None]` gives `list[int]` and `list[None]`. No annotation gives nothing.

    `released_names` has what each class was called, which a rename behind that name keeps.
    """

    def spell(hint):
        if isinstance(hint, typing.ForwardRef):
            hint = hint.__forward_arg__
        if isinstance(hint, str):
            known = {name: each for each, name in released_names.items()}
            try:
                return spell(eval(hint, known | scope))
            except NameError:  # imported only for the type checker
                return set(re.sub(r"\w+\.", "", hint).split(" | "))
        if isinstance(hint, list):  # a Callable's arguments
            return {f"[{each}]" for each in combined(hint)}
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if origin is typing.Annotated:
            return spell(arguments[0])
        if origin is typing.Literal:
            return set(map(repr, arguments))
        if origin in (typing.Union, types.UnionType):
            return set().union(*map(spell, arguments))
        if origin:
            return {f"{origin.__name__}[{each}]" for each in combined(arguments)}
        if hint in (None, types.NoneType):
            return {"None"}
        return {released_names.get(hint) or getattr(hint, "__name__", "...")}

    def combined(hints):
        return map(", ".join, itertools.product(*map(spell, hints)))

    return set() if hint is Parameter.empty else spell(hint)
