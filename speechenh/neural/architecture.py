"""The network's shape."""

from dataclasses import dataclass
from typing import Literal

from speechenh.dsp.bands import BANDS, FULL_BANDS

LANES = 32  # the kernels take channels this many at a time
MOST_BLOCKS, MOST_CHANNELS = 64, 4096


@dataclass(frozen=True)
class NetworkSettings:
    """The defaults are the shipped network's.

    Attributes:
        blocks: How often the three branches are repeated.
        bands_per_group: Neighbouring bands share their channels.
        channels: For each group.
        local_channels: Within the convolutional branch; a multiple of 32.
        recurrent_channels: Within each group's recurrent branch; a multiple of 32.
        summary_channels: What each group gives to the branch that sees the whole spectrum, and gets from it.
        spectrum_channels: Within that branch; a multiple of 32.
        fullband: Read and filter up to 24 kHz, not 8.
        statistics: Measure levels against `running` means and floors, or against those of the whole `block`.
        refined: Besides a gain for each band, tell the bins of a band apart, and mend the phase below 2 kHz.
        causal: Use no later frame, as live use needs.
    """

    blocks: int = 6
    bands_per_group: int = 4
    channels: int = 48
    local_channels: int = 64
    recurrent_channels: int = 32
    summary_channels: int = 8
    spectrum_channels: int = 160
    fullband: bool = True
    statistics: Literal["running", "block"] = "running"
    refined: bool = True
    causal: bool = False

    def __post_init__(self) -> None:
        in_lanes = self.local_channels, self.recurrent_channels, self.spectrum_channels
        if not 0 <= self.blocks <= MOST_BLOCKS:
            raise ValueError(f"blocks must be 0 to {MOST_BLOCKS}")
        if not all(0 < size <= MOST_CHANNELS for size in (*in_lanes, self.channels, self.summary_channels)):
            raise ValueError(f"each number of channels must be 1 to {MOST_CHANNELS}")
        if any(size % LANES for size in in_lanes):
            raise ValueError(f"local_channels, recurrent_channels and spectrum_channels must be multiples of {LANES}")
        if self.bands_per_group < 1 or self.bands % self.bands_per_group:
            raise ValueError(f"bands_per_group must divide {self.bands}")
        if self.refined and self.statistics == "block":
            raise ValueError("a refined network needs running statistics")
        if self.causal and not (self.statistics == "running" and self.fullband):
            raise ValueError("a causal network needs running statistics and the full band")

    @property
    def bands(self) -> int:
        return FULL_BANDS if self.fullband else BANDS

    @property
    def groups(self) -> int:
        return self.bands // self.bands_per_group
