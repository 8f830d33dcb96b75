"""Labels, metrics and baselines: the only code that sees ground truth."""
