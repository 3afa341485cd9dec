"""State tying: one MDL decision tree for each state of each phone (Shinoda and Watanabe, 2000)."""

import heapq
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from speechenh.arrays import Bools, Floats, Ints
from speechenh.hmm.gaussians import Moments

MIN_LEAF_OCCUPANCY = 50  # frames


@dataclass(frozen=True)
class Tree:
    """The trees' leaves, which are the pdfs: each one's phone, state position, and (pdfs, phones) sets of neighbours.

    A question halves a set of left or right neighbours, so the leaves of a tree tile all contexts, unseen ones too.
    """

    phones: Ints
    positions: Ints
    lefts: Bools
    rights: Bools

    @classmethod
    def context_free(cls, states: list[int]) -> "Tree":
        """One pdf for each of the `states[p]` states of phone p."""
        anything = np.ones((sum(states), len(states)), bool)
        positions = np.concatenate([np.arange(count) for count in states])
        return cls(np.repeat(np.arange(len(states)), states), positions, anything, anything)

    @cached_property
    def uses_context(self) -> bool:
        return not (self.lefts.all() and self.rights.all())

    @cached_property
    def states(self) -> Ints:
        """How many positions each phone has."""
        states = np.zeros(self.lefts.shape[1], int)
        np.maximum.at(states, self.phones, self.positions + 1)
        return states

    @cached_property
    def sorted_leaves(self) -> tuple[Ints, Ints, Ints]:
        """Phone p has the trees `firsts[p]:firsts[p + 1]`, and tree q the pdfs `leaves[bounds[q]:bounds[q + 1]]`."""
        firsts = np.r_[0, self.states.cumsum()]
        trees = firsts[self.phones] + self.positions
        bounds = np.r_[0, np.bincount(trees).cumsum()]
        return firsts.astype(np.int32), bounds.astype(np.int32), trees.argsort(kind="stable").astype(np.int32)

    def pdfs(self, left: int, phone: int, right: int) -> list[int]:
        """A triphone's pdf at each position."""
        firsts, bounds, leaves = self.sorted_leaves
        own = leaves[bounds[firsts[phone]] : bounds[firsts[phone + 1]]]
        return own[self.lefts[own, left] & self.rights[own, right]].tolist()

    def segments(self, pdfs: Ints) -> tuple[Ints, Ints]:
        """The first frame and the (left, phone, right) of each phone in an alignment. Silence (0) lies beyond it."""
        positions = self.positions[pdfs]
        starts = np.concatenate([[0], np.flatnonzero(positions[1:] < positions[:-1]) + 1])
        padded = np.concatenate([[0], self.phones[pdfs[starts]], [0]])
        return starts, np.column_stack([padded[:-2], padded[1:-1], padded[2:]])


class _Leaf(NamedTuple):
    phone: int
    position: int
    neighbours: Bools  # (2, phones)
    rows: Ints


def grow_tree(
    states: list[int], contexts: Ints, moments: Moments, questions: Bools, floor: Floats, factor: float, max_leaves: int
) -> tuple[Tree, Ints]:
    """Tie states, and say which pdf each row of the statistics went to.

    `contexts` (rows, 4) holds the left phone, phone, right phone and position of each bin of `moments`; `questions` is
    (questions, phones). Best split first, a leaf splits while the log-likelihood gain exceeds the description length
    `factor * dims * ln(root occupancy)` and there are fewer than `max_leaves` (0: no limit).
    """
    leaves: dict[int, _Leaf] = {}
    candidates: list[tuple[float, int, int, int, float]] = []

    def add(key: int, leaf: _Leaf, threshold: float) -> None:
        leaves[key] = leaf
        answers = np.concatenate([questions[:, contexts[leaf.rows, side]] for side in (0, 2)])
        gains = _split_gains(moments[leaf.rows], answers, floor)
        best = int(gains.argmax())
        if gains[best] > threshold:
            heapq.heappush(candidates, (-gains[best], key, *divmod(best, len(questions)), threshold))

    for phone, count in enumerate(states):
        for position in range(count):
            rows = np.flatnonzero((contexts[:, 1] == phone) & (contexts[:, 3] == position))
            threshold = factor * moments.sums.shape[1] * np.log(max(moments.counts[rows].sum(), 2))
            add(len(leaves), _Leaf(phone, position, np.ones((2, len(states)), bool), rows), threshold)
    while candidates and not 0 < max_leaves <= len(leaves):
        _, key, side, question, threshold = heapq.heappop(candidates)
        parent = leaves[key]
        for child, members in ((key, questions[question]), (len(leaves), ~questions[question])):
            neighbours = parent.neighbours.copy()
            neighbours[side] &= members
            rows = parent.rows[members[contexts[parent.rows, 2 * side]]]
            add(child, parent._replace(neighbours=neighbours, rows=rows), threshold)

    ordered = sorted(leaves.values(), key=lambda leaf: leaf[:2])
    pdfs = np.empty(len(contexts), int)
    for pdf, leaf in enumerate(ordered):
        pdfs[leaf.rows] = pdf
    phones, positions, sets = (np.array([leaf[field] for leaf in ordered]) for field in range(3))
    return Tree(phones, positions, sets[:, 0], sets[:, 1]), pdfs


def pooled_log_likelihood(moments: Moments, floor: Floats) -> Floats:
    """Each bin's log-likelihood under its own Gaussian, less a constant for each frame."""
    return -0.5 * moments.counts * np.log(moments.gaussians(floor)[1]).sum(axis=1)


def _split_gains(moments: Moments, answers: Bools, floor: Floats) -> Floats:
    """The gain from parting the rows by each line of `answers` (questions, rows); -inf if a part is too small."""
    selections = np.concatenate([answers, ~answers, np.ones_like(answers[:1])]).astype(float)
    parts = Moments(selections @ moments.counts, selections @ moments.sums, selections @ moments.squares)
    scores = np.where(parts.counts >= MIN_LEAF_OCCUPANCY, pooled_log_likelihood(parts, floor), -np.inf)
    return scores[:-1].reshape(2, -1).sum(axis=0) - np.nan_to_num(scores[-1], neginf=0)
