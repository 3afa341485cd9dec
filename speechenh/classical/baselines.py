"""The methods that need no model: a gain rule on the tracked noise."""

from collections.abc import Callable
from dataclasses import dataclass

from speechenh.arrays import Floats
from speechenh.dsp.gains import logmmse_gain, subtraction_gain
from speechenh.dsp.noise_tracking import noise_from_both_sides
from speechenh.runtime.enhancer import Enhancer, SpectralEnhancer


@dataclass
class Baseline(SpectralEnhancer):
    rule: Callable[[Floats, Floats], Floats]

    def gain(self, power: Floats) -> Floats:
        return self.rule(power, noise_from_both_sides(power))


BASELINES: dict[str, Enhancer] = {"logmmse": Baseline(logmmse_gain), "specsub": Baseline(subtraction_gain)}
