"""Compiled kernels, built from csrc/. Callers validate the arrays."""
