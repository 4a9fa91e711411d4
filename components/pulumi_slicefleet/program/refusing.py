import contextlib
from collections.abc import Iterator

import pulumi

from pulumi_slicefleet.changes.relay import as_text
from pulumi_slicefleet.errors import SlicefleetError


@contextlib.contextmanager
def without_traceback() -> Iterator[None]:
    """Pulumi prints a `RunError` plainly. Logging an error would stop nothing."""
    try:
        yield
    except SlicefleetError as error:
        raise pulumi.RunError(as_text(error)) from None
