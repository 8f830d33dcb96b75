"""A long run mostly repeats itself. Equal steps are then one object, and are worked on only once."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, TypeVar

T = TypeVar("T")


def map_shared(function: Callable[..., T], *columns: Sequence[Any]) -> list[T]:
    """As `map`, but places with the very same arguments share one call and its result."""
    ids = [map(id, column) for column in columns]
    keys = list(ids[0] if len(ids) == 1 else zip(*ids, strict=False))
    places = dict(zip(keys, count()))
    results = {key: function(*[column[at] for column in columns]) for key, at in places.items()}
    return list(map(results.__getitem__, keys))
