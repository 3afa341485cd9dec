"""Non-negative factorisation, parts and their features."""
