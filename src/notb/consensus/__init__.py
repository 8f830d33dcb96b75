"""Clustering and the decision: pure, given a prover."""
