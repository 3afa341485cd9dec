"""A general HMM toolkit."""
