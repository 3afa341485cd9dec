"""What the network reads in a spectrum. None of it depends on the recording's level."""

from dataclasses import dataclass

import numpy as np

from speechenh._kernels.layers import follow
from speechenh.arrays import Complexes, Floats
from speechenh.dsp.bands import BANDS, FIRST_BIN, POOLING, pool, spread
from speechenh.dsp.stft import power_of
from speechenh.neural.settings import NetworkSettings

FLOOR = 1e-7  # of the usual power
MEAN_RATE, SMOOTHING_RATE, FLOOR_RISE = 0.012, 0.3, 0.008  # each frame; memories of 1.3 s, 50 ms and 2 s
QUIET_FRAMES = 6
HIGH_BAND_SCALE = 1 / 8  # their 32 bins count as 4, like their neighbours'


@dataclass(frozen=True)
class Features:
    power: Floats  # (frames, bands)
    grouped: Floats  # (frames, groups, features * bands_per_group): the network's input
    details: Floats | None  # (2, frames, bins): how a bin stands out from its band, now and in the long run


class BlockStatistics:
    """One value for the whole block."""

    def usual_power(self, power: Floats) -> Floats:
        return power.mean(keepdims=True)

    def mean(self, values: Floats) -> Floats:
        return values.mean(axis=0, keepdims=True)

    def floor(self, power: Floats) -> Floats:
        """The log power of each band's quietest tenth of a second."""
        span = min(QUIET_FRAMES, len(power))
        return np.log(power[: len(power) // span * span].reshape(-1, span, power.shape[1]).mean(axis=1).min(axis=0))


@dataclass(frozen=True)
class RunningStatistics:
    """A value for each frame, from the seconds before it and, unless causal, after it."""

    causal: bool

    def usual_power(self, power: Floats) -> Floats:
        """Averaged as a fourth root, so that a loud turn is soon forgotten."""
        return self.mean(power.mean(axis=1, keepdims=True) ** 0.25) ** 4

    def mean(self, values: Floats, rate: float = MEAN_RATE) -> Floats:
        earlier = _followed(values, rate, rate)
        if self.causal:
            return earlier
        heard = np.minimum(np.arange(1, len(values) + 1, dtype=np.float32), 1 / rate)[:, None]
        later = _followed(values, rate, rate, backwards=True)
        later -= earlier
        later *= heard[::-1] / (heard + heard[::-1])
        return np.add(earlier, later, out=later)

    def floor(self, power: Floats) -> Floats:
        level = np.log(self.mean(power, SMOOTHING_RATE))
        earlier = _followed(level, FLOOR_RISE, 1)
        return earlier if self.causal else np.minimum(earlier, _followed(level, FLOOR_RISE, 1, backwards=True))


def _followed(values: Floats, rise: float, fall: float, backwards: bool = False) -> Floats:
    out = np.empty_like(values)
    follow(values, rise, fall, backwards, out)
    return out


def features_of(spectrum: Complexes, size: NetworkSettings) -> Features:
    """From (frames, bins), which may stop short of the network's bands."""
    frames, bins = spectrum.shape
    statistics = RunningStatistics(size.causal) if size.statistics == "running" else BlockStatistics()
    bin_power = power_of(spectrum)
    power = pool(bin_power, size.bands)
    usual = statistics.usual_power(power[:, :BANDS]) + 1e-30
    floored = power + FLOOR * usual
    floored[:, BANDS:] -= (1 - HIGH_BAND_SCALE) * power[:, BANDS:]
    log_power = np.log(floored)
    level = 0.25 * (log_power - np.log(usual))

    features = np.zeros((10 if size.refined else 8, frames, size.bands), np.float32)
    features[0] = 0.7 * level + 0.7
    features[1] = 0.375 * (log_power - statistics.mean(log_power))
    features[2] = 0.25 * (log_power - statistics.floor(floored)) - 0.5  # in steady noise, the SNR
    features[3] = 0.5 * np.exp(level) - 0.3
    _write_phase_steps(spectrum, features[4:8])
    details = None
    if size.refined:
        details = np.empty((2, frames, bins), np.float32)
        widths = np.maximum(POOLING[:bins, : size.bands].sum(axis=0), 1)
        log_bins = 0.25 * np.log(bin_power + FLOOR * usual)
        np.subtract(log_bins, spread(pool(log_bins, size.bands) / widths, bins), out=details[0])
        details[1] = statistics.mean(details[0])
        for row, detail in enumerate(details, 8):  # a harmonic or a steady tone makes its band uneven
            features[row] = 2 * np.sqrt(pool(np.square(detail), size.bands) / widths)
    grouped = features.reshape(len(features), frames, size.groups, -1).transpose(1, 2, 0, 3)
    return Features(power, grouped.reshape(frames, size.groups, -1), details)


def _write_phase_steps(spectrum: Complexes, out: Floats) -> None:
    """They place energy within its cell: from frame to frame in frequency, and from bin to bin in time."""
    first = FIRST_BIN[: np.searchsorted(FIRST_BIN, spectrum.shape[1] - 1)]
    own = spectrum.take(first, axis=1)
    along_time = own[1:] * own[:-1].conj() * (1 - 2 * (first % 2)).astype(np.float32)
    along_frequency = own * spectrum.take(first + 1, axis=1).conj()
    for row, step in ((0, along_time), (2, along_frequency)):
        scale = 0.5 / (np.abs(step) + 1e-30)
        out[row : row + 2, len(spectrum) - len(step) :, : len(first)] = step.real * scale, step.imag * scale
