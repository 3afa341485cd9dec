"""Run by the peers' Python: live_peers.py FILE. Prints RNNoise's CPU seconds, and its slowest call in a thousand."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

CHUNK = 480  # 10 ms at 48 kHz


def time_calls(process: Callable[[np.ndarray], object], path: Path) -> tuple[float, float]:
    samples, _ = soundfile.read(path, dtype="int16")
    seconds = []
    for chunk in samples[: len(samples) // CHUNK * CHUNK].reshape(-1, CHUNK):
        start = time.thread_time()
        process(chunk)
        seconds.append(time.thread_time() - start)
    return sum(seconds), float(np.percentile(seconds, 99.9))


if __name__ == "__main__":
    from pyrnnoise import rnnoise

    print(*time_calls(partial(rnnoise.process_mono_frame, rnnoise.create()), Path(sys.argv[1])))
