"""The names of a resource's inputs, as the engine spells them."""

import inspect
from collections.abc import Collection


def inputs_of(args: type, *, but: Collection[str] = ()) -> list[str]:
    """Every input that one of the SDK's `Args` classes has, as the engine spells it."""
    names = (name for name, _ in inspect.getmembers(args, lambda each: isinstance(each, property)))
    return [each for each in map(engine_name, names) if each not in but]


def engine_name(name: str) -> str:
    # Pydantic's `to_camel` would put the s of k8s in capitals.
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)
