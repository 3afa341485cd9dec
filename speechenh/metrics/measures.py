"""Every audio metric behind one interface.

A metric is two functions: one turns a stretch of audio into sums, the other turns the file's total into a score.
A file of any length is therefore scored in bounded memory.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from speechenh.arrays import Floats
from speechenh.errors import InputError
from speechenh.metrics import distortion, ncm, quality, stoi
from speechenh.metrics.stretch import Stretch, Unscorable


class Metric(NamedTuple):
    sums: Callable[[Stretch], Floats]
    score: Callable[[Floats], float]
    skips_pauses: bool = False  # it would take a long pause's room noise for speech


METRICS = {
    "pesq": Metric(quality.narrowband_sums, quality.mean_pesq, skips_pauses=True),
    "pesq_wb": Metric(quality.wideband_sums, quality.mean_pesq, skips_pauses=True),
    "stoi": Metric(stoi.stoi_sums, stoi.mean_stoi, skips_pauses=True),
    "ncm": Metric(ncm.ncm_sums, ncm.ncm_from),
    "si_sdr": Metric(distortion.si_sdr_sums, distortion.si_sdr_from),
    "sdr": Metric(distortion.sdr_sums, distortion.sdr_from),
    "sir": Metric(distortion.sir_sums, distortion.sir_from),
}
PAUSE_LEVEL = 0.01  # a stretch whose peak is 40 dB under the file's


@dataclass
class Scores:
    """One file's value for each metric, or the reason why it has none."""

    values: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)


def parse_metrics(names: str) -> list[str]:
    """The metrics in a list separated by commas."""
    chosen = list(dict.fromkeys(name.strip().lower() for name in names.split(",")))
    for name in chosen:
        if name not in METRICS:
            raise InputError(f"no such metric: {name!r}; choose from {', '.join(METRICS)}")
    return chosen


def measure(clean: Floats, test: Floats, rate: int, metrics: Sequence[str], noise: Floats | None = None) -> Scores:
    """Score mono signals held in memory. Only `sir` needs `noise`."""
    return measure_stretches([[Stretch(clean, test, rate, noise)]], metrics)


def measure_stretches(blocks: Iterable[Sequence[Stretch]], metrics: Sequence[str]) -> Scores:
    """Score a file given as blocks of one stretch a channel: the mean of the channels whose reference has sound."""
    channels: dict[int, _Channel] = defaultdict(lambda: _Channel(metrics))
    for block in blocks:
        for index, stretch in enumerate(block):
            channels[index].add(stretch)
    sounding = [channel for channel in channels.values() if any(channel.peaks)]
    if not sounding:
        return Scores(failures=dict.fromkeys(metrics, "the reference is silent"))
    scores = Scores()
    for name in metrics:
        try:
            scores.values[name] = float(np.mean([channel.score(name) for channel in sounding]))
        except Unscorable as reason:
            scores.failures[name] = str(reason)
    return scores


class _Channel:
    def __init__(self, metrics: Sequence[str]) -> None:
        self.sums: dict[str, list[Floats]] = {name: [] for name in metrics}
        self.failures: dict[str, str] = {}
        self.peaks: list[float] = []
        self.test_sounds = False

    def add(self, stretch: Stretch) -> None:
        clean, test = stretch.common
        if not len(clean):
            return
        self.peaks.append(float(np.abs(clean).max()))
        self.test_sounds |= bool(test.any())
        for name, sums in self.sums.items():
            try:
                sums.append(METRICS[name].sums(stretch))
            except Unscorable as reason:
                self.failures[name] = str(reason)

    def score(self, name: str) -> float:
        if name in self.failures:
            raise Unscorable(self.failures[name])
        if not self.test_sounds:
            raise Unscorable("the test audio is silent")
        metric = METRICS[name]
        counted = np.array(self.peaks) >= (PAUSE_LEVEL * max(self.peaks) if metric.skips_pauses else 0)
        try:
            return metric.score(np.array(self.sums[name])[counted].sum(axis=0))
        except np.linalg.LinAlgError as error:
            raise Unscorable("the references are too short or too alike") from error
