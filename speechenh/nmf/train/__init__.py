"""Trains and cross-validates the NMF methods."""
