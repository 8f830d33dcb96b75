"""Equivalence is symmetric and transitive, and clusters depend on nothing but the designs."""

import random
import re
from itertools import permutations

import pytest

from notb import Candidate, Options, triage
from notb.runtime.jobs import Job
from notb.runtime.workers import Workers

BEHAVIOURS = [
    ("posedge clk", "en"),
    ("posedge clk", "en && k != 24'hc0ffee"),  # random inputs do not tell this from the first
    ("posedge clk or posedge rst", "en"),
    ("negedge clk", "en"),
    ("posedge clk", "en ? 1'b1 : k[0] ? 1'bx : 1'b0"),
]


def design(behaviour, rng):
    """A counter in a random encoding."""
    events, enable = BEHAVIOURS[behaviour]
    mask = rng.randrange(8)
    return f"""module t(input clk, rst, en, input [23:0] k, output [2:0] q);
      reg [2:0] n;
      assign q = n ^ {mask};
      always @({events}) if (rst) n <= {mask}; else if ({enable}) n <= (q + 3'd1) ^ {mask};
    endmodule"""


def random_pool(seed, behaviours):
    """An id starts with the number of its behaviour."""
    rng = random.Random(seed)
    return [
        Candidate(id=f"{behaviour}.{n}", family=f"family{n % 3}", code=design(behaviour, rng))
        for n, behaviour in enumerate(behaviours)
    ]


def partition(result, names=None):
    assert not result.undecided
    assert not result.excluded
    return sorted(sorted(names[id] if names else id for id in cluster.members) for cluster in result.clusters)


def by_behaviour(pool):
    ids = sorted(candidate.id for candidate in pool)
    return [[id for id in ids if id[0] == first] for first in sorted({id[0] for id in ids})]


@pytest.mark.parametrize("behaviours", [(0, 0, 0, 1), (2, 2, 0, 3), (4, 4, 4, 0)])
def test_the_relation_is_symmetric_and_transitive(session, behaviours):
    pool = random_pool(sum(behaviours), behaviours)
    equivalent = set()
    for a, b in permutations(pool, 2):
        # Designs are taken in the order of their ids, so these say which comes first.
        pair = [Candidate(id=id, family=id, code=each.code) for id, each in (("first", a), ("second", b))]
        verdict = session.compare(*pair, Options())[0].verdict
        assert verdict == ("equivalent" if a.id[0] == b.id[0] else "different")
        equivalent |= {(a.id, b.id)} if verdict == "equivalent" else set()
    clusters = partition(session.triage(pool, Options(), "pool"))
    assert equivalent == {pair for cluster in clusters for pair in permutations(cluster, 2)}


@pytest.mark.parametrize("seed", range(3))
def test_clusters_do_not_depend_on_order_or_names(session, seed):
    rng, pool = random.Random(seed), random_pool(0, [0, 0, 0, 1, 1, 2, 2, 3, 4, 4])
    rng.shuffle(pool)
    names = {f"{rng.random()}": candidate.id for candidate in pool}
    renamed = [
        Candidate(id=id, family=f"{seed}{each.family[::-1]}", code=re.sub(r"\bn\b", f"r{n}", each.code))
        for n, (id, each) in enumerate(zip(names, pool, strict=True))
    ]
    assert partition(session.triage(renamed, Options(), "pool"), names) == by_behaviour(pool)


def test_clusters_do_not_depend_on_jobs_or_cache(tmp_path):
    pool = random_pool(1, [0, 0, 0, 1, 1, 2, 2, 3, 4, 4])
    triage(pool[::2], Options(cache=tmp_path, jobs=1))
    settings = [(False, 1), (False, 3), (tmp_path, 2), (tmp_path, 1)]
    results = [triage(pool, Options(cache=cache, jobs=jobs)) for cache, jobs in settings]
    assert results[0].checks.calls > 0 == results[-1].checks.calls
    for result in results:
        assert partition(result) == by_behaviour(pool)
        assert [c.members for c in result.clusters] == [c.members for c in results[0].clusters]
        assert (result.decision, result.selected) == (results[0].decision, results[0].selected)


def test_a_crash_that_does_not_repeat_costs_no_candidate(tmp_path):
    """slang's bindings can abort a worker because of the designs that it had before."""
    marker = repr(str(tmp_path / "crashed"))
    code = f"(os := __import__('os')).path.exists({marker}) or [os.mkdir({marker}), os.abort()]"
    workers = Workers(1)
    try:
        assert workers.map([Job(eval, code)]) == [True]
    finally:
        workers.close()
