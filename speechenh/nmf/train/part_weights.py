"""Trains `parts` on the parts of random mixtures, each labelled with its true share of speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from speechenh.arrays import Complexes, Floats
from speechenh.data.mixing import babble, noise_excerpt, rng_for
from speechenh.dsp.stft import BIN_HZ, Stft, power_of
from speechenh.errors import InputError
from speechenh.nmf.bandwidths import BLOCK_SECONDS, Arrays, nest
from speechenh.nmf.part_features import Analysis
from speechenh.nmf.soft_parts import speech_shares
from speechenh.nmf.train.folds import Fold, Material
from speechenh.nmf.trees import Trees, fit_trees

LOWEST_SNR_DB, HIGHEST_SNR_DB = -7, 20  # the lower, the more often
FRAME_ROWS = 150  # drawn from each mixture, the louder the likelier
DEPTH, LEARNING_RATE = 6, 0.12


@dataclass(frozen=True)
class _Mixture:
    speakers: list[str]
    kinds: list[str]
    analysis: Analysis
    shares: Floats  # (rank, frames)


def train_trees(material: Material, folds: Sequence[Fold], band: int, rank: int, mixtures: int) -> Iterator[Arrays]:
    """Each fold's trees. All folds draw on one stream of mixtures, each taking those that it may hear.

    The frame trees learn from further mixtures, on which the part trees err as they will in use.
    """
    count = int(np.clip(2 * np.sqrt(mixtures), 20, 150))  # more trees than the data bear learn its few voices by heart

    def examples(name: str, number: int) -> Iterator[tuple[_Mixture, list[int]]]:
        for index in range(number):
            mixture = _Mixer(material, band, rng_for(name, index)).mix(rank)
            yield mixture, [n for n, fold in enumerate(folds) if fold.admits(mixture.speakers, mixture.kinds)]

    def fitted(pairs: list[tuple[Floats, Floats]], trees: int) -> Trees:
        if not pairs:
            raise InputError(f"{mixtures} mixtures leave a fold with nothing to train on; ask for more")
        rows, targets = map(np.concatenate, zip(*pairs, strict=True))
        return fit_trees(rows, targets, trees, DEPTH, LEARNING_RATE)

    by_part: list[list[tuple[Floats, Floats]]] = [[] for _ in folds]
    for mixture, takers in examples("parts", mixtures):
        pair = mixture.analysis.part_features(), np.average(mixture.shares, axis=1, weights=mixture.analysis.sizes)
        for fold in takers:
            by_part[fold].append(pair)
    part_trees = [fitted(pairs, count) for pairs in by_part]

    by_frame: list[list[tuple[Floats, Floats]]] = [[] for _ in folds]
    rng = rng_for("rows")
    for mixture, takers in examples("frames", -(-mixtures // 3)):
        features, cumulative = mixture.analysis.part_features(), mixture.analysis.sizes.cumsum(dtype=np.float64)
        drawn = cumulative.searchsorted(rng.random(FRAME_ROWS) * cumulative[-1])
        for fold in takers:
            rows = mixture.analysis.frame_features(speech_shares(part_trees[fold], features))
            by_frame[fold].append((rows[drawn], mixture.shares.ravel()[drawn]))
    for trees, pairs in zip(part_trees, by_frame, strict=True):
        yield nest({"part": trees._asdict(), "frame": fitted(pairs, count * 2 // 3)._asdict()})


class _Mixer:
    """Makes one mixture, varied enough that a few voices and noises stand for many, and notes whose sound it used."""

    def __init__(self, material: Material, band: int, rng: np.random.Generator) -> None:
        self.material, self.rng, self.stft = material, rng, Stft.at(2 * band)
        self.rate, self.length = 2 * band, round(rng.uniform(2, BLOCK_SECONDS) * 2 * band)
        self.speakers: list[str] = []
        self.kinds: list[str] = []

    def mix(self, rank: int) -> _Mixture:
        rng = self.rng
        speech, noise = self._speech(), self._noise()
        if rng.random() < 0.4:
            noise += self._noise() * 10 ** rng.uniform(-0.7, 0)
        noise *= 10 ** (-rng.triangular(LOWEST_SNR_DB, LOWEST_SNR_DB, HIGHEST_SNR_DB) / 20)
        channel = self._band_pass() if rng.random() < 0.15 else 1
        analysis = Analysis(power_of((speech + noise) * channel), rank)
        speech_power = power_of(speech)
        shares = analysis.mean(speech_power / (speech_power + power_of(noise) + 1e-20))
        return _Mixture(self.speakers, self.kinds, analysis, shares)

    def _pick(self, groups: dict[str, list[Floats]], used: list[str]) -> list[Floats]:
        used.append(list(groups)[self.rng.integers(len(groups))])
        return groups[used[-1]]

    def _source_length(self, octaves: float) -> int:
        """How much audio fills the mixture when it is played up to `octaves` faster or slower."""
        return round(self.length * self.material.rate / self.rate * 2 ** self.rng.uniform(-octaves, octaves))

    def _spectrum(self, source: Floats, colour_db: float) -> Complexes:
        """The source stretched to the mixture's length, under a random smooth filter."""
        samples = np.resize(soxr.resample(source, len(source), self.length, "LQ"), self.length)
        orders = np.arange(1, 5)
        curve = self.rng.normal(size=4) / orders @ np.cos(np.outer(orders, np.linspace(0, np.pi, self.stft.bins)))
        return self.stft.forward(samples) * (10 ** (colour_db / 20 * curve)).astype(np.float32)

    def _speech(self) -> Complexes:
        utterances = self._pick(self.material.speech, self.speakers)
        spectrum = self._spectrum(noise_excerpt(utterances, self._source_length(0.35), self.rng), colour_db=5)
        return _unit(spectrum * self._band_pass() if self.rng.random() < 0.2 else spectrum)

    def _noise(self) -> Complexes:
        rng, length = self.rng, self._source_length(0.5)
        draw = rng.random() * (1 if self.material.noises else 0.18)
        if draw < 0.12:
            self.kinds.append("babble")
            talkers = self._pick(self.material.speech, self.speakers) + self._pick(self.material.speech, self.speakers)
            source = babble(talkers, length, rng)
        elif draw < 0.18:
            self.kinds.append("white")
            source = rng.standard_normal(length, np.float32)
        else:
            source = noise_excerpt(self._pick(self.material.noises, self.kinds), length, rng)
        spectrum = self._spectrum(source, colour_db=8)
        if rng.random() < 0.3:  # a random envelope, from frame-long bursts to slow swells
            frames = np.arange(len(spectrum))
            envelope = np.interp(frames / 2 ** rng.uniform(0, 5), frames, rng.normal(size=len(frames)))
            spectrum *= np.exp(envelope * rng.uniform(0.3, 1.5))[:, None]
        return _unit(spectrum)

    def _band_pass(self) -> Floats:
        """The response of a telephone line or a cheap microphone."""
        hertz = (np.arange(self.stft.bins) + 0.5) * BIN_HZ
        low, high = self.rng.uniform(100, 400), self.rng.uniform(3200, self.rate / 2)
        return (1 / np.sqrt((1 + (low / hertz) ** 6) * (1 + (hertz / high) ** 40))).astype(np.float32)


def _unit(spectrum: Complexes) -> Complexes:
    return spectrum / (float(np.linalg.norm(spectrum)) + 1e-20)
