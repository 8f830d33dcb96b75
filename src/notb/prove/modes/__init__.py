"""Proof by modes: symbolic simulation with the control registers as constants, and the data as formulas.

A mode is one value of all the control registers. Each mode that can be reached gets a form, which says what
the other registers may hold in it. The proof is done when the power-up state fits its mode's form, and every
transition from a form raises no target and fits the form of the mode that it leads to.

This finds relations that hold in one mode only, and registers that equal some logic, such as a running sum.
"""
