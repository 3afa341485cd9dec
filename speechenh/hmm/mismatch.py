"""How speech and noise add in log filterbank bands (the paper's equation 6), on plain arrays."""

import numpy as np

from speechenh.arrays import Floats

TABLE_RANGE = 12.0  # the table covers noise minus speech from -12 to 12 nepers (52 dB); beyond, phase does not matter
TABLE_STEP = 0.1


def log_add(speech: Floats, noise: Floats) -> tuple[Floats, Floats]:
    """`y = log(e^x + e^n)`, which ignores phase, and its slope dy/dx. The slope dy/dn is one minus that."""
    gap = speech - noise
    weaker = np.exp(-np.abs(gap))
    return np.maximum(speech, noise) + np.log1p(weaker), np.where(gap > 0, 1, weaker) / (1 + weaker)


def phase_averaged(speech: Floats, noise: Floats, table: Floats) -> tuple[Floats, Floats]:
    """The mean of `y = log(e^x + e^n + 2 b e^((x + n) / 2))` over b, and dy/dx. The last axis is the table's bands."""
    gap = noise - speech
    place = (np.clip(gap, -TABLE_RANGE, TABLE_RANGE - 1e-3) + TABLE_RANGE) / TABLE_STEP
    whole = np.floor(place)
    cells = whole.astype(np.intp) + np.arange(len(table)) * table.shape[1]
    below = table.take(cells)
    rise = table.take(cells + 1) - below
    noisy, slope = log_add(speech, noise)
    return noisy + below + (place - whole) * rise, np.clip(slope - rise / TABLE_STEP, 0, 1)


def phase_table(factors: Floats) -> Floats:
    """(bands, grid): what averaging over phase adds to `log_add`, from samples (draws, bands) of b (Faubel, 2008)."""
    gaps = np.arange(-round(TABLE_RANGE / TABLE_STEP), round(TABLE_RANGE / TABLE_STEP) + 1) * TABLE_STEP
    # b is symmetric: pairing it with -b removes the sampling error of the odd terms.
    columns = [0.5 * np.log(np.maximum(1 - (factors / np.cosh(gap / 2)) ** 2, 1e-12)).mean(axis=0) for gap in gaps]
    return np.array(columns, np.float32).T.copy()
