"""Expand a phone network into a sparse graph of HMM states, with exact cross-phone context."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from speechenh.arrays import Floats, Ints
from speechenh.hmm.acoustic_model import Hmm
from speechenh.hmm.networks import Network

JUNCTION = -1


@dataclass(frozen=True)
class Graph:
    """Nodes are HMM states, or junctions between phones that take no time. Weights are natural logs."""

    pdfs: Ints  # (nodes,), JUNCTION for a junction
    words: list[str]  # the word to whose first phone each node belongs, or ""
    loops: Floats  # (nodes,)
    offsets: Ints  # node n's arcs are offsets[n]:offsets[n + 1]
    targets: Ints
    weights: Floats
    starts: Ints  # junctions
    finals: Floats  # (nodes,), -inf where no path may end

    @cached_property
    def compact(self) -> tuple[Ints, Ints]:
        """The pdfs in use, and each node's place among them, so that no other likelihood need be computed."""
        used, columns = np.unique(self.pdfs, return_inverse=True)
        return used[1:], (columns - 1).astype(np.int32)


def compile_graph(hmm: Hmm, network: Network, phone_bonus: float = 0.0) -> Graph:
    """A junction stands for a network state with the phones before and after it.

    Between junctions, contexts share a node wherever the rest of their path is the same, so the graph grows with the
    tied states rather than with the cube of the phones. `phone_bonus` is added to a path's weight for each phone.
    """
    leaves = hmm.tree.leaves
    context = list(range(len(hmm.phones))) if hmm.tree.uses_context else [0] * len(hmm.phones)
    before: dict[int, set[int]] = defaultdict(set, {0: {0}})
    after: dict[int, int] = defaultdict(int, dict.fromkeys(network.finals, 1))  # sets of phones as bits
    for source, target, phone, _, _ in network.arcs:
        before[target].add(context[phone])
        after[source] |= 1 << context[phone]

    pdfs: list[int] = []
    words: list[str] = []
    successors: list[list[int]] = []
    entry_weights: dict[int, list[float]] = {}
    nodes: dict[tuple[int | str, ...], int] = {}

    def junction(state: int, left: int, right: int) -> int:
        node = nodes.setdefault(("", state, left, right), len(pdfs))
        if node == len(pdfs):
            pdfs.append(JUNCTION)
            words.append("")
            successors.append([])
            entry_weights[node] = []
        return node

    def states_from(position: int, left: int, rights: int) -> list[int]:
        """The nodes at one position of the current arc's phone, for the right neighbours still possible."""
        found = []
        if position == len(positions):
            while rights:
                right = rights.bit_length() - 1
                found.append(junction(target, context[phone], right))
                rights ^= 1 << right
            return found
        for pdf, leaf_lefts, leaf_rights in positions[position]:
            if leaf_lefts >> left & 1 and leaf_rights & rights:
                following = states_from(position + 1, left, leaf_rights & rights)
                label = "" if position else word
                node = nodes.setdefault((pdf, label, *following), len(pdfs))
                if node == len(pdfs):
                    pdfs.append(pdf)
                    words.append(label)
                    successors.append(following)
                found.append(node)
        return found

    for source, target, phone, word, weight in network.arcs:  # noqa: B007 (states_from reads them)
        positions = leaves[phone]
        for left in before[source]:
            entry, firsts = junction(source, left, context[phone]), states_from(0, left, after[target])
            successors[entry] += firsts
            entry_weights[entry] += [weight + phone_bonus] * len(firsts)

    node_pdfs, degrees = np.array(pdfs, np.int32), [len(following) for following in successors]
    stay = hmm.stay[node_pdfs].astype(np.float32)
    weights = np.repeat(np.log1p(-stay), degrees)
    weights[np.repeat(node_pdfs == JUNCTION, degrees)] = list(chain.from_iterable(entry_weights.values()))
    finals = np.full(len(pdfs), -np.inf, np.float32)
    ends = (nodes.get(("", state, left, 0)) for state in network.finals for left in before[state])
    finals[[node for node in ends if node is not None]] = 0
    starts = {junction(0, 0, context[phone]) for source, _, phone, _, _ in network.arcs if source == 0}
    return Graph(
        node_pdfs, words, np.log(stay), np.cumsum([0, *degrees], dtype=np.int32),
        np.fromiter(chain.from_iterable(successors), np.int32), weights, np.array(sorted(starts), np.int32), finals,
    )  # fmt: skip
