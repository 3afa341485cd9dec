"""Data in, a method's model out."""
