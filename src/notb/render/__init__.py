"""Stored results, as text and as pages."""
