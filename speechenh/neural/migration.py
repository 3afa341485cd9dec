"""Format 1 numbered the network's weights in the order of their use, and stored them as its kernels read them."""

from collections.abc import Iterator

import numpy as np

from speechenh.arrays import Floats
from speechenh.io.model import Model, named
from speechenh.neural.architecture import NetworkSettings
from speechenh.neural.engine import Weights


def from_format_1(model: Model) -> tuple[NetworkSettings, Weights]:
    sizes = model.settings["classifier"]
    if model.settings["front_end"] != {"hop_seconds": 0.016, "bands": 128} or sizes["places"] < 1:
        raise ValueError("its bands are not those of format 1")
    settings = NetworkSettings(
        blocks=sizes["blocks"],
        bands_per_group=128 // sizes["places"],
        channels=sizes["channels"],
        local_channels=sizes["local"],
        recurrent_channels=sizes["memory"],
        summary_channels=sizes["summary"],
        spectrum_channels=sizes["wide"],
        fullband=False,
        statistics="block",
        refined=False,
    )
    numbered = [array for _, array in sorted(named(model.arrays, "classifier-").items())]
    take = numbered[::-1].pop

    def plain(*names: str) -> Iterator[tuple[str, Floats]]:
        return ((name, take()) for name in names)

    def local(name: str) -> Iterator[tuple[str, Floats]]:
        yield from plain(f"{name}.in.matrix")
        yield f"{name}.taps", take().swapaxes(0, 1).reshape(3, 3, -1)
        yield from plain(f"{name}.bias", f"{name}.out.matrix")

    def recurrent(name: str) -> Iterator[tuple[str, Floats]]:
        """Gates and values took turns every 16 channels, and so did the two directions in time."""
        both = take()
        channels = both.shape[1] // 2
        order = np.arange(channels).reshape(-1, 2, 16).swapaxes(0, 1).ravel()
        for index, part in enumerate(("gates", "values")):
            yield (
                f"{name}.{part}.matrix",
                both.reshape(len(both), -1, 2, 16)[:, :, index].reshape(-1, channels)[:, order],
            )
        yield f"{name}.bias", take().reshape(-1, channels)[:, order]
        yield f"{name}.out.matrix", take()[order]

    by_band = take().reshape(settings.bands_per_group, -1, settings.channels)
    weights = {"input.matrix": by_band.swapaxes(0, 1).reshape(-1, settings.channels), "input.bias": take()}
    for block in range(settings.blocks):
        weights.update(local(f"block{block}.local"))
        weights.update(recurrent(f"block{block}.recurrent"))
        name = f"block{block}.spectrum"
        weights.update(plain(f"{name}.in.matrix", f"{name}.gather.matrix", f"{name}.gather.bias"))
        weights.update(recurrent(f"{name}.recurrent"))
        weights.update(plain(f"{name}.scatter.matrix", f"{name}.scatter.bias", f"{name}.out.matrix"))
    weights.update(local("last.local"))
    weights.update(plain("output.matrix", "output.bias"))
    return settings, weights
