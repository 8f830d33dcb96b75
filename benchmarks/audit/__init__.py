"""Checks NoTB's verdicts against simulators that share no code with it. See docs/audit.md."""
