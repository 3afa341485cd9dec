"""The best path through a graph (the paper's equation 4), and state posteriors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from speechenh._kernels import search as kernel
from speechenh._kernels.search import Likelihoods
from speechenh.arrays import Floats, Ints
from speechenh.hmm.acoustic_model import Hmm
from speechenh.hmm.graph import Graph
from speechenh.hmm.lexicon import SILENCE

RETRIES = (1, 4, 1e6)  # the beam's widening while no path reaches the end; the last prunes nothing


@dataclass(frozen=True)
class Beam:
    """Log-likelihoods are multiplied by `scale`. Paths more than `width` behind the best are dropped."""

    scale: float = 0.1
    width: float = 30.0
    max_active: int = 600  # the width shrinks while more paths than this are alive


class Segment(NamedTuple):
    label: str
    start: int  # frames
    end: int


@dataclass(frozen=True)
class Alignment:
    graph: Graph
    nodes: Ints  # (frames,)
    log_weight: float
    finished: bool  # False if the input is too short for any whole path; `nodes` is then the best beginning

    @property
    def pdfs(self) -> Ints:
        return self.graph.pdfs[self.nodes]

    def phones(self, hmm: Hmm) -> list[Segment]:
        """Every phone, silences included."""
        starts, triphones = hmm.tree.segments(self.pdfs)
        names = [hmm.phones[phone] for phone in triphones[:, 1].tolist()]
        return list(map(Segment, names, starts.tolist(), [*starts[1:].tolist(), len(self.nodes)]))

    def words(self, phones: list[Segment]) -> list[Segment]:
        """The words that this alignment's `phones` make up; none if the graph is a phone loop."""
        found: list[Segment] = []
        for phone, start, end in phones:
            if word := self.graph.words[self.nodes[start]]:
                found.append(Segment(word, start, end))
            elif found and phone != SILENCE:
                found[-1] = Segment(found[-1].label, found[-1].start, end)
        return found


def viterbi(graph: Graph, scores: Likelihoods, beam: Beam) -> Alignment:
    """The best path."""
    _check(graph, scores, beam.width)
    for widening in RETRIES:
        nodes, log_weight, finished = kernel.viterbi(
            scores, beam.scale, graph.pdfs, graph.loops, graph.offsets, graph.targets, graph.weights, graph.starts,
            graph.finals, beam.width * widening, min(int(beam.max_active * widening), len(graph.pdfs)),
        )  # fmt: skip
        if finished:
            break
    return Alignment(graph, nodes, log_weight, finished)


def state_posteriors(graph: Graph, scores: Likelihoods, scale: float, beam: float = 12.0) -> tuple[Floats, float]:
    """Forward-backward: float32 posteriors (frames, pdfs) whose rows sum to 1, and the log weight of all paths.

    Log-likelihoods are multiplied by `scale`; forward probabilities under `exp(-beam)` of the frame's best are dropped.
    """
    _check(graph, scores, beam)
    loops, weights, finals = np.exp(graph.loops), np.exp(graph.weights), np.exp(graph.finals)
    for widening in RETRIES:
        posteriors, log_weight, finished = kernel.forward_backward(
            scores, scale, graph.pdfs, loops, graph.offsets, graph.targets, weights, graph.starts, finals,
            beam * widening,
        )  # fmt: skip
        if finished:
            break
    return posteriors, log_weight


def _check(graph: Graph, scores: Likelihoods, width: float) -> None:
    if not scores.frames or scores.pdfs <= graph.pdfs.max():
        raise ValueError("log-likelihoods must have at least one frame, and each pdf of the graph")
    if not width > 0:
        raise ValueError("the beam must be positive")
