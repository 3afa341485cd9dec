"""Random noises of broad families, so that training meets more than a noise folder holds."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.fft

from speechenh.arrays import Floats
from speechenh.data.mixing import pick

TABLE_SIZE = 8192
Rng = np.random.Generator


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def white(rng: Rng, length: int) -> Floats:
    return rng.standard_normal(length, np.float32)


def _wander(rng: Rng, length: int, turns: float) -> Floats:
    """A random curve of about unit size."""
    knots = rng.standard_normal(int(turns) + 2)
    return np.interp(np.arange(length), np.linspace(0, length, len(knots)), knots).astype(np.float32)


def _decay(length: int, samples: float) -> Floats:
    return np.exp(np.maximum(np.arange(length, dtype=np.float32) / -samples, -30))


def filtered(samples: Floats, response: Floats) -> Floats:
    """The convolution, cut to the length of `samples`."""
    size = scipy.fft.next_fast_len(len(samples) + len(response), real=True)
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * scipy.fft.rfft(response, size), size)[: len(samples)]


def synthetic_room(rng: Rng, rate: int) -> Floats:
    """An impulse response with an RT60 of 0.15 to 1 s: early reflections in a tail whose treble dies sooner."""
    length, memory = rate // 2, log_uniform(rng, 0.02, 0.15) * rate
    bass = filtered(white(rng, length), _decay(64, rate / 8000))
    response = bass / bass.std() * _decay(length, memory)
    response += white(rng, length) * _decay(length, memory * rng.uniform(0.4, 1))
    response[rng.integers(1, rate // 25, 8)] += rng.normal(0, 8, 8)
    response[0] = np.linalg.norm(response)
    return response


def _ringing(rng: Rng, length: int, rate: int, seconds: float) -> Floats:
    """A few damped resonances."""
    time = np.arange(length, dtype=np.float32) * (2 * np.pi / rate)
    modes = [
        (log_uniform(rng, 80, 0.47 * rate), seconds * rate * log_uniform(rng, 0.3, 2))
        for _ in range(rng.integers(1, 7))
    ]
    return np.sum([rng.random() * np.sin(hertz * time) * _decay(length, ring) for hertz, ring in modes], axis=0)


def _tone(rng: Rng, hertz: Floats, rate: int) -> Floats:
    """A random timbre that follows a pitch contour."""
    count = int(np.clip(rate / 2 / hertz.max(), 1, rng.integers(1, 60)))
    harmonics = rng.standard_normal(count) + 1j * rng.standard_normal(count)
    table = np.fft.irfft(np.r_[0, harmonics / np.arange(1, count + 1) ** rng.uniform(0, 3)], TABLE_SIZE)
    phase = (np.cumsum(hertz, dtype=np.float64) * (TABLE_SIZE / rate)).astype(np.int64)
    return (table / table.std()).astype(np.float32)[phase & (TABLE_SIZE - 1)]


def _scatter(rng: Rng, length: int, sounds: Sequence[Floats], spacing: float) -> Floats:
    """The sounds again and again at varying levels, anything from evenly to randomly spaced."""
    regularity, spread = log_uniform(rng, 0.5, 30), rng.uniform(0.1, 0.9)
    noise, start = np.zeros(length, np.float32), int(rng.integers(length // 8))
    while start < length:
        sound = pick(sounds, rng)[: length - start]
        noise[start : start + len(sound)] += sound * float(rng.lognormal(0, spread))
        start += 1 + int(rng.gamma(regularity, spacing / regularity))
    return noise


def hiss(rng: Rng, length: int, rate: int) -> Floats:
    return white(rng, length)


def resonant(rng: Rng, length: int, rate: int) -> Floats:
    """Steady noise with peaks: fans, pipes, cabins."""
    response = _ringing(rng, rate // 8, rate, log_uniform(rng, 0.001, 0.05))
    response[0] = np.linalg.norm(response) * log_uniform(rng, 0.2, 3)
    return filtered(white(rng, length + len(response)), response)[len(response) :]


def impacts(rng: Rng, length: int, rate: int) -> Floats:
    """Clicks, knocks, steps and clinks."""
    size, seconds, sounds = rate // 4, log_uniform(rng, 0.002, 0.06), []
    for _ in range(rng.integers(2, 7)):
        burst = white(rng, size) * _decay(size, seconds * rate * log_uniform(rng, 0.3, 2))
        body = filtered(burst, _ringing(rng, rate // 32, rate, log_uniform(rng, 0.0003, 0.004)))
        layers = (burst, body, _ringing(rng, size, rate, seconds))
        sounds.append(np.sum([layer * (log_uniform(rng, 0.05, 1) / layer.std()) for layer in layers], axis=0))
    return _scatter(rng, length, sounds, rate / log_uniform(rng, 1, 25))


def chirps(rng: Rng, length: int, rate: int) -> Floats:
    """Gliding tones above the pitch of speech: birds, squeaks, beeps, sirens."""
    centre, duration, sounds = log_uniform(rng, 900, min(0.35 * rate, 9000)), rate * log_uniform(rng, 0.03, 0.6), []
    for _ in range(rng.integers(1, 6)):
        size = int(duration * log_uniform(rng, 0.5, 2))
        glide = log_uniform(rng, 0.01, 0.3) * _wander(rng, size, log_uniform(rng, 0.5, 12)) + rng.normal(0, 0.15)
        envelope = np.hanning(size).astype(np.float32) ** log_uniform(rng, 0.2, 2)
        sounds.append(_tone(rng, np.minimum(centre * np.exp(glide), 0.49 * rate), rate) * envelope)
    return _scatter(rng, length, sounds, duration / log_uniform(rng, 0.2, 1.5))


def hum(rng: Rng, length: int, rate: int) -> Floats:
    """Mains, motors and engines. Above the pitch of an engine, only a voice wavers."""
    pitch = log_uniform(rng, 25, 500)
    drift = log_uniform(rng, 0.0002, 0.05 if pitch < 90 else 0.004) * _wander(rng, length, log_uniform(rng, 1, 6))
    return _tone(rng, pitch * np.exp(drift), rate) + log_uniform(rng, 0.003, 0.5) * white(rng, length)


def whine(rng: Rng, length: int, rate: int) -> Floats:
    """Coils, screens and drills: a few high tones, and a band of hiss."""
    edges = np.sort(rng.uniform(0.1, 1.3, 2))
    spectrum = scipy.fft.rfft(white(rng, length))
    position = np.linspace(0, 1, len(spectrum), dtype=np.float32)
    spectrum /= 1 + np.minimum(abs(2 * position - edges.sum()) / (np.ptp(edges) + 0.01), 3) ** rng.uniform(3, 30)
    noise = scipy.fft.irfft(spectrum, length)
    noise *= log_uniform(rng, 0.01, 2) / (noise.std() + 1e-20)
    for _ in range(rng.integers(1, 4)):
        drift = log_uniform(rng, 1e-5, 0.003) * _wander(rng, length, log_uniform(rng, 1, 6))
        noise += rng.random() * _tone(rng, rng.uniform(1500, 0.45 * rate) * np.exp(drift), rate)
    return noise


def notes(rng: Rng, length: int, rate: int) -> Floats:
    """Steady pitches that die away, as in music."""
    lowest, memory = log_uniform(rng, 60, 500), log_uniform(rng, 0.1, 0.8) * rate
    envelope = _decay(rate, memory) * np.linspace(1, 0, rate, dtype=np.float32) * (1 - _decay(rate, 0.005 * rate))
    pitches = lowest * 2 ** (rng.integers(0, 24, 6) / 12)
    sounds = [_tone(rng, np.full(rate, pitch), rate) * envelope for pitch in pitches]
    return _scatter(rng, length, sounds, rate / log_uniform(rng, 2, 8))


FAMILIES: dict[Callable[[Rng, int, int], Floats], float] = {
    hiss: 0.25,
    resonant: 0.11,
    impacts: 0.3,
    chirps: 0.14,
    hum: 0.08,
    whine: 0.08,
    notes: 0.04,
}


def synthetic_noise(rng: Rng, length: int, rate: int) -> Floats:
    """`length` samples from a random family, at an arbitrary level."""
    return list(FAMILIES)[rng.choice(len(FAMILIES), p=list(FAMILIES.values()))](rng, length, rate)
