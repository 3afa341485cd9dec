"""An endless supply of mixtures, with voices, noises, rooms and channels varied at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from speechenh.arrays import Complexes, Floats
from speechenh.data.mixing import noise_excerpt, pick, rms
from speechenh.data.synthetic_noise import Rng, log_uniform, reverberate, synthetic_noise, white
from speechenh.dsp.bands import BINS, RATE
from speechenh.dsp.stft import BIN_HZ, Stft

STFT = Stft.at(RATE)
FRAME_COUNTS = range(96, 257, 8)
NOISE_SAMPLES = 320 * STFT.hop
HERTZ = np.maximum(np.arange(BINS, dtype=np.float32), 0.5) * BIN_HZ
WARPED = np.log1p(HERTZ / 300) / np.log1p(HERTZ[-1] / 300)
RIPPLES = np.cos(np.pi * np.arange(1, 13)[:, None] * WARPED) / np.arange(1, 13)[:, None]
PAUSE_LEVEL = 0.2
SNR_RANGES, SNR_SHARES = ((-50, -35), (-7, 16), (16, 60)), (0.03, 0.86, 0.11)  # from noise alone to clean speech
FADE = np.linspace(0, 1, STFT.hop, dtype=np.float32)


def _at_random_speed(rng: Rng, recordings: Sequence[Floats], length: int, spread: float) -> Floats:
    """An excerpt played faster or slower, which moves its pitch and resonances too."""
    if spread == 1 or rng.random() < 0.3:
        return noise_excerpt(recordings, length, rng).astype(np.float32)
    speed = log_uniform(rng, 1 / spread, spread)
    excerpt = noise_excerpt(recordings, int(length * speed) + 8, rng).astype(np.float32)
    return soxr.resample(excerpt, speed, 1, "QQ")[:length]


def _colour(rng: Rng, decibels: float) -> Floats:
    """A smooth random amplitude response."""
    return (10 ** (rng.normal(0, decibels / 20, len(RIPPLES)) @ RIPPLES)).astype(np.float32)


def _high_pass(rng: Rng, lowest: float, highest: float) -> Floats:
    return 1 / np.sqrt(1 + (log_uniform(rng, lowest, highest) / HERTZ) ** rng.uniform(3, 12))


def _low_pass(rng: Rng, lowest: float, highest: float) -> Floats:
    return 1 / np.sqrt(1 + np.minimum(HERTZ / rng.uniform(lowest, highest), 1.3) ** rng.uniform(40, 120))


def _responses(rng: Rng, narrowband: bool) -> tuple[Floats, Floats]:
    """What the speech goes through, and the part of that which the noise goes through too."""
    voice = _colour(rng, rng.uniform(1, 7))
    channel = np.ones_like(voice)
    if rng.random() < (0.6 if narrowband else 0.1):
        telephone = _high_pass(rng, 150, 450) * (HERTZ / 1000) ** rng.uniform(0, 0.7)
        telephone *= _low_pass(rng, 3300, 4000) if narrowband else 1
        voice, channel = (voice, telephone) if rng.random() < 0.5 else (voice * telephone, channel)
    elif rng.random() < 0.15:
        channel = _low_pass(rng, 3500, 7500)
    bins = BINS // 2 + 1 if narrowband else BINS
    return (voice * channel)[:bins], channel[:bins]


def _dip(rng: Rng, frames: int, chance: float) -> Floats:
    """A gain for each frame, (frames, 1), that by `chance` falls away for a while: a fade, a dropout, a sound's end."""
    if rng.random() > chance:
        return np.ones((frames, 1), np.float32)
    distance = abs(np.arange(frames) - rng.choice([0, frames, int(rng.integers(frames))]))
    depth = np.clip((log_uniform(rng, 1, frames / 3) - distance) / log_uniform(rng, 1, 12), 0, 1)
    return (log_uniform(rng, 1e-3, 0.3) ** depth).astype(np.float32)[:, None]


def _unit(spectrum: Complexes) -> Complexes:
    return spectrum * (1 / (rms(spectrum.view(np.float32).ravel()) + 1e-20))


