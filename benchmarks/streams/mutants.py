"""Mutates designs with handshakes. None that a scoreboard tells from a correct one may be called equivalent.

python -m benchmarks.streams.mutants [COUNT] [PROOF_TIMEOUT]
"""

import random
import re
import sys
import tempfile
from collections import Counter
from itertools import zip_longest
from pathlib import Path

from benchmarks.streams import designs as d
from benchmarks.streams.scoreboard import words_out
from notb import Candidate, Options
from notb.triage.engine import Engine

SWAPS = [
    (r"&&", ["||"]),
    (r"\|\|", ["&&"]),
    (r"!(?=\w)", [""]),
    (r"==", ["!=", ">="]),
    (r"!=", ["=="]),
    (r" \+ ", [" - ", " | "]),
    (r" - ", [" + "]),
    (r">>|<<", [">>", "<<"]),
    (r"(?<![\w\[:])\d+(?![\w:\]])", ["0", "1", "2"]),
    (r"\b(iv|ir|ov|ordy|rst|v|sv|v1|v2|hx|hy|av|bv|so|sp|put|get|busy|start)\b(?! *(<=|=[^=]))", ["1", "0"]),
    (r"(?<=if \()[^()]+(?=\))", ["1", "!({})"]),
]


def _small(body):
    return d.block(body, width=4)


FAMILIES = [
    # The channels, a correct design, and the designs in other styles that are mutated.
    (d.CHANNELS, _small(d.WIRE), [_small(each(width=4)) for each in (d.stage, d.pipeline, d.counted_fifo)]),
    (d.CHANNELS, _small(d.stage(width=4)), [_small(d.skid(width=4)), _small(d.fifo(1, width=4))]),
    (d.CHANNELS, _small(d.stage("$countones(id)", 4)), [_small(d.ones_in_turn(4))]),
    (d.CHANNELS, d.block(d.halves_unbuffered()), [d.block(d.halves_buffered())]),
    (d.CHANNELS, d.block(d.halves_buffered()), [d.block(d.halves_unbuffered())]),
    (d.CHANNELS, _small(d.stage("~id", 4)), [_small(d.pipeline("id + 1", "0 - d1", 4))]),
    (d.JOIN_CHANNELS, d.join_at_once(), [d.join_buffered()]),
    (d.JOIN_CHANNELS, d.join_buffered(), [d.join_at_once()]),
    (d.CHANNELS, _small(d.stage(width=4, when="iv && id[0]")), [_small(d.fifo(1, width=4, when="id[0]"))]),
    (d.START_CHANNELS, d.product_in_turn(2), [d.product_at_once(2)]),
    (d.FORK_CHANNELS, d.fork_unbuffered(), [d.fork_buffered()]),
    (d.FORK_CHANNELS, d.fork_buffered(), [d.fork_unbuffered()]),
    (d.START_CHANNELS, d.product_at_once(2), [d.product_in_turn(2)]),
]


def mutants_of(text):
    """Every single change to its logic, in a seeded order."""
    found, start = {}, text.index(");")
    for pattern, replacements in SWAPS:
        for match in re.compile(pattern).finditer(text, start):
            for new in replacements:
                found[text[: match.start()] + new.format(match[0]) + text[match.end() :]] = None
    found.pop(text, None)
    return random.Random(0).sample(list(found), len(found))


def cases():
    """The channels, the correct design and a mutant, taking the designs in turn."""
    rows = [
        [(channels, correct, mutant) for mutant in mutants_of(text)]
        for channels, correct, texts in FAMILIES
        for text in texts
    ]
    return [case for turn in zip_longest(*rows) for case in turn if case]


def run(count, proof_timeout, engine):
    """How many mutants got each verdict, by whether the scoreboard told them apart."""
    tally, expected = Counter(), {}
    for channels, correct, mutant in cases():
        if tally.total() == count:
            break
        if correct not in expected:
            expected[correct] = words_out(correct, channels, seed=1)
            assert expected[correct] and expected[correct] == words_out(correct, channels, seed=2)
        if (words := words_out(mutant, channels, seed=2)) is None:
            continue
        pair = [Candidate(id=id, family=id, code=code) for id, code in (("a", correct), ("b", mutant))]
        options = Options(
            streams=channels, resets={"rst": "high"}, clocks=["clk"], proof_timeout=proof_timeout
        )
        comparison = engine.compare(*pair, options)[0]
        verdict = comparison.verdict
        tally[words != expected[correct], verdict] += 1
        if words != expected[correct] and verdict == "equivalent":
            print(f"FALSE MERGE:\n{mutant}", flush=True)
        elif words == expected[correct] and (comparison.difference or comparison.excluded):
            why = comparison.difference.summary if comparison.difference else comparison.excluded[0].reason
            print(f"missed by the scoreboard: {why}", flush=True)
    return tally


def main(count="1000", proof_timeout="2"):
    with tempfile.TemporaryDirectory() as cache, Engine(Options(jobs=1, cache=Path(cache))) as engine:
        tally = run(int(count), float(proof_timeout), engine)
    for (told_apart, verdict), number in sorted(tally.items()):
        print(f"{'told apart' if told_apart else 'not told apart':15} {verdict:11} {number}")
    return int(tally[True, "equivalent"] > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
