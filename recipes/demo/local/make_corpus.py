"""Makes the demo's synthetic corpus. The result is committed, so users never run this.

pip install piper-tts huggingface_hub scipy soundfile soxr
python recipes/demo/local/make_corpus.py recipes/demo/corpus
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig
from scipy.signal import butter, sosfilt

Samples = NDArray[np.float64]

RATE = 16000
VOICES = ("john", "ljspeech")
SENTENCES = 125  # a voice: each of the 25 letters five times
NOISE_SECONDS = 12
SLOTS = (
    "bin lay place set",
    "blue green red white",
    "at by in with",
    "a b c d e f g h i j k l m n o p q r s t u v x y z",
    "zero one two three four five six seven eight nine",
    "again now please soon",
)
SPOKEN_AS = {"z": "zed"}  # as in GRID, which is British


def sentences(rng: np.random.Generator) -> list[list[str]]:
    """Distinct sentences in which the words of each slot are equally frequent."""
    while True:
        columns = [rng.permutation(np.resize(slot.split(), SENTENCES)).tolist() for slot in SLOTS]
        if len(rows := set(zip(*columns, strict=True))) == SENTENCES:
            return [list(row) for row in sorted(rows)]


def load_voice(name: str) -> PiperVoice:
    model = f"en/en_US/{name}/medium/en_US-{name}-medium.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", file) for file in (model, f"{model}.json")))


def speak(voice: PiperVoice, words: list[str], rng: np.random.Generator) -> Samples:
    # Word by word, so that "a" is the letter and every word keeps one pronunciation.
    phonemes = " ".join("".join(voice.phonemize(SPOKEN_AS.get(word, word))[0]) for word in words) + "."
    style = SynthesisConfig(length_scale=rng.uniform(0.9, 1.05), noise_w_scale=0.5)
    audio = voice.phoneme_ids_to_audio(voice.phonemes_to_ids(list(phonemes)), style)
    speech = soxr.resample(audio.astype(np.float64), voice.config.sample_rate, RATE)
    padded = np.pad(0.05 * speech / speech.std(), (RATE * rng.uniform(0.15, 0.3, 2)).astype(int))
    return padded + 1e-4 * rng.standard_normal(len(padded))  # a room is never digitally silent


def band(rng: np.random.Generator, low: float, high: float, length: int = NOISE_SECONDS * RATE) -> Samples:
    noise = sosfilt(butter(1, (low, high), "bandpass", fs=RATE, output="sos"), rng.standard_normal(length))
    return noise / noise.std()


def noises(rng: np.random.Generator) -> Iterator[tuple[str, Samples]]:
    time = np.arange(NOISE_SECONDS * RATE) / RATE

    def wander(per_second: float) -> Samples:
        knots = np.arange(0, NOISE_SECONDS + 1, 1 / per_second)
        return np.interp(time, knots, rng.uniform(-1, 1, len(knots)))

    def scatter(sounds: list[Samples]) -> Samples:
        track = np.zeros(len(time))
        for sound in sounds:
            track[rng.integers(len(track) - len(sound)) :][: len(sound)] += rng.uniform(0.3, 1) * sound
        return track

    def chirp() -> Samples:
        length = int(rng.uniform(0.06, 0.25) * RATE)
        hertz = np.linspace(rng.uniform(1500, 3800), rng.uniform(1500, 3800), length)
        return np.hanning(length) * np.sin(2 * np.pi * np.cumsum(hertz) / RATE)

    def knock() -> Samples:
        centre = rng.uniform(500, 3000)
        return band(rng, centre / 1.5, centre * 1.5, 2400) * np.exp(-np.arange(2400) / rng.uniform(100, 500))

    yield "fan", band(rng, 80, 900) + sum(0.3 / k * np.sin(2 * np.pi * 100 * k * time) for k in range(1, 6))
    yield "wind", band(rng, 60, 400) * np.exp(wander(1.5)) + 0.5 * band(rng, 600, 2500) * np.exp(1.5 * wander(2))
    yield "chirps", scatter([chirp() for _ in range(70)]) + 0.04 * band(rng, 100, 3000)
    yield "clatter", scatter([knock() for _ in range(90)]) + 0.04 * band(rng, 100, 3000)


def write(path: Path, samples: Samples, compression: float) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE, "OPUS", format="OGG", compression_level=compression)


def main(corpus: Path) -> None:
    rng = np.random.default_rng(0)
    onnxruntime.set_seed(0)
    lines = []
    for name in VOICES:
        voice = load_voice(name)
        for number, words in enumerate(sentences(rng), 1):
            write(corpus / "speech" / name / f"{name}-{number:03}.opus", speak(voice, words, rng), 0.93)
            lines.append(f"{name}-{number:03} {' '.join(words)}\n")
    (corpus / "speech" / "text").write_text("".join(lines))
    for kind, noise in noises(rng):
        write(corpus / "noise" / f"{kind}.opus", 0.7 * noise / np.abs(noise).max(), 0.9)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
