"""A public name for `metrics.measures`."""

from speechenh.metrics.measures import measure

__all__ = ["measure"]
