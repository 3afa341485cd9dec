"""A starting point, settings and corpora in; a trained network out."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from speechenh.data.mixer import MixerSettings
from speechenh.dsp.bands import FULL_RATE, RATE
from speechenh.errors import InputError
from speechenh.extras import require
from speechenh.io.model import Model, load_bundle, reading_model
from speechenh.neural.network import Network
from speechenh.neural.train.curves import Point
from speechenh.neural.train.growing import grown
from speechenh.neural.train.settings import Hardware, Schedule, TrainingSettings, read_settings
from speechenh.neural.train.training_data import Corpus

FROM_SCRATCH = TrainingSettings(mixer=MixerSettings(voice_spread=1.2), schedule=Schedule(rate=0.012))


@dataclass(frozen=True)
class Plan:
    """Checked before any audio is read."""

    start: Network
    settings: TrainingSettings
    history: list[dict[str, Any]]  # the runs that made `start`

    @classmethod
    def of(cls, initial: Path | None, config: Path | None, assignments: Sequence[str]) -> "Plan":
        """Adapts the model at `initial`, or starts from random weights."""
        if initial is None:
            settings = read_settings(FROM_SCRATCH, config, assignments)
            plan = cls(Network.untrained(settings.network, settings.seed), settings, [])
        else:
            model = load_bundle(initial).load("guided")
            with reading_model(initial):
                network = Network.from_model(model)
            settings = read_settings(TrainingSettings(network=network.settings), config, assignments)
            try:
                plan = cls(
                    grown(network, settings.network, settings.seed), settings, model.settings.get("training", [])
                )
            except ValueError as error:
                raise InputError(f"{initial}: {error}, except by training from scratch") from error
        if settings.schedule.steps:
            require("train", "training the network")
        return plan

    def run(
        self,
        corpora: tuple[Corpus, Corpus],
        hardware: Hardware,
        checkpoint: Path | None,
        progress: Callable[[str], None],
    ) -> tuple[Model, list[Point]]:
        """A guided model without HMMs, and the curves. With no steps it is the start, and PyTorch is not needed."""
        settings, network, history = self.settings, self.start, self.history
        curves: list[Point] = []
        if settings.schedule.steps:
            from speechenh.neural.train.descent import descend

            rate = FULL_RATE if settings.network.fullband else RATE
            training = corpora[0].mixtures(settings.mixer, settings.seed, rate)
            # Without speech to measure it against, a mixture's loss is so large that a few would decide the mean.
            validation = corpora[1].mixtures(replace(settings.mixer, noise_alone=0), "validation", rate)
            resumable = (checkpoint, self._identity(corpora)) if checkpoint else None
            network, curves = descend(network, training, validation, settings, hardware, resumable, progress)
            best = min(curves, key=lambda point: point.validation)
            progress(f"Network: keeping step {best.step}, which has the lowest validation loss")
            history = [*history, asdict(settings) | {"data": corpora[0].summary(), "best_step": best.step}]
        model = network.to_model()
        return replace(model, settings=model.settings | {"training": history}), curves

    def _identity(self, corpora: tuple[Corpus, Corpus]) -> str:
        digest = hashlib.sha256(repr((self.settings, [corpus.fingerprint() for corpus in corpora])).encode())
        for weight in self.start.weights.values():
            digest.update(weight.data)
        return digest.hexdigest()
