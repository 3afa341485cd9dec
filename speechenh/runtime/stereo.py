"""Which channels hold the same voice. Those share one filter, so that the voice stays where it is in the image."""

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.dsp.stft import power_of

VOICE_BINS = slice(3, 129)  # 100 Hz to 4 kHz
SPAN_FRAMES = 24  # about a word
MIN_COHERENCE = 0.2
NOISE_ALLOWANCE = 0.25  # of the noise's coherence, since what is left of the noise coheres too
MOST_BLENDED = 4


def coherence(spectra: Complexes) -> Floats:
    """(channels, frames, bins) to (channels, channels), from 0 to 1: a mean over spans and bins, by their loudness.

    Each span and bin has its own level and phase, so spaced microphones cohere, as do talkers in two places.
    """
    channels, frames, bins = spectra.shape
    padded = np.pad(spectra, ((0, 0), (0, -frames % SPAN_FRAMES), (0, 0)))
    total, weights = np.zeros((channels, channels)), np.full((channels, channels), 1e-30)
    for span in padded.reshape(channels, -1, SPAN_FRAMES, bins).transpose(1, 3, 0, 2):
        cross = np.abs(span @ span.conj().mT).astype(np.float64)
        power = np.einsum("bcc->bc", cross)
        rows, columns = power[:, :, None], power[:, None, :]
        weight = np.sqrt(rows + columns)
        total += (weight * cross**2 / (rows * columns + 1e-30)).sum(axis=0)
        weights += weight.sum(axis=0)
    return total / weights


def related_groups(kept: Complexes, removed: Complexes) -> list[list[int]]:
    """The channels, joined wherever the speech that two of them keep coheres.

    The input would mislead: noise may be common to two talkers' microphones, or differ around one voice.
    """
    related = coherence(kept) > MIN_COHERENCE + NOISE_ALLOWANCE * coherence(removed)
    labels = np.arange(len(kept))
    for one, other in np.argwhere(np.triu(related, 1)):
        labels[labels == labels[other]] = labels[one]
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


def blend_weights(kept: Complexes, removed: Complexes) -> dict[int, Floats]:
    """For a group's channels, the (frames, 1) share that each one's filter has in the group's.

    The channel that hears the voice best knows best what to keep.
    """
    speech, noise = power_of(kept).mean(axis=2, dtype=np.float64), power_of(removed).mean(axis=(1, 2))
    snr = speech / (noise + 1e-4 * speech.mean(axis=1) + 1e-30)[:, None]
    best = np.argsort(-snr.mean(axis=1))[:MOST_BLENDED]
    # A floor under the channel's mean lets the best channel lead through the pauses too.
    votes = (snr[best] + 0.01 * snr[best].mean(axis=1, keepdims=True)) ** 2 + 1e-30
    return {
        int(channel): share[:, None].astype(np.float32)
        for channel, share in zip(best, votes / votes.sum(axis=0), strict=True)
    }
