"""KL factorisation of speech spectrograms against the faster of scikit-learn and torchnmf: float32, one thread."""

import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import kl_div
from threadpoolctl import threadpool_limits

from benchmarks.table import ONE_THREAD, Row
from speechenh.arrays import Floats
from speechenh.dsp.stft import Stft, power_of
from speechenh.io.audio import find_audio, read_mono
from speechenh.nmf import factorize

RATE = 16000
SIZES = [(160, 10), (160, 40), (160, 100), (2000, 10), (2000, 40), (2000, 100), (20000, 10), (20000, 100)]
SEEDS = 5
PEER_ITERATIONS = 300
PROBE_ITERATIONS = 30  # times the plain updates, and finds the faster peer


def spectrogram(speech: Path, frames: int) -> Floats:
    """(257, frames) of power with a mean of 1, from the folder's first files."""
    spectra: list[Floats] = []
    files = iter(find_audio(speech))
    while sum(map(len, spectra)) < frames:
        spectra.append(power_of(Stft.at(RATE, "hamming").forward(read_mono(next(files), RATE)[0])))
    power = np.concatenate(spectra)[:frames].T
    return power / power.mean()


def measure(power: Floats, rank: int, seed: int, **settings: Any) -> tuple[float, float]:
    """CPU seconds and divergence."""
    start = time.process_time()
    bases, activations = factorize(power, rank, seed, **settings)
    return time.process_time() - start, kl_div(power, bases.astype(float) @ activations + 1e-30).sum()


@threadpool_limits.wrap(1)
def run(peers: Path, data: Path, work: Path) -> list[Row]:
    whole = spectrogram(data / "librispeech", max(SIZES)[0])
    work.mkdir(parents=True, exist_ok=True)
    np.save(work / "power.npy", whole)
    cases = {"sizes": SIZES, "seeds": SEEDS, "iterations": PEER_ITERATIONS, "probe": PROBE_ITERATIONS}
    (work / "cases.json").write_text(json.dumps(cases))
    # The peers allocate in every iteration; without this, glibc makes them pay page faults at some sizes.
    keep_memory = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
    script = Path(__file__).with_name("factorisation_peers.py")
    subprocess.run([peers / "bin/python", script, work], env=os.environ | ONE_THREAD | keep_memory, check=True)

    defaults, plain = [], []
    for (frames, rank), theirs in zip(SIZES, json.loads((work / "peers.json").read_text()), strict=True):
        peer, peer_probe, peer_seconds, peer_divergence = theirs
        power, size = whole[:, :frames].copy(), f"{frames} frames at rank {rank}"
        seconds, divergence = np.mean([measure(power, rank, seed) for seed in range(SEEDS)], axis=0)
        qualities = f"KL {divergence:.4g}", f"KL {peer_divergence:.4g}"
        defaults.append(Row(f"Factorise {size}", peer, seconds, peer_seconds, *qualities))
        probe, _ = measure(power, rank, 0, iterations=PROBE_ITERATIONS, plain=True)
        plain.append(Row(f"{PROBE_ITERATIONS} plain updates, {size}", "the faster of both", probe, peer_probe))
    return defaults + plain
