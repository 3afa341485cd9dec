"""Trains the two halves of a guided model."""
