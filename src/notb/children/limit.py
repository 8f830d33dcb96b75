"""A limit on a child's processor time, which neither a busy machine nor a suspension uses up."""

import time
from collections.abc import Callable
from typing import Literal

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.01, 1.0
_SHORTEST_STALL = 2.0


class Limit:
    """`used` gives the child's processor seconds so far. Wait for at most `pause`, then call `check`."""

    def __init__(self, seconds: float, used: Callable[[], float], start: float | None = None) -> None:
        self._seconds, self._used = seconds, used
        self._start = self._latest = used() if start is None else start
        self._idle = 0.0
        self._plan_next_look()

    @property
    def spent(self) -> float:
        """As of the latest look."""
        return self._latest - self._start

    @property
    def pause(self) -> float:
        return max(0, self._next_look - time.monotonic())

    def check(self) -> Literal["time", "stalled"] | None:
        """A child has `stalled` if it computed nothing for as long as its limit, while we were watching."""
        if self.pause:
            return None
        before, self._latest = self._latest, self._used()
        # The planned interval counts, not the real one, during which we may have been suspended too.
        self._idle = self._idle + self._interval if self._latest == before else 0
        self._plan_next_look()
        if self.spent >= self._seconds:
            return "time"
        return "stalled" if self._idle >= max(self._seconds, _SHORTEST_STALL) else None

    def _plan_next_look(self) -> None:
        self._interval = min(max(self._seconds - self.spent, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        self._next_look = time.monotonic() + self._interval
