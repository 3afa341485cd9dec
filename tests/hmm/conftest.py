import numpy as np
import pytest

from speechenh.hmm.acoustic_model import Hmm
from speechenh.hmm.gaussians import Mixtures, Moments
from speechenh.hmm.tree import Tree, grow_tree

PHONES = ["sil", "A", "B", "C"]
LEXICON = {"ab": ["A B"], "a": ["A", "C"], "cab": ["C A B"]}


@pytest.fixture(scope="session")
def toy_hmm():
    """Random two-state models; with `context`, tied by a tree grown on random statistics."""

    def make(seed, context=True):
        rng = np.random.default_rng(seed)
        tree = Tree.context_free([2] * 4)
        if context:
            contexts = np.array(list(np.ndindex(4, 4, 4, 2)))
            means = rng.normal(size=(len(contexts), 1))
            moments = Moments(np.full(len(contexts), 100.0), 100 * means, 100 * (means**2 + 0.1))
            questions = np.vstack([np.eye(4, dtype=bool), [[False, True, True, False]]])
            tree, _ = grow_tree([2] * 4, contexts, moments, questions, np.full(1, 1e-3), 1.0, 30)
        pdfs = len(tree.phones)
        mixtures = Mixtures.single(rng.normal(size=(pdfs, 2)), np.ones((pdfs, 2)))
        seen = np.array([[0, 1, 2, 3], [1, 2, 0, 2], [2, 0, 0, 2], [0, 3, 0, 1], [3, 0, 0, 1]])
        return Hmm(PHONES, LEXICON, "fixed", tree, mixtures, rng.uniform(0.2, 0.8, pdfs), seen, np.zeros((1, 2)))

    return make
