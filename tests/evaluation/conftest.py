import numpy as np
import pytest

from speechenh.io.audio import read_mono


@pytest.fixture(scope="session")
def sentences(repository):
    """Six synthetic sentences at 16 kHz."""
    return [read_mono(path)[0] for path in sorted((repository / "recipes/demo/corpus/speech").glob("*/*.opus"))[::42]]


@pytest.fixture(scope="session")
def in_noise():
    def mix(clean, level=0.02, seed=0):
        return clean + level * np.random.default_rng(seed).standard_normal(clean.shape, np.float32)

    return mix
