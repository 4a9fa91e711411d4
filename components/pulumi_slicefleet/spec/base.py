"""The base of every spec, and how a spec says no."""

from typing import Any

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
