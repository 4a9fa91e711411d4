"""Text, however an editor or a shell saved it."""

import re
from pathlib import Path

from pulumi_slicefleet.errors import SlicefleetError
from pulumi_slicefleet.stackfile.project import read_limited


def encoding_of(data: bytes) -> str:
    """UTF-8, 16 or 32, by the first four bytes alone, so that a live stream is not held up."""
    from requests.utils import guess_json_utf

    # Despite its name, this needs no JSON: it reads a byte order mark, or where the zeros fall.
    guess = guess_json_utf(data)
    # Three zeros with no mark are no UTF-32, but Docker's stream header or a log's torn start.
    return "utf-8" if guess is None or guess.startswith("utf-32-") else guess


def read_text(path: Path, max_bytes: int) -> str:
    """With plain newlines. Bytes that are not UTF-8 come as surrogates, as they do in paths."""
    data = read_limited(path, max_bytes)
    if len(data) > max_bytes:
        raise SlicefleetError(
            f"{path} is larger than {max_bytes:,} bytes.", "Check that it is the file you meant."
        )
    encoding = encoding_of(data)
    # Surrogates cannot stand for the bytes of damaged UTF-16 or UTF-32.
    text = data.decode(encoding, "surrogateescape" if encoding.startswith("utf-8") else "replace")
    return re.sub(r"\r\n?", "\n", text)
