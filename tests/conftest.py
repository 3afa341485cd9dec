import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from speechenh.io.audio import find_audio, read_mono

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SPEECHENH_TEST_DATA"):
        pytest.skip("SPEECHENH_TEST_DATA is not set")
    return Path(os.environ["SPEECHENH_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def sentence(repository):
    """One synthetic sentence of the demo corpus, at 16 kHz."""
    return read_mono(find_audio(repository / "recipes/demo/corpus/speech")[0], 16000)[0]


@pytest.fixture(scope="session")
def sentences(repository):
    """Six synthetic sentences at 16 kHz."""
    return [read_mono(path)[0] for path in sorted((repository / "recipes/demo/corpus/speech").glob("*/*.opus"))[::42]]


@pytest.fixture(scope="session")
def in_noise():
    def mix(clean, level=0.02, seed=0):
        return clean + level * np.random.default_rng(seed).standard_normal(clean.shape, np.float32)

    return mix


@pytest.fixture(scope="session")
def quick_training(tmp_path_factory):
    """A settings file for a few small steps."""
    path = tmp_path_factory.mktemp("conf") / "train.toml"
    path.write_text("[schedule]\nsteps = 2\nbatch = 2\nvalidation_batches = 1\n")
    return path
