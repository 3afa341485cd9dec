"""Run by the peers' Python: factorisation_peers.py FOLDER, which holds power.npy and cases.json. Adds peers.json."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
import torchnmf
from scipy.special import kl_div
from sklearn.decomposition import non_negative_factorization

Factors = tuple[np.ndarray, np.ndarray]


def scikit_learn(power: np.ndarray, rank: int, seed: int, iterations: int) -> Factors:
    settings = {"init": "random", "solver": "mu", "beta_loss": "kullback-leibler", "tol": 0}
    return non_negative_factorization(power, n_components=rank, max_iter=iterations, random_state=seed, **settings)[:2]


def torch_nmf(power: np.ndarray, rank: int, seed: int, iterations: int) -> Factors:
    torch.manual_seed(seed)
    model = torchnmf.nmf.NMF(power.shape, rank)
    model.fit(torch.from_numpy(power), beta=1, tol=-np.inf, max_iter=iterations)
    return model.H.detach().numpy(), model.W.detach().numpy().T


def measure(peer: Callable[..., Factors], power: np.ndarray, *settings: int) -> tuple[float, float]:
    """CPU seconds and divergence."""
    start = time.process_time()
    bases, activations = peer(power, *settings)
    return time.process_time() - start, kl_div(power, bases.astype(float) @ activations + 1e-30).sum()


def main(folder: Path) -> None:
    peers = {"scikit-learn": scikit_learn, "torchnmf": torch_nmf}
    spectrogram, cases = np.load(folder / "power.npy"), json.loads((folder / "cases.json").read_text())
    for peer in peers.values():
        peer(spectrogram[:, :100].copy(), 10, 0, 10)  # lazy imports are not the work
    found = []
    for frames, rank in cases["sizes"]:
        power = spectrogram[:, :frames].copy()
        probe = {name: measure(peer, power, rank, 0, cases["probe"])[0] for name, peer in peers.items()}
        # A peer can slow down as denormals arise, so the other runs too if its probe promises less than was measured.
        best = None
        for name in sorted(probe, key=probe.__getitem__):
            if best is None or probe[name] * cases["iterations"] / cases["probe"] < best[2]:
                runs = [measure(peers[name], power, rank, seed, cases["iterations"]) for seed in range(cases["seeds"])]
                seconds, divergence = np.mean(runs, axis=0)
                if best is None or seconds < best[2]:
                    best = [name, min(probe.values()), seconds, divergence]
        found.append(best)
    (folder / "peers.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
