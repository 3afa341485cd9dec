"""Experiments, tables, figures and the HTML page."""
