"""A differentiable estimate of what listeners hold against a signal, after the perceptual model of ITU-T P.862.

It has no time alignment, which a filter's output does not need, and its bands and thresholds are smooth fits.
Unlike the standard, it does not forgive a steady colouring: a network would learn to muffle every noisy band.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from speechenh.arrays import Floats
from speechenh.dsp.bands import BINS
from speechenh.dsp.stft import BIN_HZ

# Curves over hertz.
BARK = {0: 0, 450: 4.5, 730: 6.8, 1050: 8.9, 1500: 11.1, 2000: 13, 2500: 14.5, 3200: 16.1, 4600: 18.2, 8000: 21.3}
THRESHOLD_DB = {0: 77, 100: 36, 200: 20, 300: 10, 400: 1, 600: -3, 900: -6, 1300: -6, 2000: -3.6, 3500: -2.8}
HANDSET_DB = {0: -80, 50: -52, 100: -32, 200: -12, 300: -6, 400: -2, 600: 0, 3250: 0, 3500: -8, 3700: -80}
HEADPHONES_DB = {0: -40, 50: -3, 100: 6, 200: 9}

LISTENING_POWER = 1.1e8  # from 350 to 3250 Hz, in the units of the thresholds
LOUDNESS_EXPONENT = 0.23  # Zwicker's law
SYLLABLE_FRAMES = 20


class _Ear(NamedTuple):
    in_speech_band: Tensor  # (bins,)
    to_density: Tensor  # (2, bins, bands): through a handset or headphones, to power per Bark
    width: Tensor  # (bands,) in Bark
    threshold: Tensor


def _read(curve: dict[int, float] | dict[int, int], hertz: Floats) -> Floats:
    return np.interp(hertz, list(curve), list(curve.values()))


@cache
def _ear(device: torch.device) -> _Ear:
    hertz = np.arange(BINS) * BIN_HZ
    bark = _read(BARK, hertz)
    _, band = np.unique(np.round(75 * np.log1p(bark / 24)), return_inverse=True)  # 0.3 to 0.6 Bark wide
    pooling = np.eye(band[-1] + 1)[band][:, 1:]
    width, centre = np.gradient(bark) @ pooling, hertz @ pooling / pooling.sum(axis=0)
    responses = 10 ** (np.stack([_read(HANDSET_DB, hertz), _read(HEADPHONES_DB, hertz)]) / 10)
    in_speech_band, threshold = (hertz > 340) & (hertz < 3260), 10 ** (_read(THRESHOLD_DB, centre) / 10)
    arrays = in_speech_band, responses[..., None] * pooling / width, width, threshold
    return _Ear(*(torch.tensor(array, dtype=torch.float32, device=device) for array in arrays))


def _density(power: Tensor, ear: _Ear) -> Tensor:
    bins = power.shape[1]
    return power @ ear.to_density[:, :bins] * (LISTENING_POWER / (power.mean(dim=0) @ ear.in_speech_band[:bins] + 1e-9))


def _level(density: Tensor, ear: _Ear) -> Tensor:
    return (density * (density > ear.threshold)).sum(dim=2)


def _loudness(density: Tensor, ear: _Ear) -> Tensor:
    excess = torch.exp(LOUDNESS_EXPONENT * torch.log(0.5 + density * (0.5 / ear.threshold))) - 1
    return 0.1866 * (2 * ear.threshold) ** LOUDNESS_EXPONENT * torch.relu(excess)


def _levelled(density: Tensor, level: Tensor, ear: _Ear) -> Tensor:
    """Slow changes of level go largely unnoticed."""
    gain = (level + 5e3) / (_level(density, ear) + 5e3)
    previous = torch.cat([gain[:, :1], gain[:, :-1]], dim=1)
    return density * torch.lerp(gain, previous, 0.2).clamp(3e-4, 5)[..., None]


def _over_time(by_frame: Tensor) -> Tensor:
    """The worst frames of a syllable count most, and the worst syllables."""
    syllables = pad(by_frame, (0, SYLLABLE_FRAMES - 1)).unfold(-1, SYLLABLE_FRAMES, SYLLABLE_FRAMES // 2)
    return ((syllables.pow(3).square().mean(dim=-1) + 1e-12) ** (1 / 3)).mean(dim=-1).sqrt()


def disturbance(our_power: Tensor, clean_power: Tensor) -> Tensor:
    """About 4.5 less raw PESQ, narrowband and wideband, from (frames, bins) powers under a Hann window."""
    ear = _ear(our_power.device)
    clean = _density(clean_power, ear)
    level = _level(clean, ear)
    ours = _levelled(_density(our_power, ear), level, ear)
    our_loudness, loudness = _loudness(ours, ear), _loudness(clean, ear)
    heard = torch.relu((our_loudness - loudness).abs() - 0.25 * torch.minimum(our_loudness, loudness)) * ear.width
    excess = torch.exp(1.2 * torch.log((ours + 50) / (clean + 50))).clamp(max=12)
    added = heard * excess * torch.sigmoid(2 * (excess - 3))
    by_frame = torch.stack([(heard.square().sum(dim=2) * ear.width.sum() + 1e-12).sqrt(), added.sum(dim=2)])
    overall, from_added = _over_time((by_frame / ((level + 1e5) / 1e7) ** 0.04).clamp(max=45))
    return 0.1 * overall + 0.0309 * from_added
