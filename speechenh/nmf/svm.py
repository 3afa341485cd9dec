"""A support vector classifier with a Gaussian kernel: fitted by scikit-learn, stored and run as arrays."""

from typing import NamedTuple

import numpy as np

from speechenh.arrays import Bools, Floats


class Svm(NamedTuple):
    mean: Floats  # (features,)
    scale: Floats  # (features,): standardises, and holds the kernel's width
    vectors: Floats  # (support vectors, features), already shifted and scaled
    weights: Floats  # (support vectors,): the dual coefficients, signed by class
    bias: Floats  # ()

    def decide(self, rows: Floats) -> Floats:
        """The signed margin of each row of (rows, features); positive for the class True."""
        points, vectors = (rows - self.mean) * self.scale, self.vectors.astype(np.float64)
        distances = (points**2).sum(axis=1)[:, None] + (vectors**2).sum(axis=1) - 2 * points @ vectors.T
        return np.exp(-distances) @ self.weights + self.bias


def fit_svm(rows: Floats, labels: Bools, penalty: float = 1.0) -> Svm:
    """Fit on standardised (rows, features), both classes weighing alike, with gamma = 1 / features."""
    from sklearn.svm import SVC

    mean, scale = rows.mean(axis=0), 1 / (np.maximum(rows.std(axis=0), 1e-6) * np.sqrt(rows.shape[1]))
    fitted = SVC(C=penalty, gamma=1.0, class_weight="balanced").fit((rows - mean) * scale, labels)
    arrays = mean, scale, fitted.support_vectors_, fitted.dual_coef_[0], fitted.intercept_[0]
    return Svm(*(np.asarray(array, np.float32) for array in arrays))
