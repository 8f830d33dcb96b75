"""Unbounded proofs, and the search for counterexamples. `portfolio.settle` is the way in."""