@dataclass(frozen=True)
class Mixer:
    """`speech` and each kind in `noises` are recordings at 16 kHz, none of them silent; speech has an RMS of 1.

    `voice_spread` is the largest change of speed: wide for a model of all voices, near 1 for a model of these.
    """

    speech: Sequence[Floats]
    noises: Sequence[Sequence[Floats]]
    voice_spread: float

    def noise(self, rng: Rng) -> Complexes:
        """The spectrum of five seconds of one noise: recorded, babble or synthetic."""
        choice = rng.random()
        if choice < 0.25:
            samples = self._babble(rng)
        elif choice < 0.65 and self.noises:
            samples = _at_random_speed(rng, pick(self.noises, rng), NOISE_SAMPLES, 1.7)
            samples = samples[:: rng.choice([1, 1, 1, -1])]
        else:
            samples = synthetic_noise(rng, NOISE_SAMPLES)
        if rng.random() < (0.6 if choice < 0.25 else 0.25):
            samples = reverberate(rng, samples, rng.uniform(-12, 8))
        spectrum = STFT.forward(samples)
        if rng.random() < 0.3:  # swells and changes colour, like wind or passing traffic
            knots = np.log([_colour(rng, 3) * rng.lognormal(0, 0.6) for _ in range(rng.integers(2, 10))])
            position = np.linspace(0, len(knots) - 1, len(spectrum))[:, None]
            spectrum *= np.exp((np.maximum(1 - abs(position - np.arange(len(knots))), 0) @ knots).astype(np.float32))
        return spectrum

    def _babble(self, rng: Rng) -> Floats:
        """Two groups of talkers, each at its own speed: a crowd for the price of two resamplings."""
        crowd = np.zeros(NOISE_SAMPLES, np.float32)
        voices = round(log_uniform(rng, 2, 16))
        for _ in range(2):
            group = np.zeros(NOISE_SAMPLES * 4 // 3, np.float32)
            for _ in range(voices):
                group += noise_excerpt(self.speech, len(group), rng).astype(np.float32) * rng.uniform(0.5, 1)
            crowd += _at_random_speed(rng, [group], NOISE_SAMPLES, 1.3)
        return crowd

    def _utterance(self, rng: Rng, frames: int) -> Complexes:
        length = frames * STFT.hop
        spoken = length if rng.random() < 0.55 else int(length * rng.triangular(0.15, 0.7, 0.95))
        for _ in range(10):  # a long pause is no example of speech
            if rms(excerpt := _at_random_speed(rng, self.speech, spoken, self.voice_spread)) > PAUSE_LEVEL:
                break
        excerpt[: len(FADE)] *= FADE
        excerpt[-len(FADE) :] *= FADE[::-1]
        samples = white(rng, length) * (rms(excerpt) * log_uniform(rng, 1e-4, 3e-3))  # no recording is truly silent
        start = rng.integers(length - spoken + 1)
        samples[start : start + spoken] += excerpt
        if rng.random() < 0.08:  # the talker's own room is kept
            samples = reverberate(rng, samples, rng.uniform(0, 15))
        return STFT.forward(samples)[:frames]

    def mixture(self, rng: Rng, noises: Sequence[Complexes]) -> tuple[Complexes, Complexes]:
        """The spectra of clean speech and of its mixture with some of `noises`; narrowband four times in ten."""
        frames = int(rng.choice(FRAME_COUNTS))
        response, channel = _responses(rng, narrowband=rng.random() < 0.4)
        clean = _unit(self._utterance(rng, frames)[:, : len(channel)] * response)
        noise = np.zeros_like(clean)
        for layer in range(rng.choice([1, 2, 3], p=[0.45, 0.4, 0.15])):
            source = pick(noises, rng)
            start = rng.integers(len(source) - frames)
            shape = _colour(rng, rng.uniform(1, 10))
            if rng.random() < 0.2:  # rumble
                shape *= (1 + HERTZ / log_uniform(rng, 30, 500)) ** -rng.uniform(0.3, 1.5)
            excerpt = _unit(source[start : start + frames, : len(channel)] * (shape[: len(channel)] * channel))
            noise += excerpt * (_dip(rng, frames, 0.06) * (log_uniform(rng, 0.08, 1) if layer else 1))
        low, high = SNR_RANGES[rng.choice(len(SNR_RANGES), p=SNR_SHARES)]
        level = _dip(rng, frames, 0.08)
        level[0] *= log_uniform(rng, 0.1, 1)  # a recording fills only part of its first and last frames
        level[-2:] *= np.array([[rng.uniform(0.7, 1)], [log_uniform(rng, 1e-4, 1)]])
        clean *= level
        return clean, clean + _unit(noise) * (level * 10 ** (-rng.uniform(low, high) / 20))
