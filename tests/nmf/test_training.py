from dataclasses import replace

import numpy as np
import pytest

import speechenh
from speechenh.errors import InputError
from speechenh.io.model import save_model
from speechenh.nmf.train.folds import Fold, named_alike
from speechenh.nmf.train.models import train_models

METHODS = ["nmf", "parts-paper", "parts"]


@pytest.mark.parametrize("method", METHODS)
def test_a_trained_model_removes_noise_that_it_has_heard(tmp_path, material, mixture, method):
    chirps_only = replace(material, noises={"chirps": material.noises["chirps"]})
    save_model(tmp_path / "model.npz", *train_models(method, chirps_only, [Fold()], rank=12, mixtures=60))
    for rate in 8000, 16000:  # a narrowband model serves wideband input too
        speech, noisy = mixture(rate)
        error = speechenh.enhance(noisy, rate, model=tmp_path / "model.npz") - speech
        assert np.sum(error**2) < 0.6 * np.sum((noisy - speech) ** 2)


@pytest.mark.parametrize("method", METHODS)
def test_a_fold_does_not_depend_on_what_it_leaves_out(material, method):
    def trained(transform):
        speech = material.speech | {"john": list(map(transform, material.speech["john"]))}
        noises = material.noises | {kind: list(map(transform, material.noises["fan"])) for kind in ("fan", "Fans_2")}
        models = train_models(method, replace(material, speech=speech, noises=noises), folds, rank=4, mixtures=30)
        return [np.concatenate([array.ravel() for array in model.arrays.values()]) for model in models]

    folds = [Fold(), Fold("john", "fan")]
    (seen, unseen), (seen_changed, unseen_changed) = trained(np.copy), trained(np.abs)
    assert np.array_equal(unseen, unseen_changed)
    assert not np.array_equal(seen, seen_changed)


def test_kinds_are_alike_by_whole_words():
    assert all(named_alike(kind, "train") for kind in ("train", "Trains", "train_station2", "freightTrain"))
    assert not any(named_alike(kind, "train_noise") for kind in ("rain", "restraint", "white-noise", "3"))


def test_a_model_with_nan_is_refused(tmp_path, material):
    (model,) = train_models("nmf", material, [Fold()], rank=2, mixtures=0)
    model.arrays["4000/noise"][3] = np.nan
    save_model(tmp_path / "model.npz", model)
    with pytest.raises(InputError, match="damaged"):
        speechenh.enhance(material.speech["john"][0], 8000, model=tmp_path / "model.npz")
