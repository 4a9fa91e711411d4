"""Bytes to text, however the log was saved, in pieces of bounded size and as soon as they come."""

import codecs
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator
from io import BufferedIOBase, IncrementalNewlineDecoder

from pulumi_slicefleet.errors import SlicefleetError

CHUNK = 1 << 18
LONGEST_LINE = 1 << 18  # Cloud Logging's own limit on an entry

_GZIP = b"\x1f\x8b"
_OTHER_ARCHIVES = {
    b"PK\x03\x04": "unzip -p",
    b"\x28\xb5\x2f\xfd": "zstd -dc",
    b"\xfd7zX": "xz -dc",
    b"BZh9": "bzip2 -dc",
}
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[ -/]?[@-~]")


def decode(stream: BufferedIOBase) -> Iterator[str]:
    head, chunks = _peek(iter(lambda: stream.read1(CHUNK), b""))
    if head.startswith(_GZIP):
        head, chunks = _peek(_gunzip(chunks))
    if unpack := _OTHER_ARCHIVES.get(head[:4]):
        raise SlicefleetError(
            "The log is compressed, and only gzip is read directly.",
            f"Run `{unpack} FILE | slicefleet progress -`.",
        )
    yield from codecs.iterdecode(chunks, _encoding(head), errors="replace")


def whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    """The same text, cut only at line ends. An enormous line keeps just its start and its end."""
    line_ends = IncrementalNewlineDecoder(None, translate=True)
    unfinished = ""
    for chunk in chunks:
        done, newline, unfinished = (unfinished + line_ends.decode(chunk)).rpartition("\n")
        if newline:
            yield done + newline
        if len(unfinished) > LONGEST_LINE:
            unfinished = f"{unfinished[: LONGEST_LINE // 4]} {unfinished[-LONGEST_LINE // 4 :]}"
    yield unfinished


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= 8:
            break
    return head, itertools.chain([head], chunks)


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as a zero in every other byte.
    even, odd = head[0:8:2], head[1:8:2]
    if all(even) and not any(odd):
        return "utf-16-le"
    if all(odd) and not any(even):
        return "utf-16-be"
    return "utf-8-sig"


def _gunzip(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Unlike the gzip module, this accepts a file that is still being written."""
    member = zlib.decompressobj(wbits=31)
    for pending in chunks:
        while pending:
            if member.eof:
                if not (pending := pending.lstrip(b"\0")):
                    break
                member = zlib.decompressobj(wbits=31)
            try:
                yield member.decompress(pending, CHUNK)
            except zlib.error as error:
                raise SlicefleetError(
                    f"The gzip data is damaged ({error}).", "Download or compress the log again."
                ) from None
            pending = member.unused_data if member.eof else member.unconsumed_tail
    yield member.flush()
