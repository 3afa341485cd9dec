"""Gradient steps: Muon (orthogonalised momentum) for matrices, Adam for the other weights."""

import numpy as np

from speechenh.arrays import Floats
from speechenh.neural.engine import Weights

MOMENTUM, VARIANCE_MEMORY, WEIGHT_DECAY = 0.92, 0.99, 0.02
ADAM_RATE = 0.5  # relative to Muon's


def orthogonalised(matrix: Floats) -> Floats:
    """The matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * (gram @ gram) - 4.775 * gram) @ matrix
    return matrix


class Optimiser:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._momentum = {name: np.zeros_like(weight) for name, weight in weights.items()}
        self._variance = {name: np.zeros_like(weight) for name, weight in weights.items()}

    def state(self) -> Weights:
        """Every array that the next step depends on; not copies."""
        parts = {"weight": self._weights, "momentum": self._momentum, "variance": self._variance}
        return {f"{part}-{name}": array for part, arrays in parts.items() for name, array in arrays.items()}

    def update(self, name: str, gradient: Floats, rate: float, step: int) -> None:
        """Move one weight in place. `step` counts from 0."""
        weight, momentum, variance = self._weights[name], self._momentum[name], self._variance[name]
        momentum += (1 - MOMENTUM) * (gradient - momentum)
        if name.endswith("matrix"):
            inputs, outputs = weight.shape
            direction = orthogonalised(gradient + MOMENTUM * (momentum - gradient))
            weight *= 1 - rate * WEIGHT_DECAY
            weight -= rate * max(1, outputs / inputs) ** 0.5 * direction
        else:
            variance += (1 - VARIANCE_MEMORY) * (gradient**2 - variance)
            weight -= ADAM_RATE * rate * momentum / (np.sqrt(variance / (1 - VARIANCE_MEMORY ** (step + 1))) + 1e-12)
