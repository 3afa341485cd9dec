"""A set of left-to-right HMMs with all that decoding, adaptation and synthesis need."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from speechenh.arrays import Floats, Ints
from speechenh.dsp.cepstra import Window
from speechenh.errors import InputError
from speechenh.hmm.gaussians import Mixtures
from speechenh.hmm.lexicon import Lexicon
from speechenh.hmm.tree import Tree
from speechenh.io.model import Model

KIND = "resynth"


@dataclass(frozen=True)
class Hmm:
    """Phone 0 is silence. In whole-word models each word is one "phone"."""

    phones: list[str]
    lexicon: Lexicon
    window: Window  # of the decoding features
    tree: Tree
    mixtures: Mixtures  # the decoding stream
    stay: Floats  # (pdfs,) the probability of each state's loop
    triphones: Ints  # (seen, 4): left, phone, right, and how often training saw them
    phase_table: Floats  # see hmm.mismatch
    voice: Floats | None = None  # (2, Gaussians, dims): each Gaussian's mean and deviation in the synthesis streams

    @cached_property
    def phone_ids(self) -> dict[str, int]:
        return {phone: index for index, phone in enumerate(self.phones)}

    def to_model(self, precision: type[np.floating[Any]] = np.float32) -> Model:
        tree, mixtures = self.tree, self.mixtures
        reals = {"means": mixtures.means, "deviations": np.sqrt(mixtures.variances), "phase_table": self.phase_table}
        if self.voice is not None:
            reals["voice"] = self.voice
        arrays: dict[str, Any] = {name: values.astype(precision) for name, values in reals.items()}
        arrays |= {"weights": mixtures.weights.astype(np.float32), "stay": self.stay.astype(np.float32)}
        counts = {"offsets": mixtures.offsets, "triphones": self.triphones}
        counts |= {"phones": tree.phones, "positions": tree.positions}
        arrays |= {name: values.astype(np.min_scalar_type(values.max(initial=0))) for name, values in counts.items()}
        arrays |= {"lefts": tree.lefts, "rights": tree.rights}
        return Model(KIND, {"phones": self.phones, "lexicon": self.lexicon, "window": self.window}, arrays)

    @classmethod
    def from_model(cls, model: Model) -> "Hmm":
        """The kernels trust these arrays, so a file that does not hold together is refused here."""
        try:
            settings, arrays = model.settings, model.arrays
            reals = {name: values.astype(np.float32) for name, values in arrays.items() if values.dtype.kind == "f"}
            counts = {name: arrays[name].astype(int) for name in ("offsets", "triphones", "phones", "positions")}
            tree = Tree(counts["phones"], counts["positions"], arrays["lefts"] != 0, arrays["rights"] != 0)
            mixtures = Mixtures(counts["offsets"], reals["weights"], reals["means"], reals["deviations"] ** 2)
            hmm = cls(
                settings["phones"], settings["lexicon"], settings["window"], tree, mixtures, reals["stay"],
                counts["triphones"], reals["phase_table"], reals.get("voice"),
            )  # fmt: skip
            if not (all(np.isfinite(values).all() for values in reals.values()) and hmm._is_consistent()):
                raise ValueError("its arrays do not fit together")
        except (KeyError, ValueError, IndexError, TypeError) as error:
            raise InputError(f"the {KIND} model is damaged: {error}") from error
        return hmm

    def _is_consistent(self) -> bool:
        tree, mixtures = self.tree, self.mixtures
        return bool(
            mixtures.offsets[0] == 0
            and (np.diff(mixtures.offsets) > 0).all()
            and mixtures.weights.shape == (mixtures.offsets[-1],) == mixtures.means.shape[:-1]
            and mixtures.means.shape == mixtures.variances.shape
            and min(mixtures.weights.min(), mixtures.variances.min(), self.stay.min(), 1 - self.stay.max()) > 0
            and tree.lefts.shape == tree.rights.shape == (mixtures.pdfs, len(self.phones))
            and tree.phones.shape == tree.positions.shape == self.stay.shape == (mixtures.pdfs,)
            and min(tree.phones.min(), tree.positions.min(), tree.states.min() - 2) >= 0
            and np.diff(tree.sorted_leaves[1]).all()
            and 2 * len(self.phase_table) == mixtures.means.shape[1]
            and (self.voice is None or self.voice.shape[:2] == (2, len(mixtures.weights)))
        )
