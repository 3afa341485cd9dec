"""The synthesis streams (the paper's equation 1) and their way back to audio (section 4), on the WORLD vocoder."""

from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType

import numpy as np

from speechenh.arrays import Floats
from speechenh.dsp.cepstra import BANDS, FLOOR, HOP, RATE, band_averages, with_deltas
from speechenh.dsp.mel import dct_matrix, mel_centres

ENVELOPE = slice(0, BANDS)  # MFCCs of the spectral envelope
APERIODICITY = slice(BANDS, 2 * BANDS)  # its log in each mel band; like the pitch, continued through unvoiced frames
LOG_F0 = 2 * BANDS  # continued through unvoiced frames, so that they do not pollute a state's mean
VOICING = 2 * BANDS + 1  # 1 or 0
STATICS = 2 * BANDS + 2
BINS = 513
DEFAULT_F0 = 150.0  # Hz, for audio with no voiced frame
UNVOICED_F0 = 180.0  # Hz; sets the envelope's window where there is no pitch, which WORLD would make a noisy 6 ms
APERIODICITY_STRIDE = 4  # voiced frames
SHARPENING_ROUNDS = 3


@cache
def world() -> ModuleType:
    """pyworld's compiled module, loaded without the package's __init__, which needs the retired pkg_resources."""
    package = find_spec("pyworld")
    spec = package and PathFinder.find_spec("pyworld.pyworld", package.submodule_search_locations)
    if not spec or not spec.loader:
        raise ModuleNotFoundError("No module named 'pyworld'")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def voice_features(samples: Floats, f0: Floats) -> Floats:
    """float32 (frames, 2 * STATICS), statics then deltas, for normalised samples and their pitch every 5 ms."""
    signal, times = samples.astype(np.float64), np.arange(len(f0)) * HOP / RATE
    filters = band_averages(BINS).T
    envelope = world().cheaptrick(signal, np.where(f0 > 0, f0, UNVOICED_F0), times, RATE)
    cepstra = np.log(envelope @ filters + FLOOR) @ dct_matrix(BANDS).T
    log_aperiodicity = np.zeros_like(cepstra)
    if len(voiced := np.flatnonzero(f0)):
        # D4C is slow and its result changes slowly. With no threshold, it leaves voicing to the pitch tracker.
        probed = (
            voiced[APERIODICITY_STRIDE // 2 :: APERIODICITY_STRIDE] if len(voiced) > APERIODICITY_STRIDE else voiced
        )
        probes = np.nan_to_num(world().d4c(signal, f0[probed], times[probed], RATE, threshold=0.0), nan=1.0)
        log_aperiodicity[:] = np.transpose(
            [np.interp(times, times[probed], band) for band in np.log(probes @ filters).T]
        )
    return with_deltas(np.column_stack([cepstra, log_aperiodicity, continuous_log_f0(f0), f0 > 0]), 1)


def continuous_log_f0(f0: Floats) -> Floats:
    """Log pitch, interpolated through the unvoiced frames."""
    voiced = np.flatnonzero(f0)
    if not len(voiced):
        return np.full(len(f0), np.log(DEFAULT_F0))
    return np.interp(np.arange(len(f0)), voiced, np.log(f0[voiced]))


def synthesise(statics: Floats, length: int) -> Floats:
    """`length` float32 samples at `RATE` from statics (length // HOP + 1, STATICS), aligned with the analysed audio."""
    tracks = np.vstack([statics, statics[-1:]]).astype(np.float64)  # WORLD extrapolates from two frames
    f0 = np.where(tracks[:, VOICING] > 0.5, np.clip(np.exp(tracks[:, LOG_F0]), 40, 800), 0.0)
    aperiodicity = np.exp(np.minimum(tracks[:, APERIODICITY] @ _spline(), 0))
    envelope = spectral_envelope(tracks[:, ENVELOPE]).astype(np.float64)
    return world().synthesize(f0, envelope, aperiodicity, RATE, 1000 * HOP / RATE)[:length].astype(np.float32)


def spectral_envelope(cepstra: Floats) -> Floats:
    """Power (frames, BINS) whose MFCCs are `cepstra`: a cubic spline through the log band energies.

    The filters flatten formants, so the spline's knots are corrected until filtering gives the bands back.
    """
    target = (cepstra @ dct_matrix(BANDS)).astype(np.float32)
    knots = target.copy()
    for _ in range(SHARPENING_ROUNDS):
        knots += np.clip(target - np.log(np.exp(knots @ _spline()) @ band_averages(BINS).T), -1, 1)
    return np.exp(knots @ _spline())


@cache
def _spline() -> Floats:
    """(BANDS, BINS): natural cubic interpolation from the bands' centres, level beyond the outer two."""
    centres = mel_centres(BANDS, RATE)
    place = np.interp(np.linspace(0, RATE / 2, BINS), centres, np.arange(BANDS))[:, None]
    # scipy.interpolate takes longer to import than a sentence takes to synthesise; on even knots this is the same.
    basis = np.hstack([np.abs(place - np.arange(BANDS)) ** 3, np.ones_like(place), place])
    knots = np.arange(BANDS)[:, None]
    line = np.hstack([np.ones_like(knots), knots])
    system = np.block([[np.abs(knots - knots.T) ** 3, line], [line.T, np.zeros((2, 2))]])
    return np.ascontiguousarray((basis @ np.linalg.inv(system)[:, :BANDS]).T, np.float32)
