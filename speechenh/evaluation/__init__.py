"""Public names for scoring and reports. The code is in `metrics` and `report`."""
