"""Mixtures as the network and the loss take them. A step's batch depends only on the step's number."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from speechenh.arrays import Complexes, Floats
from speechenh.data.mixer import MOST_FRAMES, Mixture
from speechenh.neural.architecture import NetworkSettings
from speechenh.neural.features import features_of
from speechenh.neural.filtering import neighbours

USUAL_FRAMES = MOST_FRAMES // 2
# Short ones for single words; long ones for turns, held notes and the network's slowest memories.
FRAME_CYCLE = tuple(round(USUAL_FRAMES * share) for share in (1, 2, 1, 0.5, 1, 2, 1, 1, 2, 1, 0.5, 1, 2, 1, 1, 0.25))


class Mixtures(Protocol):
    def mixture(self, number: int, frames: int) -> Mixture: ...


class Example(NamedTuple):
    clean: Tensor  # (2, frames, bins): real and imaginary
    noisy: Tensor
    weight: Tensor
    details: Tensor
    neighbours: Tensor


class Batch(NamedTuple):
    features: Tensor  # (examples, frames, groups, features * bands_per_group)
    examples: list[Example]
    size: int  # over all processes

    def to(self, device: torch.device) -> "Batch":
        examples = [Example(*(tensor.to(device) for tensor in example)) for example in self.examples]
        return Batch(self.features.to(device), examples, self.size)


def _parts(spectrum: Complexes) -> Floats:
    return np.stack([spectrum.real, spectrum.imag])


@dataclass
class Batches(Dataset[Batch]):
    """One process's share of each batch."""

    mixtures: Mixtures
    network: NetworkSettings
    batch: int
    rank: int = 0
    processes: int = 1

    def __getitem__(self, step: int) -> Batch:
        cycles, index = divmod(step, len(FRAME_CYCLE))
        sizes = [self.batch * USUAL_FRAMES // frames for frames in FRAME_CYCLE]
        first = cycles * sum(sizes) + sum(sizes[:index])
        inputs, examples = [], []
        for number in range(first + self.rank, first + sizes[index], self.processes):
            mixture = self.mixtures.mixture(number, FRAME_CYCLE[index])
            clean, noisy = _parts(mixture.clean), _parts(mixture.noisy)
            features = features_of(noisy[0], noisy[1], self.network)
            inputs.append(features.grouped)
            details, around = np.array(features.details), neighbours(noisy, self.network.causal)
            examples.append(Example(*map(torch.from_numpy, (clean, noisy, mixture.weight, details, around))))
        return Batch(torch.from_numpy(np.stack(inputs)), examples, sizes[index])
