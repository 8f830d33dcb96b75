"""Unbounded proofs. The only caller of ABC."""
