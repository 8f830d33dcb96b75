"""Runs the pipeline: worker processes, the cache, one pool, and many."""
