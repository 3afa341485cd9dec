"""The sets of phones that a tree may ask about, as (questions, phones) matrices. Single phones are always included."""

from pathlib import Path

import numpy as np

from speechenh.arrays import Bools, Floats
from speechenh.errors import InputError
from speechenh.hmm.gaussians import Moments
from speechenh.hmm.tree import pooled_log_likelihood
from speechenh.io.text import read_lines


def read_questions(path: Path, phones: list[str]) -> Bools:
    """One set a line, as in Kaldi; `#` starts a comment. Phones that the model lacks are ignored."""
    sets = [line.split("#")[0].lower().split() for _, line in read_lines(path)]
    questions = np.array([[phone.lower() in members for phone in phones] for members in sets], bool)
    if not questions.any():
        raise InputError(f"{path}: no line names a phone of the model ({' '.join(phones)})")
    return np.concatenate([np.eye(len(phones), dtype=bool), questions])


def cluster_phones(moments: Moments, floor: Floats) -> Bools:
    """Every cluster met while merging, two at a time, the phones whose pooled `moments` lose least likelihood."""
    clusters = np.eye(len(moments.counts), dtype=bool)
    questions = list(clusters)
    while len(clusters) > 2:
        current = Moments(clusters @ moments.counts, clusters @ moments.sums, clusters @ moments.squares)
        alone = pooled_log_likelihood(current, floor)
        first, second = np.triu_indices(len(clusters), 1)
        pair = (alone[first] + alone[second] - pooled_log_likelihood(current[first] + current[second], floor)).argmin()
        questions.append(clusters[first[pair]] | clusters[second[pair]])
        clusters = np.vstack([np.delete(clusters, [first[pair], second[pair]], axis=0), questions[-1]])
    return np.array(questions)
