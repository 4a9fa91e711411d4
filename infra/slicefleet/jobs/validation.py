"""Checking what a caller gives by the stack file's own rules."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.spec.base import InvalidValueError
from pulumi_slicefleet.spec.fields import Name
from pulumi_slicefleet.wording import quoted

LONGEST_POD_NAME = 63


def check_name(name: str) -> None:
    """A name that passes is safe in a URL, a selector and a log query."""
    if valid(Name, name) != name or len(name) > LONGEST_POD_NAME:
        raise SlicefleetError(
            f"{quoted(name)} is not a job's name.", "Use a shorter one, with no space in it."
        )


_adapter = cache(TypeAdapter[Any])


def valid(kind: Any, value: object) -> Any:
    """`value`, by the rule that the stack file has for the same thing."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        if isinstance(cause, InvalidValueError):
            raise SlicefleetError(cause.message, cause.fix) from None
        raise SlicefleetError(f"{quoted(value)}: {first['msg']}.") from None
