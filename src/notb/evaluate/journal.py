"""Stored rows that a rerun recognises by a digest of what made them."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from notb.files import append_row, drop_torn_row, write_file


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic", enc_hook=str)).hexdigest()[:32]


def append_whole(path: Path, row: object) -> None:
    """A full disk leaves no half row, which another thread's row might bury in the middle of the file."""
    try:
        append_row(path, row)
    except OSError as error:
        drop_torn_row(path)
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_rows(path: Path, rows: Sequence[object]) -> None:
    write_file(path, msgspec.json.Encoder().encode_lines(rows))
