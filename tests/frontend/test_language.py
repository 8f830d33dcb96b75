"""Pairs of designs on corners of the language, each with a known verdict."""

import tomllib
from pathlib import Path

import pytest

from notb import Candidate, Options

DATA = Path(__file__).parents[1] / "data"
PAIRS = tomllib.loads("\n".join((DATA / name).read_text() for name in ("language.toml", "reviewed.toml")))
ALLOWED = {"never-equivalent": ("different", "excluded"), "never-different": ("equivalent", "excluded")}


def options_for(pair, folder, seconds):
    for name, text in pair.get("files", {}).items():
        (folder / name).write_text(text)
    flag, *values = pair.get("flags", [None])
    return Options(
        top="t",
        include=[folder] if "files" in pair else [],
        synthesis=flag == "--synthesis",
        assume=values if flag == "--assume" else [],
        params={name: [value] for name, value in (each.split("=") for each in values if flag == "--param")},
        proof_timeout=seconds,
    )


@pytest.mark.parametrize("name", PAIRS)
def test_known_pair(session, tmp_path, name):
    pair = PAIRS[name]
    a, b = (Candidate(id=side, family=side, code=pair[side]) for side in "ab")
    too_hard = name == "first-output-folds-away"  # telling these apart means factoring a 64-bit number
    comparison, _ = session.compare(a, b, options_for(pair, tmp_path, 1 if too_hard else 10))
    if too_hard:
        assert comparison.verdict in ("different", "undecided")
    else:
        assert comparison.verdict in ALLOWED.get(pair["verdict"], [pair["verdict"]]), comparison.excluded
