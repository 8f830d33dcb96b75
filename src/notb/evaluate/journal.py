"""Stored rows that a rerun recognises by a digest of what made them."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from notb.files import append_row, drop_torn_row, read_rows, write_file

T = TypeVar("T")
_OPENING = b'{"format":1,'


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic", enc_hook=str)).hexdigest()[:32]


def earlier_rows(path: Path, shape: type[T]) -> list[T]:
    """What an interrupted run left. A torn last row is cut off, but only from a file that we wrote."""
    if not path.exists():
        return []
    with path.open("rb") as file:
        ours = _OPENING.startswith(file.read(len(_OPENING)))
    if ours:
        drop_torn_row(path)
    return list(read_rows(path, shape))


def append_whole(path: Path, row: object) -> None:
    """A full disk leaves no half row, which another thread's row might bury in the middle of the file."""
    try:
        append_row(path, row)
    except OSError as error:
        drop_torn_row(path)
        raise OSError(error.errno, error.strerror, str(path)) from None


def write_rows(path: Path, rows: Sequence[object]) -> None:
    write_file(path, msgspec.json.Encoder().encode_lines(rows))
