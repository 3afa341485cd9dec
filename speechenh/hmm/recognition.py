"""Decode noisy features with clean models, adapted to the noise found in those same features."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from speechenh.arrays import Floats
from speechenh.dsp.features import BANDS, RATE
from speechenh.dsp.mel import dct_matrix, mel_centres
from speechenh.dsp.noise_tracking import track_noise
from speechenh.hmm.adaptation import VARIANCE_FLOOR, Environment, adapt, reestimate
from speechenh.hmm.gaussians import Mixtures, Moments
from speechenh.hmm.graph import Graph
from speechenh.hmm.model import Hmm
from speechenh.hmm.search import Alignment, Beam, decode

Adaptation = Literal["none", "logadd", "phase", "vts"]

TRACKER_STRIDE = 3  # frames in the noise tracker's hop
PAUSE_FRAMES = 21  # over which speech must be absent
PAUSE_SHARE = 0.3
VTS_ROUNDS = 2
MISSING_BAND = -12.0  # the log gain of a band above the input's Nyquist frequency


@dataclass(frozen=True)
class Recognition:
    alignment: Alignment
    mixtures: Mixtures  # as adapted
    environment: Environment | None


def recognise(
    hmm: Hmm, graph: Graph, features: Floats, beam: Beam, adaptation: Adaptation, band_hz: float = RATE / 2
) -> Recognition:
    """`logadd` and `phase` adapt once. `vts` then alternates re-estimating the environment with decoding."""
    if adaptation == "none":
        return Recognition(decode(graph, hmm.mixtures, features, beam), hmm.mixtures, None)
    table = None if adaptation == "logadd" else hmm.phase_table
    environment = initial_environment(features, band_hz)
    for rounds_left in range(VTS_ROUNDS if adaptation == "vts" else 0, -1, -1):
        mixtures = adapt(hmm.mixtures, environment, table)
        alignment = decode(graph, mixtures, features, beam)
        if rounds_left:
            moments = Moments.zeros(*mixtures.means.shape)
            moments.add(features, *mixtures.shares(features, alignment.pdfs)[0])
            environment = reestimate(hmm.mixtures, moments, environment, table)
    return Recognition(alignment, mixtures, environment)


def initial_environment(features: Floats, band_hz: float = RATE / 2) -> Environment:
    """The noise's statistics over the frames that lie closest to the Gerkmann-Hendriks tracker's estimate.

    They are taken from the features themselves, since the log of the tracker's mean power would be biased.
    """
    log_mel = features[:, :BANDS] @ dct_matrix(BANDS)
    power = np.exp(log_mel)
    tracked = track_noise(power[::TRACKER_STRIDE])[np.arange(len(power)) // TRACKER_STRIDE]
    presence = np.log((power / tracked).mean(axis=1))
    smoothed = np.convolve(np.pad(presence, PAUSE_FRAMES // 2, "edge"), np.ones(PAUSE_FRAMES), "valid")
    pauses = np.argsort(smoothed)[: 1 + int(PAUSE_SHARE * len(smoothed))]
    channel = np.where(mel_centres(BANDS, RATE) < band_hz, 0, MISSING_BAND)
    variance = np.maximum(features[pauses].var(axis=0), 100 * VARIANCE_FLOOR)
    return Environment(log_mel[pauses].mean(axis=0), variance, channel, channel)
