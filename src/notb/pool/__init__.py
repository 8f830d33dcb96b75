"""Candidates: from folders, JSONL and model replies."""
