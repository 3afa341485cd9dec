"""A script: words that are probably spoken, in order, somewhere in a recording of any length.

Its graph stands beside a free one, and a path may cross between them after any phone. So the reader may skip, repeat
or stray, and a word that has no pronunciation is simply left to the free graph.
"""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from speechenh.arrays import Bools, Floats, Ints
from speechenh.errors import InputError
from speechenh.hmm.acoustic_model import Hmm
from speechenh.hmm.grammar import Grammar
from speechenh.hmm.graph import JUNCTION, Graph, compile_graph
from speechenh.hmm.lexicon import GARBAGE, words_of
from speechenh.hmm.networks import bigram_weights, pronounce, with_words
from speechenh.hmm.recognition import Recognition

MOST_WORDS = 100_000  # each block is compared with all of them
GRAPH_WORDS = 300  # of a longer script, only those that fit a block roughly go into its graph
CROSSING = -8.0  # log weight
WIDTH, MOST_ACTIVE = 34, 2000  # of the beam, which is wide since a path pays to cross before it gains
PAUSE = 60  # frames beside a word. A longer silence in the script may hide speech that the search has missed
LEAST_FIT = 0.5  # of the loudness: this much of a wrong text seldom fits by chance
STEP, MARGIN = 8, 30  # of the rough alignment: frames, and phones
SHARPNESS, DOUBT, COST = 0.3, 0.03, 0.3  # of its evidence


@dataclass(frozen=True)
class Script:
    hmm: Hmm  # with the words in its lexicon
    words: list[str]

    @classmethod
    def of(cls, hmm: Hmm, text: str) -> "Script":
        """A word that cannot be said whole, such as `well-lit`, is taken in parts."""
        if len(typed := words_of(text)) > MOST_WORDS:
            raise InputError(f"the text has {len(typed)} words, over the limit of {MOST_WORDS}; divide the recording")
        parts = {word: re.findall(r"\w+(?:'\w+)*", word) for word in typed}
        hmm = with_words(hmm, set(parts).union(*parts.values()), "the text", stand_in=True)
        return cls(hmm, [part for word in typed for part in ([word] if _can_say(hmm, word) else parts[word])])

    @cached_property
    def sayable(self) -> Bools:
        return np.array([_can_say(self.hmm, word) for word in self.words], bool)

    @property
    def unknown_words(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(compress(self.words, ~self.sayable)))

    def followed(self, free: Recognition, loudness: Floats) -> tuple[Recognition, Bools]:
        """The recognition with the script, and the frames that follow it; or, if the script does not fit, `free`.

        `loudness` is that of the speech alone in each frame, as far as it is known.
        """
        guided = free.through(self._beside(free), replace(free.beam, width=WIDTH, max_active=MOST_ACTIVE))
        follows = guided.alignment.nodes >= len(free.graph.pdfs)
        in_words = follows & (self.hmm.tree.phones[guided.alignment.pdfs] != 0)
        if loudness[in_words].sum() <= LEAST_FIT * loudness.sum():
            return free, np.zeros_like(follows)
        return guided, follows & (np.convolve(np.pad(in_words, PAUSE), np.ones(2 * PAUSE + 1), "valid") > 0)

    def _beside(self, free: Recognition) -> Graph:
        """The free graph's nodes, and then those of the words that may be meant."""
        places = np.flatnonzero(self.sayable & self._likely(free))
        states = np.cumsum(np.diff(places, prepend=places[0]).clip(max=2)).tolist()  # a gap breaks the chain
        arcs = [(state, state + 1, self.words[place], 0.0) for state, place in zip(states, places, strict=True)]
        bonus = _phone_bonus(self.hmm)
        spoken = compile_graph(self.hmm, pronounce(self.hmm, Grammar(arcs, {states[-1] + 1})), bonus)
        return _crossed(free.graph, spoken, bonus - math.log(len(places)))

    def _likely(self, free: Recognition) -> Bools:
        """The words of the stretches that fit the sound best, by a rough local alignment of single phones."""
        if self.sayable.sum() <= GRAPH_WORDS:
            return self.sayable
        phones, owners = self._spelling
        evidence = _phone_evidence(self.hmm, free)
        scores, best = np.zeros((2, len(phones) + 1), np.float32)  # of a match that ends at each phone
        for step in evidence:
            scores[1:] = np.maximum(np.maximum(scores[1:], scores[:-1]) + step[phones], 0)
            np.maximum(best, scores, out=best)
        likely, span = np.zeros(len(self.words), bool), MARGIN + len(evidence) * 2 // 3  # as fast as anyone reads
        while likely.sum() < GRAPH_WORDS // 2:
            end = int(best.argmax())
            likely[owners[max(end - span, 0) : end + MARGIN]] = True
            best[max(end - span, 0) : end + MARGIN] = -1
        return likely

    @cached_property
    def _spelling(self) -> tuple[Ints, Ints]:
        """The script's phones, and the word that each belongs to."""
        places = np.flatnonzero(self.sayable)
        spelt = [self.hmm.lexicon[self.words[place]][0].split() for place in places]
        phones = np.array([self.hmm.phone_ids[phone] for word in spelt for phone in word])
        return phones, np.repeat(places, list(map(len, spelt)))


