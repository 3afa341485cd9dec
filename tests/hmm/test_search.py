"""Graphs and search, against enumerating every phone string and every way of timing it."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from speechenh.hmm import networks
from speechenh.hmm.gaussians import Mixtures
from speechenh.hmm.grammar import word_loop, word_sequence
from speechenh.hmm.graph import compile_graph
from speechenh.hmm.search import Beam, Segment, state_posteriors, viterbi

NETWORKS = {
    "transcript": lambda hmm: networks.pronounce(hmm, word_sequence(["a", "ab"])),
    "words": lambda hmm: networks.pronounce(hmm, word_loop(hmm.lexicon)),
    "phones": networks.phone_loop,
    "bigram": networks.phone_bigram,
    "seen": networks.seen_triphone_loop,
}


def random_scores(hmm, frames, seed=0, spread=2):
    return hmm.mixtures.log_likelihoods(np.random.default_rng(seed).normal(0, spread, (frames, 2)))


def phone_strings(network, longest, state=0):
    if state in network.finals:
        yield (), 0.0
    for source, target, phone, _, weight in network.arcs if longest else ():
        if source == state:
            for rest, total in phone_strings(network, longest - 1, target):
                yield (phone, *rest), weight + total


def all_paths(hmm, network, scores, bonus):
    frames = len(scores)
    for phones, weight in phone_strings(network, frames // 2):
        padded = (0, *phones, 0)
        states = [pdf for index in range(len(phones)) for pdf in hmm.tree.pdfs(*padded[index : index + 3])]
        for cuts in combinations(range(1, frames), len(states) - 1) if states else ():
            lengths = np.diff([0, *cuts, frames])
            pdfs, stay = np.repeat(states, lengths), hmm.stay[states]
            timing = ((lengths - 1) * np.log(stay) + np.log(1 - stay)).sum()
            yield pdfs, weight + bonus * len(phones) + timing + scores[np.arange(frames), pdfs].sum()


@given(st.integers(0, 1000), st.sampled_from(sorted(NETWORKS)), st.booleans(), st.integers(6, 8))
def test_both_searches_match_enumeration(toy_hmm, seed, kind, context, frames):
    hmm = toy_hmm(seed, context)
    network = NETWORKS[kind](hmm)
    scores = random_scores(hmm, frames, seed)
    paths, weights = map(np.array, zip(*all_paths(hmm, network, 0.7 * scores.table(), 0.5), strict=True))
    graph = compile_graph(hmm, network, 0.5)

    best = viterbi(graph, scores, Beam(0.7, 1e3, 10**6))
    assert best.finished
    assert best.log_weight == pytest.approx(weights.max(), abs=1e-3)
    assert best.pdfs.tolist() == paths[weights.argmax()].tolist()

    expected = np.zeros((frames, scores.pdfs))
    np.add.at(expected, (np.arange(frames), paths), np.exp(weights - logsumexp(weights))[:, None])
    posteriors, total = state_posteriors(graph, scores, 0.7, 1e3)
    assert total == pytest.approx(logsumexp(weights), abs=1e-3)
    np.testing.assert_allclose(posteriors, expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["words", "phones"])
def test_pruned_posteriors_stay_close_and_normalised(toy_hmm, kind):
    hmm = toy_hmm(1)
    graph = compile_graph(hmm, NETWORKS[kind](hmm))
    scores = random_scores(hmm, 300, spread=1.2)
    pruned, exact = (state_posteriors(graph, scores, 1.0, beam)[0] for beam in (25, 1e3))
    np.testing.assert_allclose(pruned.sum(axis=1), 1, atol=1e-4)
    assert np.abs(pruned - exact).sum(axis=1).mean() < 0.01


def test_a_beam_that_loses_the_end_is_widened(toy_hmm):
    hmm = toy_hmm(0, context=False)
    graph = compile_graph(hmm, NETWORKS["transcript"](hmm))
    silence_alone = Mixtures.single(100.0 * (hmm.tree.phones[:, None] != 0), np.ones((8, 1)))
    scores = silence_alone.log_likelihoods(np.zeros((20, 1)))
    alignment = viterbi(graph, scores, Beam(1.0, 1.0, 2))
    assert alignment.finished
    assert [word.label for word in alignment.words(alignment.phones(hmm))] == ["a", "ab"]


def test_too_few_frames_give_the_best_beginning(toy_hmm):
    hmm = toy_hmm(0)
    graph, scores = compile_graph(hmm, NETWORKS["transcript"](hmm)), random_scores(hmm, 3)
    alignment = viterbi(graph, scores, Beam())
    assert not alignment.finished
    assert hmm.tree.positions[alignment.pdfs[0]] == 0
    np.testing.assert_allclose(state_posteriors(graph, scores, 1.0)[0].sum(axis=1), 1, atol=1e-5)


def test_words_and_phones_get_their_frames(toy_hmm):
    hmm = toy_hmm(2, context=False)
    pdfs = [0, 1, 6, 7, 2, 2, 3, 4, 5, 0, 1, 1, 2, 3]
    graph = compile_graph(hmm, NETWORKS["words"](hmm))
    alignment = viterbi(graph, hmm.mixtures.log_likelihoods(hmm.mixtures.means[pdfs]), Beam(1000.0, 1e4))
    assert alignment.words(alignment.phones(hmm)) == [Segment("cab", 2, 9), Segment("a", 12, 14)]
    assert [phone.label for phone in alignment.phones(hmm)] == ["sil", "C", "A", "B", "sil", "A"]


@pytest.mark.parametrize(("pdfs", "features"), [(30, np.full((3, 1), np.nan)), (30, np.zeros((0, 1))), (2, [[0]])])
def test_unusable_scores_never_reach_the_kernels(toy_hmm, pdfs, features):
    graph, mixtures = (
        compile_graph(toy_hmm(0), networks.phone_loop(toy_hmm(0))),
        Mixtures.single(*np.ones((2, pdfs, 1))),
    )
    for search, setting in ((viterbi, Beam()), (state_posteriors, 1.0)):
        with pytest.raises(ValueError, match="must"):
            search(graph, mixtures.log_likelihoods(np.array(features)), setting)
