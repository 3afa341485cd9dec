"""An endless supply of mixtures, with voices, noises, rooms and channels varied at random."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from speechenh.arrays import Complexes, Floats
from speechenh.data import channels
from speechenh.data.mixing import rms, rng_for
from speechenh.data.recordings import Recording
from speechenh.data.sounds import Noise, Recordings, Stock
from speechenh.data.synthetic_noise import Rng, log_uniform, synthetic_noise, white
from speechenh.data.synthetic_voices import Voice
from speechenh.dsp.bands import FULL_RATE, RATE
from speechenh.dsp.stft import HOP_SECONDS, Stft

RATES = (8000, 16000, 24000, 32000, 48000)
MOST_FRAMES = 384  # of a mixture: six seconds
NOISE_FRAMES = MOST_FRAMES + 16
VOCODER_RATE = 24000  # at most, since the time grows with it
VOCODED = "vocoded "  # before the style, in a label. No speaker's name has a space


@dataclass(frozen=True)
class MixerSettings:
    """Each value from 0 to 1 is a share of the mixtures, or of the noises in them.

    Attributes:
        snr_db: The range of most mixtures.
        nearly_clean: Mixtures from the top of that range up to 60 dB.
        noise_alone: Mixtures without audible speech.
        narrowband: Mixtures at 8 kHz. The others have their speech's rate.
        voice_spread: The largest change of speed: wide for a model of all voices, near 1 for a model of these.
        voice_colour_db: How far, at most, a random microphone colours the voice.
        extreme_speed: Voices played up to 1.9 times as fast or as slow; singers four times as often.
        sung: Voices that the vocoder makes sing.
        whispered: Likewise.
        laughed: Likewise.
        far: Voices in a room; singers three times as often. The reverberation counts as the voice.
        turns: Mixtures in which a talker up to 30 dB louder takes a turn.
        babble: Noises made of four voices or more. A single voice is never noise.
        babble_speakers: The most speakers in one babble.
        synthetic: Noises that are generated: hiss, hum, whine, impacts, chirps and notes.
        white: Noises that are plain white. What these three shares leave is recorded noise, if there is any.
        fluttering: Noises that are given a fast, random envelope.
    """

    snr_db: tuple[float, float] = (-7.0, 16.0)
    nearly_clean: float = 0.13
    noise_alone: float = 0.02
    narrowband: float = 0.3
    voice_spread: float = 1.03
    voice_colour_db: float = 6.0
    extreme_speed: float = 0.06
    sung: float = 0.1
    whispered: float = 0.015
    laughed: float = 0.015
    far: float = 0.13
    turns: float = 0.2
    babble: float = 0.27
    babble_speakers: int = 32
    synthetic: float = 0.28
    white: float = 0.02
    fluttering: float = 0.0

    def __post_init__(self) -> None:
        for name in {field.name for field in fields(self)} - {
            "snr_db",
            "voice_spread",
            "voice_colour_db",
            "babble_speakers",
        }:
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} must be 0 to 1")
        if not 0 < self.babble + self.synthetic + self.white <= 1:
            raise ValueError("babble, synthetic and white must add up to more than 0 and at most 1")
        if not -50 <= self.snr_db[0] <= self.snr_db[1] <= 60:
            raise ValueError("snr_db must be [LOW, HIGH], within -50 and 60")
        if not 1 <= self.voice_spread <= 2 or not 0 <= self.voice_colour_db <= 20 or self.babble_speakers < 1:
            raise ValueError("voice_spread must be 1 to 2, voice_colour_db 0 to 20, and babble_speakers 1 or more")


PLAIN_SPEECH = MixerSettings(
    nearly_clean=0, noise_alone=0, narrowband=0, extreme_speed=0, sung=0, whispered=0, laughed=0, far=0, turns=0
)


@dataclass(frozen=True)
class Mixture:
    clean: Complexes  # (frames, bins)
    noisy: Complexes
    weight: Floats  # (frames, 1): brings each talker's turn to the same level, so that a quiet one counts in a loss
    speakers: frozenset[str] = frozenset()  # all who are heard, in babble too
    kinds: frozenset[str] = frozenset()  # of noise


def standard_rate(rate: int) -> int:
    """The highest of RATES that audio at `rate` nearly fills."""
    return max(standard for standard in RATES if standard <= 1.1 * rate)


def _speaker_credit(seconds: float) -> float:
    """Time past five minutes counts by its square root, so that a corpus of one voice does not drown the rest."""
    return min(seconds, (300 * seconds) ** 0.5)


def _noise_credit(seconds: float) -> float:
    """Kinds are equally likely, unless one has so little audio that it would be learnt by heart."""
    return min(seconds, 40)


def _level(spectrum: Complexes) -> float:
    return rms(spectrum.view(np.float32).ravel())


def _unit(spectrum: Complexes) -> Complexes:
    return spectrum * (1 / (_level(spectrum) + 1e-20))


def _sings(talker: Recording) -> bool:
    return talker.label == VOCODED + "sing"


def _speed(rng: Rng, spread: float) -> float:
    """Playing faster or slower moves the pitch and the resonances too."""
    return 1 if rng.random() < 0.3 else log_uniform(rng, 1 / spread, spread)


class Mixer:
    """A mixture depends only on the seed, its number and its length. Neighbouring numbers are the fastest to make."""

    def __init__(
        self,
        speech: Sequence[Recording],
        noises: Sequence[Recording],
        rooms: Sequence[Recording],
        settings: MixerSettings,
        seed: object,
        highest_rate: int = FULL_RATE,
    ) -> None:
        self._speech, self._noises = Recordings(speech, _speaker_credit), Recordings(noises, _noise_credit)
        self._rooms = rooms
        self._settings, self._seed, self._highest_rate = settings, seed, highest_rate
        self._noise_stocks = {
            rate: Stock((seed, "noise", rate), partial(self._noise, rate), size, mixtures)
            for rate, size, mixtures in ((RATE, 128, 5), (FULL_RATE, 48, 20))
        }
        self._talk_stocks = {
            rate: Stock((seed, "talk", rate), partial(self._talk, rate), 64, 1) for rate in (RATE, FULL_RATE)
        }
        self._vocoded_stocks = {
            style: Stock((seed, style), partial(self._vocoded, style), size, mixtures)
            for style, size, mixtures in (("sing", 128, 60), ("whisper", 16, 500), ("laugh", 16, 500))
        }

    def mixture(self, number: int, frames: int) -> Mixture:
        rng, settings = rng_for(self._seed, "mixture", number), self._settings
        talker = self._talker(rng, number)
        rate = 8000 if rng.random() < settings.narrowband else min(standard_rate(talker.rate), self._highest_rate)
        speech_response, channel = channels.transmission(rng, Stft.at(rate).bins)
        far = rng.random() < settings.far * (3 if _sings(talker) else 1)  # in a hall, a tune sounds like music
        clean = _unit(self._utterance(rng, talker, frames, rate, far) * (speech_response * channel))
        weight, speakers = np.ones((frames, 1), np.float32), {talker.label}
        has_turn = frames >= 64 and rng.random() < settings.turns * (3 if far else 1)
        if has_turn:
            other, length = self._speech.draw(rng), int(rng.integers(frames // 6, frames // 2))
            start = rng.choice([0, frames - length, int(rng.integers(frames - length))])
            turn, louder = slice(start, start + length), 10 ** (rng.uniform(0, 30) / 20)
            clean[turn] *= rng.random() < 0.1  # now and then they talk at once
            clean = clean / max(_level(clean), 0.3)
            clean[turn] += louder * _unit(self._utterance(rng, other, length, rate, far=False) * channel)
            weight[turn] = 1 / louder
            speakers.add(other.label)

        layers = [self._noise_stocks[RATE if rate <= RATE else FULL_RATE].draw(rng, number) for _ in range(3)]
        layers = layers[: rng.choice([1, 2, 3], p=[0.45, 0.4, 0.15])]
        noise = np.zeros_like(clean)
        for index, layer in enumerate(layers):
            start = rng.integers(NOISE_FRAMES - frames)
            response = channels.noise_colour(rng, len(channel)) * channel
            if settings.fluttering and rng.random() < settings.fluttering:
                response = response * channels.flutter(rng, frames)
            excerpt = _unit(layer.spectrum[start : start + frames, : len(channel)] * response)
            noise += excerpt * (channels.dip(rng, frames, 0.06) * (log_uniform(rng, 0.08, 1) if index else 1))
        noise = _unit(noise) * 10 ** (-self._snr(rng, hard_to_tell=far or has_turn) / 20)

        level = channels.dip(rng, frames, 0.08)
        weight /= np.maximum(level, 0.01)
        level[0] *= log_uniform(rng, 0.1, 1)  # a recording fills only part of its first and last frames
        level[-2:] *= np.array([[rng.uniform(0.7, 1)], [log_uniform(rng, 1e-4, 1)]])
        heard = frozenset(speakers.union(*(layer.speakers for layer in layers)))
        return Mixture(clean * level, (clean + noise) * level, weight, heard, frozenset(each.kind for each in layers))

    def _snr(self, rng: Rng, hard_to_tell: bool) -> float:
        settings, choice = self._settings, rng.random()
        if choice < settings.noise_alone:
            return rng.uniform(-50, -35)
        if choice < settings.noise_alone + settings.nearly_clean:
            return rng.uniform(settings.snr_db[1], 60)
        # A far or quiet talker is most easily taken for noise when there is little else to take.
        return rng.uniform(8, 28) if hard_to_tell and rng.random() < 0.4 else rng.uniform(*settings.snr_db)

    def _talker(self, rng: Rng, number: int) -> Recording:
        settings, choice = self._settings, rng.random()
        for style, share in (("sing", settings.sung), ("whisper", settings.whispered), ("laugh", settings.laughed)):
            if (choice := choice - share) < 0:
                return self._vocoded_stocks[style].draw(rng, number)
        return self._speech.draw(rng)

    def _vocoded(self, style: str, rng: Rng, _number: int) -> Recording:
        recording = self._speech.draw(rng)
        rate = min(standard_rate(recording.rate), self._highest_rate, VOCODER_RATE)
        speech = self._speech.excerpt(rng, recording, rate * (4 if style == "whisper" else 1), rate)
        voice = Voice.of(speech, rate)
        return Recording.in_memory(getattr(voice, style)(rng, 5), VOCODED + style, rate) if voice else recording

    def _utterance(self, rng: Rng, talker: Recording, frames: int, rate: int, far: bool) -> Complexes:
        stft, settings = Stft.at(rate), self._settings
        length = frames * stft.hop
        spoken = length if rng.random() < 0.5 else int(length * rng.triangular(0.15, 0.7, 0.95))
        extreme = rng.random() < settings.extreme_speed * (4 if _sings(talker) else 1)
        speed = _speed(rng, 1.9 if extreme else settings.voice_spread)
        excerpt = self._speech.excerpt(rng, talker, spoken, rate / speed)
        fade = np.linspace(0, 1, stft.hop, dtype=np.float32)
        excerpt[: len(fade)] *= fade
        excerpt[-len(fade) :] *= fade[::-1]
        if rng.random() < 0.02:  # overdriven
            limit = np.abs(excerpt).max() * rng.uniform(0.15, 0.7)
            excerpt = np.clip(excerpt, -limit, limit)
        samples = white(rng, length) * ((rms(excerpt) + 1e-6) * log_uniform(rng, 1e-4, 2e-3))  # none is truly silent
        start = rng.integers(length - spoken + 1)
        samples[start : start + spoken] += excerpt
        if far:
            samples = channels.reverberate(rng, samples, rate, self._rooms, rng.uniform(-15, 12))
        return stft.forward(samples)[:frames] * channels.colour(
            rng, rng.uniform(0, settings.voice_colour_db), stft.bins
        )

    def _noise(self, rate: int, rng: Rng, number: int) -> Noise:
        settings, length = self._settings, round(NOISE_FRAMES * HOP_SECONDS * rate)
        generated = np.cumsum([settings.babble, settings.synthetic, settings.white])
        choice = generated.searchsorted(rng.random() * (1 if self._noises.all else generated[-1]), "right")
        speakers: frozenset[str] = frozenset()
        if choice == 0:
            kind, (samples, speakers) = "babble", self._babble(rng, rate, number)
        elif choice == 1:
            kind, samples = "synthetic", synthetic_noise(rng, length, rate)
        elif choice == 2:
            kind, samples = "white", white(rng, length)
        else:
            first = self._noises.draw(rng)
            kind = first.label
            samples = self._noises.excerpt(rng, first, length, rate / _speed(rng, 1.6))[:: rng.choice([1, 1, 1, -1])]
        if rng.random() < (0.6 if kind == "babble" else 0.2):
            samples = channels.reverberate(rng, samples, rate, self._rooms, rng.uniform(-12, 8))
        spectrum = Stft.at(rate).forward(samples)[:NOISE_FRAMES]
        if rng.random() < 0.25:
            spectrum *= channels.swell(rng, *spectrum.shape)
        return Noise(spectrum, kind, speakers)

    def _talk(self, rate: int, rng: Rng, _number: int) -> tuple[Floats, str]:
        recording, length = self._speech.draw(rng), round(NOISE_FRAMES * HOP_SECONDS * rate)
        return self._speech.excerpt(rng, recording, length, rate / _speed(rng, 1.25)), recording.label

    def _babble(self, rng: Rng, rate: int, number: int) -> tuple[Floats, frozenset[str]]:
        talks = [self._talk_stocks[rate].draw(rng, number) for _ in range(round(log_uniform(rng, 4, 40)))]
        speakers = list(dict.fromkeys(speaker for _, speaker in talks))[: self._settings.babble_speakers]
        allowed = [samples for samples, speaker in talks if speaker in speakers]
        crowd = np.zeros_like(allowed[0])
        for index in range(len(talks)):
            crowd += np.roll(allowed[index % len(allowed)], rng.integers(len(crowd))) * rng.uniform(0.5, 1)
        return crowd, frozenset(speakers)
