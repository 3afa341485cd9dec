"""Pitch and voicing."""

from speechenh.dsp.pitch.tracker import track_pitch

__all__ = ["track_pitch"]
