"""Checks --stream against a simulator, and measures the suggested flags on a corpus."""
