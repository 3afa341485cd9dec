"""How far a gain leaves a mixture from the clean speech, with the gradient.

Each term is the logarithm of a relative error, so that a decibel gained counts alike at every SNR.
"""

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.dsp.bands import BINS, POOLING, RATE, pool
from speechenh.dsp.mel import mel_filters
from speechenh.dsp.stft import power_of

TO_MEL = (mel_filters(48, BINS, RATE, 100) @ POOLING / POOLING.sum(axis=0)).T.copy()
LOUDNESS_EXPONENT = 0.23  # Zwicker's law
INAUDIBLE = 1e-5  # of the mean power of speech
MASKED = 0.2  # of the softer loudness: differences within it are not heard
ADDED_SOUND = 2.1  # how much worse noise left in is than speech taken out


def gain_loss(gain: Floats, clean: Complexes, noisy: Complexes) -> tuple[float, Floats]:
    """The loss of (frames, bands) of gain, and its gradient in the gain's logarithm."""
    speech, mixture = pool(power_of(clean)), pool(power_of(noisy))
    cosine = pool(np.ascontiguousarray((clean * noisy.conj()).real)) / (np.sqrt(speech * mixture) + 1e-12)
    output = gain**2 * mixture
    terms = (
        (0.7, _spectral_error(output, speech, cosine, exponent=0.5, negligible=2e-3)),  # the waveform's error
        (0.3, _spectral_error(output, speech, 0.8 + 0.2 * cosine, exponent=0.15, negligible=1e-2)),
        (1.0, _loudness_error(output, speech)),
    )
    return sum(weight * loss for weight, (loss, _) in terms), 2 * output * sum(
        weight * slope for weight, (_, slope) in terms
    )


def _spectral_error(
    output: Floats, speech: Floats, cosine: Floats, exponent: float, negligible: float
) -> tuple[float, Floats]:
    """The squared distance of two spectra whose powers are raised to `exponent`, and its gradient in `output`."""
    output = output + 1e-8
    ours, target = output**exponent, (speech + 1e-8) ** exponent
    total = float(np.vdot(target, target))
    error = float(np.vdot(ours, ours - 2 * target * cosine)) + total * (1 + negligible)
    return float(np.log(error / total)), (2 * exponent / error) * (ours - target * cosine) * ours / output


def _loudness_error(output: Floats, speech: Floats) -> tuple[float, Floats]:
    """Audible differences of loudness in mel bands, with the worst frames counting most; and the gradient."""
    target_power = speech @ TO_MEL
    threshold = INAUDIBLE * float(target_power.mean()) + 1e-12
    our_power = output @ TO_MEL + threshold
    ours, target = our_power**LOUDNESS_EXPONENT, (target_power + threshold) ** LOUDNESS_EXPONENT
    added = ADDED_SOUND * np.maximum(ours - (1 + MASKED) * target, 0)
    removed = np.maximum(target - (1 + MASKED) * ours, 0)
    frames = np.square(added + removed).sum(axis=1, keepdims=True)
    typical, total = float(np.sqrt(np.mean(frames**2))) + 1e-12, float(np.vdot(target, target)) / len(target)
    error = typical + 1e-3 * total
    slope = (ADDED_SOUND * added - (1 + MASKED) * removed) * frames * ours / our_power
    return float(np.log(error / total)), (2 * LOUDNESS_EXPONENT / (len(frames) * typical * error)) * slope @ TO_MEL.T
