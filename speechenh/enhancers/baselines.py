"""The methods that need no model: a gain rule on the tracked noise."""

from collections.abc import Callable
from dataclasses import dataclass

from speechenh.arrays import Floats
from speechenh.dsp.gains import logmmse_gain, subtraction_gain
from speechenh.dsp.noise_tracking import track_noise
from speechenh.enhancers.base import SpectralEnhancer

TRACKER_BIAS = 1.3  # the tracker settles about 1 dB under steady noise


@dataclass
class Baseline(SpectralEnhancer):
    rule: Callable[[Floats, Floats], Floats]

    def gain(self, power: Floats) -> Floats:
        return self.rule(power, TRACKER_BIAS * track_noise(power))


BASELINES = {"logmmse": Baseline(logmmse_gain), "specsub": Baseline(subtraction_gain)}
