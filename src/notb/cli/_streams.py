"""Standard output and error, made so that no reader can change a command's exit status."""

import io
import sys
from typing import Any


class _Forgiving(io.FileIO):
    """Drops what is written once the reader has gone, as `head` does. Any other error is raised only once."""

    _failed = False

    def write(self, data: Any) -> int:
        if not self._failed:
            try:
                return super().write(data)
            except OSError as error:
                self._failed = True
                if not isinstance(error, BrokenPipeError):
                    raise
        return len(data)


def harden_streams() -> None:
    """Python's libraries exit with 1 on a closed pipe or an unprintable letter, and 1 means defer."""
    for name in ("stdout", "stderr"):
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            buffer = io.BufferedWriter(_Forgiving(stream.fileno(), "w", closefd=False))
            setattr(
                sys, name, io.TextIOWrapper(buffer, stream.encoding, "backslashreplace", line_buffering=True)
            )
