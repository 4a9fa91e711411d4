"""The base of every spec, and how a spec says no."""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationInfo, model_validator
from pydantic.alias_generators import to_camel

IN_A_STACK_FILE = "in a stack file"
"""The context of a validation in which the fields' Python names are no keys."""


class InvalidValueError(ValueError):
    """A value that a spec refuses. `at` is the key to blame, from the model that raised it."""

    def __init__(
        self, message: str, fix: str, *, code: str = "invalid-value", at: tuple[str, ...] = ()
    ) -> None:
        super().__init__(f"{message} {fix}")
        self.message = message
        self.fix = fix
        self.code = code
        self.at = at
        self.others: Sequence[InvalidValueError] = ()


def refuse(faults: Sequence[InvalidValueError]) -> None:
    """Raise them as one, if there are any: a validator stops at its first error."""
    if faults:
        faults[0].others = faults[1:]
        raise faults[0]


class Spec(BaseModel):
    """Fields are snake_case in Python and camelCase in a stack file."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_means_absent(cls, data: Any, info: ValidationInfo) -> Any:
        """An unknown key stays, to be refused: YAML reads `{capacity:spot}` as a blank one."""
        if not (isinstance(data, dict) and any(value is None for value in data.values())):
            return data
        known = {field.validation_alias or name for name, field in cls.model_fields.items()}
        if info.context != IN_A_STACK_FILE:
            known |= cls.model_fields.keys()
        return {key: value for key, value in data.items() if value is not None or key not in known}


_Spec = TypeVar("_Spec", bound=Spec)
_Result = TypeVar("_Result")


def once_per_spec(method: Callable[[_Spec], _Result]) -> Callable[[_Spec], _Result]:
    """Not `cached_property`, whose value `model_copy` would hand on to a changed copy."""
    results: dict[int, _Result] = {}

    @functools.wraps(method)
    def remembering(spec: _Spec) -> _Result:
        if id(spec) not in results:
            results[id(spec)] = method(spec)
            weakref.finalize(spec, results.pop, id(spec), None)
        return results[id(spec)]

    return remembering
