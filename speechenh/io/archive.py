"""A public name for `data.archive`."""

from speechenh.data.archive import read_scp, write_archive

__all__ = ["read_scp", "write_archive"]
