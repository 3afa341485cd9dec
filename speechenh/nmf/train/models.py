"""Models for `nmf`, `parts-paper` and `parts`, one for each fold."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from speechenh.errors import InputError
from speechenh.io.model import Model
from speechenh.nmf.bandwidths import MAX_RANK, Arrays, nest
from speechenh.nmf.train.folds import Fold, Material
from speechenh.nmf.train.paper_methods import train_nmf, train_svm
from speechenh.nmf.train.part_weights import train_trees


def train_models(method: str, material: Material, folds: Sequence[Fold], rank: int, mixtures: int) -> list[Model]:
    """`mixtures` is how many `parts` learns from; the paper's methods use none."""
    trainers: dict[str, Callable[[Material, Sequence[Fold], int, int], Iterator[Arrays]]] = {
        "nmf": train_nmf,
        "parts-paper": train_svm,
        "parts": partial(train_trees, mixtures=mixtures),
    }
    if method not in trainers:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(trainers)}")
    if not 1 <= rank <= MAX_RANK:
        raise InputError(f"the rank must be 1 to {MAX_RANK}, not {rank}")
    by_band = {band: list(trainers[method](material, folds, band, rank)) for band in material.bands}
    return [
        Model(
            method,
            {"rank": rank, "speakers": fold.speakers_of(material), "noises": fold.kinds_of(material)},
            nest({band: arrays[index] for band, arrays in by_band.items()}),
        )
        for index, fold in enumerate(folds)
    ]
