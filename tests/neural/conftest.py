import numpy as np
import pytest

from speechenh.neural.network import Network


@pytest.fixture(scope="session")
def random_network():
    """Unlike an untrained one, it has no weight at zero."""

    def make(settings):
        network, rng = Network.untrained(settings), np.random.default_rng(1)
        for weight in network.weights.values():
            weight += rng.normal(0, 0.05, weight.shape)
        return network

    return make
