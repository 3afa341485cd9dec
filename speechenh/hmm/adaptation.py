"""Move clean Gaussians to a noisy environment (the paper's equation 5), and re-estimate that environment by EM.

Features are untruncated cepstra followed by their deltas, so the DCT is square and orthonormal.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from speechenh.arrays import Floats
from speechenh.dsp.mel import dct_matrix
from speechenh.hmm.gaussians import Mixtures, Moments
from speechenh.hmm.mismatch import log_add, phase_averaged

VARIANCE_FLOOR = 1e-5
MAX_STEP = 2.0  # nepers that a band of the noise or channel may move in one iteration; the expansion is only local
NOISE_DAMPING = 5.0  # holds the noise still where speech hides it
GAIN_PRECISION = 5.0  # of the prior on the channel's first cepstrum
COLOUR_PRECISION = 50.0  # and on its others: without it, a short file's channel absorbs the decoding errors


@dataclass(frozen=True)
class Environment:
    """Noisy speech is clean speech through a channel, plus noise."""

    noise: Floats  # (bands,) the mean log filterbank energy
    noise_variance: Floats  # (2 * bands,) of the noise's cepstra and deltas
    channel: Floats  # (bands,) the log gain
    channel_prior: Floats  # (bands,) its expected value


def adapt(mixtures: Mixtures, environment: Environment, table: Floats | None = None) -> Mixtures:
    """First-order vector Taylor series about each Gaussian's mean: through log-add, or through a phase table."""
    means, variances, _ = _expand(mixtures.means, mixtures.variances, environment, table)
    return replace(mixtures, means=means, variances=variances)


def reestimate(
    mixtures: Mixtures, moments: Moments, environment: Environment, table: Floats | None = None, iterations: int = 3
) -> Environment:
    """Raise the likelihood of noisy frames, given as `moments` for each Gaussian of the clean `mixtures`.

    Noise and channel take Gauss-Newton steps together; the noise variances take multiplicative ones.
    """
    active = np.flatnonzero(moments.counts > 0.05)
    counts = moments.counts[active, None].astype(np.float32)
    observed, scatter = (values.astype(np.float32) for values in moments[active].gaussians(0.0))
    bands = len(environment.noise)
    dct, identity = dct_matrix(bands), np.eye(bands, dtype=np.float32)
    prior = np.r_[np.full(bands, NOISE_DAMPING), GAIN_PRECISION, np.full(bands - 1, COLOUR_PRECISION)]
    for _ in range(iterations):
        means, variances, jacobians = _expand(mixtures.means[active], mixtures.variances[active], environment, table)
        errors, precisions = observed - means, counts / variances

        root = np.sqrt(precisions[:, :bands])
        design = (np.concatenate([identity - jacobians, jacobians], axis=2) * root[..., None]).reshape(-1, 2 * bands)
        gradient = (errors[:, :bands] * root).ravel() @ design
        gradient[bands:] -= prior[bands:] * (dct @ (environment.channel - environment.channel_prior))
        steps = np.linalg.solve(design.T @ design + np.diag(prior), gradient).reshape(2, bands) @ dct
        noise_step, channel_step = np.clip(steps, -MAX_STEP, MAX_STEP)

        influence = ((identity - jacobians) ** 2).reshape(-1, bands)
        seen, expected = (
            (weights.reshape(-1, 2, bands).transpose(1, 0, 2).reshape(2, -1) @ influence).ravel()
            + NOISE_DAMPING / environment.noise_variance
            for weights in (precisions * (errors**2 + scatter) / variances, precisions)
        )
        environment = replace(
            environment,
            noise=environment.noise + noise_step,
            channel=environment.channel + channel_step,
            noise_variance=np.maximum(environment.noise_variance * np.clip(seen / expected, 0.5, 2), VARIANCE_FLOOR),
        )
    return environment


def _expand(
    means: Floats, variances: Floats, environment: Environment, table: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Noisy means and variances, and the Jacobians `J = C diag(dy/dx) C'` (Gaussians, bands, bands).

    The delta mean is `J m`; static and delta variances are `diag(J Sx J' + (I - J) Sn (I - J)')`.
    """
    bands = len(environment.noise)
    dct, outer = _transforms(bands)
    log_mel = (means.astype(np.float32, copy=False).reshape(-1, bands) @ dct).reshape(-1, 2, bands)
    speech, noise = log_mel[:, 0] + environment.channel.astype(np.float32), environment.noise.astype(np.float32)
    log_mel[:, 0], slopes = log_add(speech, noise) if table is None else phase_averaged(speech, noise, table)
    log_mel[:, 1] *= slopes
    jacobians = (slopes @ outer).reshape(-1, bands, bands)
    # Off the diagonal, (I - J) ** 2 is J ** 2: one product serves both terms.
    noise_variance = environment.noise_variance.astype(np.float32).reshape(2, bands)
    both = variances.astype(np.float32, copy=False).reshape(-1, 2, bands) + noise_variance
    noisy = both @ np.square(jacobians) + (1 - 2 * np.einsum("gii->gi", jacobians))[:, None] * noise_variance
    noisy_means = log_mel.reshape(-1, bands) @ dct.T
    return noisy_means.reshape(means.shape), np.maximum(noisy, VARIANCE_FLOOR).reshape(means.shape), jacobians


@cache
def _transforms(bands: int) -> tuple[Floats, Floats]:
    """The DCT C, and each band's outer product `C[:, b] C[:, b]'` as a row."""
    dct = dct_matrix(bands).astype(np.float32)
    return dct, np.einsum("ib,jb->bij", dct, dct).reshape(bands, -1)
