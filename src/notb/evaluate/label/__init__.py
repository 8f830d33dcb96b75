"""Ground truth: runs each candidate against a trusted testbench."""
