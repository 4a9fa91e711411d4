"""A small text file, however an editor saved it."""

import codecs
import re
from pathlib import Path

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.stackfile.project import read_limited


def read_text(path: Path, max_bytes: int) -> str:
    """With plain newlines. Bytes that are not UTF-8 come as surrogates, as they do in paths."""
    data = read_limited(path, max_bytes)
    if len(data) > max_bytes:
        raise SlicefleetError(
            f"{path} is larger than {max_bytes:,} bytes.", "Check that it is the file you meant."
        )
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace")
    else:
        text = data.decode("utf-8-sig", "surrogateescape")
    return re.sub(r"\r\n?", "\n", text)
