import sys
from functools import partial

import numpy as np
import pytest
import soundfile

from speechenh.cli import main, tools


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs `speechenh`, or with `tool` first `speechenh-tool`, in the test's folder. Returns its complaint, if any."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        is_tool = arguments[0] == "tool"
        monkeypatch.setattr(sys, "argv", ["speechenh", *map(str, arguments[is_tool:])])
        with pytest.raises(SystemExit) as stop:
            (tools if is_tool else main).main()
        return stop.value.code or None

    return run


@pytest.fixture
def enhance(command):
    return partial(command, "enhance")


@pytest.fixture
def noisy(sentence, tmp_path):
    """The samples of in.wav, at 16 kHz."""
    samples = 0.5 * sentence[:20000] + np.random.default_rng(0).normal(0, 0.01, 20000)
    soundfile.write(tmp_path / "in.wav", samples, 16000)
    return soundfile.read(tmp_path / "in.wav")[0]
