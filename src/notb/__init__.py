"""Triage model-written RTL by proven equivalence."""
