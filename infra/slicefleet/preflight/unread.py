"""The warning for a check that could not be made."""

from pulumi_slicefleet.errors import UnreachableError
from pulumi_slicefleet.findings import Finding, Key

PROJECT: Key = ("gcp:project",)


def unread(key: Key, error: UnreachableError, so: str = "That is not checked.") -> Finding:
    return Finding("warning", "not-checked", key, f"{error.message} {so}", error.fix)