def _phone_evidence(hmm: Hmm, free: Recognition) -> Floats:
    """(steps, phones): the log odds for each phone against the others."""
    firsts, bounds, leaves = hmm.tree.sorted_leaves
    by_state = free.mixtures.log_likelihoods(free.features[::STEP]).table()[:, leaves]
    by_phone = SHARPNESS * np.maximum.reduceat(by_state, bounds[firsts[:-1]], axis=1)
    odds = np.exp(by_phone - by_phone.max(axis=1, keepdims=True))
    return np.log(DOUBT + (1 - DOUBT) * odds / odds.mean(axis=1, keepdims=True)) - COST


def _can_say(hmm: Hmm, word: str) -> bool:
    return hmm.lexicon[word] != [GARBAGE]


def _phone_bonus(hmm: Hmm) -> float:
    """Free phones fit any sound the better, the more choice they have: this makes up for it.

    With more, wrong words would win over the free graph, and with less, right ones would lose to it.
    """
    left, phone, _, counts = hmm.triphones.T
    return 1 - float(np.average(bigram_weights(hmm)[left, phone], weights=counts))


def _crossed(free: Graph, spoken: Graph, word_weight: float) -> Graph:
    """Both graphs, and two more junctions: one into any word, and one back. A path may end after any phone."""
    shift = len(free.pdfs)
    pdfs = np.r_[free.pdfs, spoken.pdfs, JUNCTION, JUNCTION]
    inwards, outwards = len(pdfs) - 2, len(pdfs) - 1
    sources = np.repeat(np.arange(inwards), np.r_[np.diff(free.offsets), np.diff(spoken.offsets)])
    targets, weights = np.r_[free.targets, spoken.targets + shift], np.r_[free.weights, spoken.weights]
    ending = pdfs[targets] == JUNCTION
    last_states, arcs = np.unique(sources[ending], return_index=True)
    word_starts = shift + np.flatnonzero(spoken.words)
    opening = np.isin(sources, free.starts)
    added: list[tuple[ArrayLike, ...]] = [
        (last_states, np.where(last_states < shift, inwards, outwards), weights[ending][arcs] + CROSSING),
        (inwards, word_starts, word_weight),
        (outwards, targets[opening], weights[opening]),
    ]
    columns = zip((sources, targets, weights), *(np.broadcast_arrays(*each) for each in added), strict=True)
    sources, targets, weights = map(np.concatenate, columns)
    return Graph.of(
        pdfs, [*free.words, *spoken.words, "", ""], np.r_[free.loops, spoken.loops, 0, 0], (sources, targets, weights),
        np.r_[free.starts, spoken.starts + shift, inwards], np.where(pdfs == JUNCTION, 0, -np.inf),
    )  # fmt: skip
