"""Other ways to pick a candidate, to compare triage with."""
