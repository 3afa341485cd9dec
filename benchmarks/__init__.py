"""Comparisons with peers. `make bench` runs them; docs/benchmarks.md holds the result."""
