"""Measures of quality, intelligibility and accuracy."""
