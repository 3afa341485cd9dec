"""Expand a phone network into a sparse graph of HMM states, with exact cross-phone context."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from speechenh._kernels.graph import Expansion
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

    @classmethod
    def of(
        cls, pdfs: Ints, words: list[str], loops: Floats, arcs: tuple[Ints, Ints, Floats], starts: Ints, finals: Floats
    ) -> "Graph":
        """From the arcs' sources, targets and weights, in any order."""
        sources, targets, weights = arcs
        order = sources.argsort(kind="stable")
        offsets = sources[order].searchsorted(np.arange(len(pdfs) + 1))
        whole, single = partial(np.asarray, dtype=np.int32), partial(np.asarray, dtype=np.float32)
        return cls(
            whole(pdfs), words, single(loops), whole(offsets), whole(targets[order]), single(weights[order]),
            whole(starts), single(finals),
        )  # fmt: skip


def compile_graph(hmm: Hmm, network: Network, phone_bonus: float = 0.0) -> Graph:
    """A junction stands for a network state with the phones before and after it.

    Between junctions, contexts share a node wherever the rest of their path is the same, so the graph grows with the
    tied states rather than with the cube of the phones. `phone_bonus` is added to a path's weight for each phone.
    """
    tree, ends = hmm.tree, sorted(network.finals)
    sources, targets, phones, words, arc_weights = zip(*network.arcs, strict=True)
    labels = {word: number for number, word in enumerate(dict.fromkeys(("", *words)))}
    arcs = np.array([sources, targets, phones, phones, [labels[word] for word in words]], np.int32)
    arcs[3] *= tree.uses_context
    before, after = np.zeros((2, max(*sources, *targets, *ends) + 1, len(hmm.phones)), bool)
    before[0, 0] = before[arcs[1], arcs[3]] = after[ends, 0] = after[arcs[0], arcs[3]] = True

    found = Expansion(*tree.sorted_leaves, tree.lefts, tree.rights)
    found.add(arcs.T.copy(), before, after)
    starts = [found.junction(0, 0, right) for right in after[0].nonzero()[0].tolist()]
    last = [found.junction(state, left, 0) for state in ends for left in before[state].nonzero()[0].tolist()]
    pdfs, from_nodes, to_nodes, origins = (
        np.array(each, np.int32) for each in (found.pdfs, found.sources, found.targets, found.origins)
    )
    stay, finals, names = hmm.stay[pdfs], np.full(len(pdfs), -np.inf), list(labels)
    finals[last] = 0
    weights = np.where(origins < 0, np.log1p(-stay)[from_nodes], np.array(arc_weights)[origins] + phone_bonus)
    node_words = [names[label] for label in found.words]
    return Graph.of(pdfs, node_words, np.log(stay), (from_nodes, to_nodes, weights), np.array(starts), finals)
