"""Circuits, their unknown rail, simulation and miters. No I/O."""
