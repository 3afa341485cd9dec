import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from speechenh.errors import InputError
from speechenh.nmf.svm import fit_svm
from speechenh.nmf.trees import export_trees, fit_trees

ROWS = (np.random.default_rng(0).normal(size=(803, 5)) * [1, 10, 0.1, 1, 1]).astype(np.float32)
TARGETS = 3 + np.sin(ROWS[:, 0]) + ROWS[:, 1] * ROWS[:, 2]


def test_svm_decides_as_scikit_learn_does():
    labels = TARGETS[:400] > 3.3
    reference = make_pipeline(StandardScaler(), SVC(C=3, class_weight="balanced")).fit(ROWS[:400], labels)
    margins = fit_svm(ROWS[:400], labels, penalty=3).decide(ROWS[400:])
    np.testing.assert_allclose(margins, reference.decision_function(ROWS[400:]), atol=0.01)


@pytest.mark.parametrize("depth", [1, 3, 7])
def test_trees_predict_as_scikit_learn_does(depth):
    booster = HistGradientBoostingRegressor(max_iter=15, max_depth=depth).fit(ROWS[:400], TARGETS[:400])
    np.testing.assert_allclose(
        export_trees(booster, depth, ROWS[:400]).predict(ROWS[400:]), booster.predict(ROWS[400:]), atol=1e-5
    )


def test_trees_that_would_read_out_of_bounds_are_refused():
    trees = fit_trees(ROWS, TARGETS, 3, 2, 0.1)
    for damaged in trees._replace(features=trees.features + 5), trees._replace(leaves=trees.leaves[:, :3]):
        with pytest.raises(InputError, match="damaged"):
            damaged.predict(ROWS)


def test_trees_that_predict_unlike_scikit_learn_are_not_exported(monkeypatch):
    booster = HistGradientBoostingRegressor(max_iter=5, max_depth=2).fit(ROWS, TARGETS)
    halved = booster.predict(ROWS) / 2  # as if a later version scaled its leaves while predicting
    monkeypatch.setattr(booster, "predict", lambda rows: halved)
    with pytest.raises(InputError, match="scikit-learn"):
        export_trees(booster, 2, ROWS)
