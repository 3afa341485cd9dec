"""PEFAC's voicing decision: one small Gaussian mixture for unvoiced frames and one for voiced frames."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from speechenh.arrays import Floats


class VoicingModel(NamedTuple):
    """Full-covariance mixtures. The first axis is unvoiced, voiced; the weights include the class's prior."""

    log_weights: Floats  # (2, components)
    means: Floats  # (2, components, features)
    whiteners: Floats  # (2, components, features, features), the triangular factors of the precisions

    def log_odds(self, features: Floats) -> Floats:
        """log p(voiced) / p(unvoiced) for each row of (frames, features)."""
        whitened = (features - self.means[:, :, None]) @ self.whiteners
        constants = self.log_weights + np.log(np.diagonal(self.whiteners, axis1=2, axis2=3)).sum(axis=2)
        densities = constants[..., None] - 0.5 * np.einsum("cktd,cktd->ckt", whitened, whitened)
        unvoiced, voiced = np.logaddexp.reduce(densities, axis=1)
        return voiced - unvoiced


@cache
def shipped_voicing() -> VoicingModel:
    """The mixtures that `speechenh-tool pitch train` fitted to LibriSpeech in noise."""
    with np.load(Path(__file__).with_suffix(".npz")) as arrays:
        return VoicingModel(**arrays)
