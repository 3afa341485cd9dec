"""The losses during training, as the table that reports plot."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from speechenh.io.atomic import atomic_file


class Point(NamedTuple):
    step: int
    training: float  # the mean since the last point; NaN at step 0
    validation: float

    def __str__(self) -> str:
        training = "" if math.isnan(self.training) else f"training loss {self.training:.3f}, "
        return f"{training}validation loss {self.validation:.3f}"


def write_curves(path: Path, points: Iterable[Point]) -> None:
    with atomic_file(path) as partial:
        partial.write_text("".join("\t".join(map(str, row)) + "\n" for row in (Point._fields, *points)))
