"""A content-addressed cache on disk. Whatever is damaged, foreign or unwritable is a miss."""

import contextlib
import functools
import hashlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from notb.circuit.graph import Graph, Packed
from notb.circuit.wordgraph import WordGraph
from notb.files import write_file

T = TypeVar("T")
_FORMAT = "v1"


def _pack(value: Any) -> Any:
    return value.pack() if isinstance(value, Graph | WordGraph) else str(value)


def _unpack(kind: type, value: Any) -> Graph | WordGraph:
    return WordGraph.unpack(value) if kind is WordGraph else Graph.unpack(msgspec.convert(value, Packed))


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts, enc_hook=_pack)).hexdigest()


@functools.cache
def code_digest() -> str:
    """Changes with the tools' versions, and with any of our code, in whichever folder it is."""
    from importlib.metadata import version

    package = Path(__file__).parents[1]
    code = [path.read_bytes() for path in sorted(package.rglob("*.py"))]
    return digest(version("pyosys"), version("pyslang"), code)


class Cache:
    def __init__(self, where: Path | bool) -> None:
        if where is True:
            import platformdirs

            where = platformdirs.user_cache_path("notb")
        self._folder = Path(where, _FORMAT) if where else None

    def _path(self, key: object) -> Path | None:
        if self._folder is None:
            return None
        name = digest(code_digest(), key)
        return self._folder / name[:2] / name[2:]

    def get(self, key: object, shape: type[T]) -> T | None:
        if path := self._path(key):
            with contextlib.suppress(OSError, msgspec.DecodeError):
                stored = path.read_bytes()
                if stored[:32] == _seal(path, stored[32:]):
                    return msgspec.msgpack.decode(stored[32:], type=shape, dec_hook=_unpack)
        return None

    def put(self, key: object, value: object) -> None:
        if path := self._path(key):
            payload = msgspec.msgpack.encode(value, enc_hook=_pack)
            with contextlib.suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_file(path, _seal(path, payload) + payload)


def _seal(path: Path, payload: bytes) -> bytes:
    """It covers the name too, so that a whole entry in the wrong place is a miss."""
    return hashlib.sha256((path.parent.name + path.name).encode() + payload).digest()
