"""A public name for `report.content`."""

from speechenh.report.content import Report

__all__ = ["Report"]
