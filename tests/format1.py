"""What commit 90db7e6 offered, wrote and printed: see data/format1/README.md."""

import json
from pathlib import Path

FORMAT1 = Path(__file__).parent / "data" / "format1"


def records(path):
    """The rows of a .jsonl file, or the one record of a .json file."""
    texts = path.read_text().splitlines() if path.suffix == ".jsonl" else [path.read_text()]
    return [json.loads(text) for text in texts]


COMMANDS = {row["name"]: row for row in records(FORMAT1 / "commands.jsonl")}
(INTERFACE,) = records(FORMAT1 / "interface.json")


def lost_values(old, new, path=""):
    """The places at which `new` does not hold what `old` did. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key in new:
                yield from lost_values(value, new[key], f"{path}.{key}")
            else:
                yield f"{path}.{key}"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from lost_values(*pair, f"{path}[{index}]")
    elif old != new:
        yield f"{path}: {old!r} became {new!r}"


def fields(value, path=""):
    """Every field that has a value, with its JSON type, such as `.clusters[].members[]: str`."""
    if isinstance(value, dict):
        return {field for key, inner in value.items() for field in fields(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {field for inner in value for field in fields(inner, f"{path}[]")}
    if value is None:
        return {path}
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return {path, f"{path}: {kind}"}
