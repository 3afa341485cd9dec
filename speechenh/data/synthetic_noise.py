"""Random noises of broad families, so that training meets more than a noise folder holds."""

from collections.abc import Callable, Sequence

import numpy as np

from speechenh.arrays import Floats
from speechenh.data.mixing import pick

RATE = 16000
TABLE_SIZE = 2048
Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def white(rng: Rng, length: int) -> Floats:
    return rng.standard_normal(length, np.float32)


def _wander(rng: Rng, length: int, turns: float) -> Floats:
    """A random curve of about unit size."""
    knots = rng.standard_normal(int(turns) + 2)
    return np.interp(np.arange(length), np.linspace(0, length, len(knots)), knots).astype(np.float32)


def _decay(length: int, seconds: float) -> Floats:
    return np.exp(np.maximum(np.arange(length, dtype=np.float32) / (-seconds * RATE), -30))


def _filtered(samples: Floats, response: Floats) -> Floats:
    """Circular convolution; noise does not mind the wrap."""
    transfer = np.fft.rfft(response, len(samples), norm="ortho")
    return np.fft.irfft(np.fft.rfft(samples, norm="ortho") * transfer, len(samples), norm="ortho")


def reverberate(rng: Rng, samples: Floats, direct_db: float) -> Floats:
    """The sound in a random room, at an arbitrary level. `direct_db` is the direct-to-reverberant ratio."""
    length = min(RATE // 2, len(samples))
    response = white(rng, length) * _decay(length, log_uniform(rng, 0.02, 0.15))
    response[0] = np.linalg.norm(response) * 10 ** (direct_db / 20)
    return _filtered(samples, response)


def _ringing(rng: Rng, length: int, seconds: float) -> Floats:
    """A few damped resonances."""
    time = np.arange(length, dtype=np.float32) * (2 * np.pi / RATE)
    modes = [(log_uniform(rng, 80, 7500), seconds * log_uniform(rng, 0.3, 2)) for _ in range(rng.integers(1, 7))]
    return np.sum([rng.random() * np.sin(hertz * time) * _decay(length, ring) for hertz, ring in modes], axis=0)


def _tone(rng: Rng, hertz: Floats) -> Floats:
    """A random timbre that follows a pitch contour."""
    count = int(np.clip(RATE / 2 / hertz.max(), 1, rng.integers(1, 60)))
    harmonics = (rng.standard_normal(count) + 1j * rng.standard_normal(count)) / np.arange(1, count + 1) ** rng.uniform(
        0, 3
    )
    table = np.fft.irfft(np.r_[0, harmonics], TABLE_SIZE)
    phase = (np.cumsum(hertz, dtype=np.float64) * (TABLE_SIZE / RATE)).astype(np.int64)
    return (table / table.std()).astype(np.float32)[phase & (TABLE_SIZE - 1)]


def _scatter(rng: Rng, length: int, sounds: Sequence[Floats], per_second: float) -> Floats:
    """The sounds again and again at varying levels, anything from evenly to randomly spaced."""
    regularity, spread = log_uniform(rng, 0.5, 30), rng.uniform(0.1, 0.9)
    noise, start = np.zeros(length, np.float32), int(rng.integers(length // 8))
    while start < length:
        sound = pick(sounds, rng)[: length - start]
        noise[start : start + len(sound)] += sound * float(rng.lognormal(0, spread))
        start += 1 + int(rng.gamma(regularity, RATE / per_second / regularity))
    return noise


def resonant(rng: Rng, length: int) -> Floats:
    """Steady noise with peaks: fans, pipes, cabins."""
    response = _ringing(rng, 2048, log_uniform(rng, 0.001, 0.05))
    response[0] = np.linalg.norm(response) * log_uniform(rng, 0.2, 3)
    return _filtered(white(rng, length), response)


def impacts(rng: Rng, length: int) -> Floats:
    """Clicks, knocks, steps and clinks."""
    size, seconds, sounds = 4096, log_uniform(rng, 0.002, 0.06), []
    for _ in range(rng.integers(2, 7)):
        burst = white(rng, size) * _decay(size, seconds * log_uniform(rng, 0.3, 2))
        body = _filtered(burst, _ringing(rng, 512, log_uniform(rng, 0.0003, 0.004)))
        layers = (burst, body, _ringing(rng, size, seconds))
        sounds.append(np.sum([layer * (log_uniform(rng, 0.05, 1) / layer.std()) for layer in layers], axis=0))
    return _scatter(rng, length, sounds, log_uniform(rng, 1, 25))


def chirps(rng: Rng, length: int) -> Floats:
    """Gliding tones above the pitch of speech: birds, squeaks, beeps, sirens."""
    centre, seconds, sounds = log_uniform(rng, 700, 5500), log_uniform(rng, 0.03, 0.6), []
    for _ in range(rng.integers(1, 6)):
        size = int(RATE * seconds * log_uniform(rng, 0.5, 2))
        glide = log_uniform(rng, 0.01, 0.3) * _wander(rng, size, log_uniform(rng, 0.5, 12)) + rng.normal(0, 0.15)
        envelope = np.hanning(size).astype(np.float32) ** log_uniform(rng, 0.2, 2)
        sounds.append(_tone(rng, np.minimum(centre * np.exp(glide), 7800)) * envelope)
    return _scatter(rng, length, sounds, log_uniform(rng, 0.2, 1.5) / seconds)


def hum(rng: Rng, length: int) -> Floats:
    """Mains, motors and engines."""
    drift = log_uniform(rng, 0.0003, 0.05) * _wander(rng, length, log_uniform(rng, 1, 6))
    return _tone(rng, log_uniform(rng, 25, 500) * np.exp(drift)) + log_uniform(rng, 0.01, 0.5) * white(rng, length)


def notes(rng: Rng, length: int) -> Floats:
    """Steady pitches that die away, as in music."""
    lowest, seconds = log_uniform(rng, 60, 500), log_uniform(rng, 0.1, 0.8)
    envelope = _decay(RATE, seconds) * np.linspace(1, 0, RATE, dtype=np.float32) * (1 - _decay(RATE, 0.005))
    pitches = lowest * 2 ** (rng.integers(0, 24, 6) / 12)
    sounds = [_tone(rng, np.full(RATE, pitch)) * envelope for pitch in pitches]
    return _scatter(rng, length, sounds, log_uniform(rng, 2, 8))


FAMILIES: dict[Callable[[Rng, int], Floats], float] = {
    white: 0.22,
    resonant: 0.12,
    impacts: 0.36,
    chirps: 0.17,
    hum: 0.07,
    notes: 0.06,
}


def synthetic_noise(rng: Rng, length: int) -> Floats:
    """`length` samples at 16 kHz from a random family, at an arbitrary level."""
    return list(FAMILIES)[rng.choice(len(FAMILIES), p=list(FAMILIES.values()))](rng, length)
