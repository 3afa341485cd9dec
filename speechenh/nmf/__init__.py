"""Non-negative factorisation, parts and their features."""

from speechenh.nmf.factorisation import factorize, fit_activations

__all__ = ["factorize", "fit_activations"]
