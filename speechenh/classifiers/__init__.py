"""Classifiers that are stored and run as plain arrays."""
