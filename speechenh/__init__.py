"""Speech enhancement: `speechenh.enhance(samples, rate)` cleans a recording."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from speechenh.errors import InputError

if TYPE_CHECKING:
    from speechenh import nmf
    from speechenh.api import enhance

__all__ = ["InputError", "enhance", "nmf"]


def __getattr__(name: str) -> Any:
    # Imported on first use: every job of a recipe imports this package, and most need neither.
    if name == "enhance":
        return import_module("speechenh.api").enhance
    if name == "nmf":
        return import_module("speechenh.nmf")
    raise AttributeError(f"module 'speechenh' has no attribute {name!r}")
