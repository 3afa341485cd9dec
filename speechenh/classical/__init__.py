"""The methods that need no model."""
