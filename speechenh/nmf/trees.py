"""Boosted regression trees: fitted by scikit-learn, stored and run as arrays."""

from typing import Any, NamedTuple

import numpy as np

from speechenh._kernels.trees import sum_trees
from speechenh.arrays import Floats, Ints
from speechenh.errors import InputError

CHECKED_ROWS = 1000


class Trees(NamedTuple):
    """Complete binary trees of one depth, so that walking them needs no branch. Node n has children 2n + 1, 2n + 2."""

    features: Ints  # (trees, 2 ** depth - 1), uint8: the column that a node tests
    thresholds: Floats  # (trees, 2 ** depth - 1): a larger value goes right
    leaves: Floats  # (trees, 2 ** depth)

    def predict(self, rows: Floats) -> Floats:
        """The sum of the trees' leaves for each row of (rows, features)."""
        self._check(rows.shape[1])
        out = np.zeros(len(rows), np.float32)
        rows, thresholds, leaves = (np.ascontiguousarray(a, np.float32) for a in (rows, self.thresholds, self.leaves))
        sum_trees(rows, np.ascontiguousarray(self.features), thresholds, leaves, out)
        return out

    def _check(self, columns: int) -> None:
        """The kernel trusts its indices, and these may come from anyone's model file."""
        count, leaves = self.leaves.shape if self.leaves.ndim == 2 else (0, 0)
        complete = leaves.bit_count() == 1 and self.features.shape == self.thresholds.shape == (count, leaves - 1)
        if not complete or self.features.dtype != np.uint8 or self.features.max(initial=0) >= columns:
            raise InputError("the model's trees are damaged, or were trained on other features")


def fit_trees(rows: Floats, targets: Floats, count: int, depth: int, learning_rate: float) -> Trees:
    """Least-squares boosting on (rows, features), with at most 256 features."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    booster = HistGradientBoostingRegressor(
        learning_rate=learning_rate,
        max_iter=count,
        max_depth=depth,
        max_leaf_nodes=None,
        min_samples_leaf=40,
        max_features=0.4,
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )
    booster.fit(rows, targets)
    return export_trees(booster, depth, rows[:: -(-len(rows) // CHECKED_ROWS)])


def export_trees(booster: Any, depth: int, rows: Floats) -> Trees:
    """A fitted HistGradientBoostingRegressor as `Trees`.

    scikit-learn has no public view of these trees, so what is read from it must predict `rows` as it does.
    """
    advice = "this version of scikit-learn stores its trees in an unknown way; pip install 'scikit-learn<1.10'"
    try:
        trees = _complete_trees(booster, depth)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(advice) from error
    if not np.allclose(trees.predict(rows), booster.predict(rows.astype(np.float32)), atol=1e-4):
        raise InputError(advice)
    return trees


def _complete_trees(booster: Any, depth: int) -> Trees:
    """An early leaf is copied into both its children."""
    features, thresholds, leaves = [], [], []
    for (predictor,) in booster._predictors:
        nodes, level, inner = predictor.nodes, np.zeros(1, int), []
        for _ in range(depth):
            inner.append(nodes[level])
            children = np.column_stack([inner[-1]["left"], inner[-1]["right"]])
            level = np.where(inner[-1]["is_leaf"][:, None], level[:, None], children).ravel()
        splits = np.concatenate(inner)
        features.append(splits["feature_idx"])
        thresholds.append(splits["num_threshold"])
        leaves.append(nodes["value"][level])
    leaves[0] = leaves[0] + booster._baseline_prediction.item()
    # Rounded down, a threshold divides single-precision values as it did.
    nearest = np.array(thresholds, np.float32)
    rounded = np.where(nearest > np.array(thresholds), np.nextafter(nearest, -np.inf), nearest)
    return Trees(np.array(features, np.uint8), rounded, np.array(leaves, np.float32))
