"""PEFAC (Gonzalez and Brookes, 2014): pitch and voicing that survive strong noise.

pitch_candidates finds three peaks a frame, this module tracks them, pitch_refinement sharpens the track on short
windows, and pitch_voicing says where it is voiced. docs/pitch.md lists the departures from the paper.
"""

import numpy as np
import soxr

from speechenh._kernels.tracking import accumulate_costs
from speechenh.arrays import Bools, Floats, Ints
from speechenh.dsp.pitch.candidates import HOP_SECONDS, RATE, Candidates, find_candidates
from speechenh.dsp.pitch.refinement import refine
from speechenh.dsp.pitch.voicing import VoicingModel, shipped_voicing

PIECE_FRAMES = 1000  # level and spectrum are normalised over at most 10 s, which also bounds memory
JUMP_COST = 2.0  # per octave between neighbouring frames
MAX_JUMP_OCTAVES = 0.4  # a larger jump costs no more, so that the track can start afresh
MEDIAN_COST = 0.3  # per octave from the piece's median pitch
SILENT_POWER = 1e-12  # voicing goes by relative levels, and so cannot see a long digital silence
THRESHOLD_RANGE = (-2.2, -1.0)  # log odds; under zero, as a missed voiced frame harms resynthesis most
THRESHOLD_MARGIN = 2.0  # above the log odds of the pauses


def track_pitch(samples: Floats, rate: int, hop_seconds: float = 0.005) -> Floats:
    """Pitch in Hz of mono `samples` of any rate, length and level, 0 where unvoiced.

    Frame i is centred at i * hop_seconds. There are as many frames as WORLD gives, in the float64 that it wants.
    """
    times = np.arange(int(1000.0 * len(samples) / rate / (1000.0 * hop_seconds)) + 1) * hop_seconds
    if not np.any(samples):
        return np.zeros(len(times))
    signal = to_analysis_rate(samples, rate)
    track, features = analyse(signal)
    positions = times / HOP_SECONDS
    voiced = _voiced(shipped_voicing(), features, positions)
    f0 = np.zeros(len(times))
    nearest = np.minimum(np.rint(positions[voiced]).astype(int), len(track) - 1)
    refined, _, power = refine(signal, times[voiced], track[nearest])
    f0[voiced] = refined * (power > SILENT_POWER)
    return f0


def to_analysis_rate(samples: Floats, rate: int) -> Floats:
    """float32 at 8 kHz with no DC and a peak of about 1. `samples` must not be all zero."""
    signal = (samples / np.abs(samples).max()).astype(np.float32)
    return soxr.resample(signal - signal.mean(), rate, RATE)


def analyse(signal: Floats) -> tuple[Floats, Floats]:
    """Every 10 ms of an 8 kHz signal, voiced or not: the pitch (frames,) and the voicing features (frames, 6)."""
    frames = np.arange(len(signal) // round(RATE * HOP_SECONDS) + 1)
    count = -(-len(frames) // PIECE_FRAMES)
    pieces = [_analyse_piece(signal, piece) for piece in np.array_split(frames * HOP_SECONDS, count)]
    return np.concatenate([track for track, _ in pieces]), np.concatenate([features for _, features in pieces])


def cheapest_path(costs: Floats, jumps: Floats) -> Ints:
    """The choice per frame that minimises the sum of costs (frames, n) and jumps (frames - 1, to, from)."""
    totals, jumps = np.array(costs, np.float64, order="C"), np.ascontiguousarray(jumps, np.float64)
    accumulate_costs(totals, jumps)
    origins = (totals[:-1, None, :] + jumps).argmin(axis=2).tolist()
    path = [int(totals[-1].argmin())]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.array(path[::-1])


def _analyse_piece(signal: Floats, times: Floats) -> tuple[Floats, Floats]:
    candidates = find_candidates(signal, times)
    chosen = np.arange(len(times)), _choose(candidates)
    track, periodicity, harmonic_power = refine(signal, times, candidates.hertz[chosen])
    level, short_level = np.log(candidates.power + 1e-9), np.log(harmonic_power + 1e-12)
    features = [
        np.maximum(level - np.percentile(level, 95), -12),
        candidates.heights[chosen] / (candidates.power + 1e-9),
        np.minimum(short_level - np.percentile(short_level, 10), 12),
        np.maximum(short_level - np.percentile(short_level, 95), -16),
        periodicity,
        np.log(np.abs(np.diff(np.log2(track), prepend=np.log2(track[0]))) + 0.01),
    ]
    return track, np.stack(features, axis=1)


def _choose(candidates: Candidates) -> Ints:
    """Prefer high peaks, small steps and the speaker's usual range."""
    octaves, heights = np.log2(candidates.hertz), candidates.heights
    best = heights[:, :1] + 1e-9
    clear = best[:, 0] >= np.percentile(best, 75)
    costs = -heights / best + MEDIAN_COST * np.abs(octaves - np.median(octaves[clear, 0]))
    steps = np.abs(octaves[1:, :, None] - octaves[:-1, None, :])
    return cheapest_path(costs, JUMP_COST * np.minimum(steps, MAX_JUMP_OCTAVES))


def _voiced(model: VoicingModel, features: Floats, positions: Floats) -> Bools:
    """Voicing at fractional frame positions, from log odds smoothed over 50 ms."""
    log_odds = np.pad(np.clip(model.log_odds(features), -6, 6), 2, mode="edge")
    smoothed = np.convolve(log_odds, np.array([1, 2, 3, 2, 1]) / 9, mode="valid")
    # In noise even the pauses are in doubt, so the threshold rises with them.
    threshold = np.clip(np.percentile(smoothed, 10) + THRESHOLD_MARGIN, *THRESHOLD_RANGE)
    return np.interp(positions, np.arange(len(smoothed)), smoothed) > threshold
