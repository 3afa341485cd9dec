"""The paper's decomposition and its features of a part (sections III-A, III-B and IV-A)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechenh.arrays import Complexes, Floats
from speechenh.dsp.mel import dct_matrix, mel_filters
from speechenh.dsp.stft import BIN_HZ, Stft, Window, power_of
from speechenh.nmf.decomposition import Parts
from speechenh.nmf.factorisation import factorize

WINDOW: Window = "hamming"
ITERATIONS = 300
FRAME_SECONDS, HOP_SECONDS = 0.030, 0.020
MEL_BANDS, CEPSTRA = 26, 12
FLOOR = 0.01  # of the signal's mean power: most frames of a part are all but empty, and must not rule its mean


def decompose(spectrum: Complexes, rank: int) -> Parts:
    """The parts of a (frames, bins) spectrum, scaled to a mean power of 1."""
    power = power_of(spectrum)
    return Parts(*factorize((power / power.mean()).T, rank, iterations=ITERATIONS, plain=True))


def part_cepstra(spectrum: Complexes, parts: Parts) -> Floats:
    """(rank, 13): the mean MFCCs of each part's waveform, with the whole signal scaled to one level."""
    rate = round(2 * (spectrum.shape[1] - 1) * BIN_HZ)
    stft = Stft.at(rate, WINDOW)
    spectrum = spectrum / np.sqrt(power_of(spectrum).mean())
    return np.array([mean_mfccs(stft.inverse(gain * spectrum, len(gain) * stft.hop), rate) for gain in parts.gains()])


def mean_mfccs(samples: Floats, rate: int) -> Floats:
    """Log energy and 12 MFCCs, averaged over Hamming frames of 30 ms that overlap by 10 ms."""
    length, stft = round(FRAME_SECONDS * rate), Stft.at(rate, WINDOW)
    samples = np.concatenate([samples, np.zeros(max(length - len(samples), 0), np.float32)])
    frames = sliding_window_view(samples, length)[:: round(HOP_SECONDS * rate)]
    window = (np.hamming(length) * stft.analysis.max() * 2 * stft.hop).astype(np.float32)  # at the STFT's scale
    power = power_of(np.fft.rfft(frames * window, 2 * stft.hop, norm="forward")) + FLOOR
    log_mel = np.log(power @ mel_filters(MEL_BANDS, stft.bins, rate).T).mean(axis=0)
    return np.append(np.log(power.mean(axis=1)).mean(), dct_matrix(MEL_BANDS)[1 : CEPSTRA + 1] @ log_mel)
