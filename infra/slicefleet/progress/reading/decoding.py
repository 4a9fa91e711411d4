"""Bytes to text, however the log was saved, in pieces of bounded size and as soon as they come."""

import codecs
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator
from io import BufferedIOBase, IncrementalNewlineDecoder

from pulumi_slicefleet.errors import SlicefleetError
from slicefleet.text_files import encoding_of

CHUNK = 1 << 18
LONGEST_LINE = 1 << 18  # Cloud Logging's own limit on an entry

_HEAD = 4  # bytes enough to tell an archive or an encoding
_GZIP = b"\x1f\x8b"
_OTHER_ARCHIVES = {
    b"PK\x03\x04": "unzip -p",
    b"\x28\xb5\x2f\xfd": "zstd -dc",
    b"\xfd7zX": "xz -dc",
    b"BZh9": "bzip2 -dc",
}
_REDRAWN = re.compile(r"\r.*")
_POD = re.compile(r"\[pod/\S{1,300}\] ")
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,40}[ -/]?[@-~]")


def decode(stream: BufferedIOBase) -> Iterator[str]:
    head, chunks = _peek(iter(lambda: stream.read1(CHUNK), b""))
    if head.startswith(_GZIP):
        head, chunks = _peek(_gunzip(chunks))
    if unpack := _OTHER_ARCHIVES.get(head[:_HEAD]):
        raise SlicefleetError(
            "The log is compressed, and only gzip is read directly.",
            f"Run `{unpack} FILE | slicefleet progress -`.",
        )
    yield from codecs.iterdecode(chunks, encoding_of(head), errors="replace")


def whole_lines(chunks: Iterable[str]) -> Iterator[str]:
    """The same text, cut only at line ends. An enormous line keeps just its start and its end."""
    line_ends = IncrementalNewlineDecoder(None, translate=False)  # keeps \r\n in one piece
    unfinished = ""
    for chunk in chunks:
        text = drawings_as_lines(unfinished + line_ends.decode(chunk))
        done, newline, unfinished = text.rpartition("\n")
        if newline:
            yield done + newline
        if len(unfinished) > LONGEST_LINE:
            unfinished = f"{unfinished[: LONGEST_LINE // 4]} {unfinished[-LONGEST_LINE // 4 :]}"
    yield unfinished


def drawings_as_lines(text: str) -> str:
    """A bar redraws its line after a carriage return, and kubectl names the pod once a line."""
    if "\r" not in text:
        return text
    return _REDRAWN.sub(_each_with_its_pod, text.replace("\r\n", "\n"))


def _each_with_its_pod(drawings: re.Match[str]) -> str:
    text = drawings.string
    pod = _POD.match(text, text.rfind("\n", 0, drawings.start()) + 1)
    prefix = pod[0] if pod and "\r[pod/" not in drawings[0] else ""
    return drawings[0].replace("\r", f"\n{prefix}")


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def _peek(chunks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= _HEAD:
            break
    return head, itertools.chain([head], chunks)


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
