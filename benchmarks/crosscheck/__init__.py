"""Checks the prover's methods, each alone, and the two ways of stepping, against brute force."""
