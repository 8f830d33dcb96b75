"""Precision, coverage and calibration, from results and their labels."""
