"""Speech enhancement: `speechenh.enhance(samples, rate)` cleans a recording, and `speechenh.Stream` live audio."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from speechenh.errors import InputError

if TYPE_CHECKING:
    from speechenh import nmf
    from speechenh.api import Stream, enhance

__all__ = ["InputError", "Stream", "enhance", "nmf"]


def __getattr__(name: str) -> Any:
    # Imported on first use: every job of a recipe imports this package, and most need none.
    if name in ("enhance", "Stream"):
        return getattr(import_module("speechenh.api"), name)
    if name == "nmf":
        return import_module("speechenh.nmf")
    raise AttributeError(f"module 'speechenh' has no attribute {name!r}")
