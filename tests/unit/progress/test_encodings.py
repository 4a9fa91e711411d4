"""Logs and small text files give the very characters that were saved."""

import io
from itertools import product

import pytest

from slicefleet.progress.reading.decoding import decode
from slicefleet.text_files import read_text


class Trickle(io.BytesIO):
    def read1(self, size):
        return super().read1(1)


@pytest.fixture
def read(tmp_path):
    """The text of these bytes as a log that comes a byte at a time, and as a small file."""

    def both(data):
        (tmp_path / "file").write_bytes(data)
        return "".join(decode(Trickle(data))), read_text(tmp_path / "file", 1000)

    return both


@pytest.mark.parametrize(
    ("encoding", "mark"),
    [
        *product(["utf-8", "utf-16-le", "utf-16-be"], ["", "\ufeff"]),
        *product(["utf-32-le", "utf-32-be"], ["\ufeff"]),
    ],
)
def test_every_form_of_unicode_is_read(encoding, mark, read):
    text = "A=é 日本語 😀\n"
    assert read((mark + text).encode(encoding)) == (text, text)


@pytest.mark.parametrize(
    "text", ["", "x", "é", "上", "A=ü", "A=+AGE-", "\x1b[32m", '<meta charset="utf-16">']
)
def test_short_utf_8_is_taken_for_nothing_else(text, read):
    assert read(text.encode()) == (text, text)


@pytest.mark.parametrize(
    ("data", "in_a_log", "in_a_file"),
    [
        (b"caf\xe9 \xc3\xa9", "caf\ufffd é", "caf\udce9 é"),
        (b"\xff\0\xc3A=1", "\ufffd\0\ufffdA=1", "\udcff\0\udcc3A=1"),
        (b"\0\0\0\0A=1", "\0\0\0\0A=1", "\0\0\0\0A=1"),
        (b"\0\0\0A=1", "\0\0\0A=1", "\0\0\0A=1"),
        (b"\xff\xfeA\0=\x001", "A=\ufffd", "A=\ufffd"),
    ],
    ids=["Latin-1 among UTF-8", "noise first", "zeros first", "three zeros", "UTF-16 cut short"],
)
def test_bytes_that_are_not_text_spoil_nothing_else(data, in_a_log, in_a_file, read):
    assert read(data) == (in_a_log, in_a_file)
