"""Word and phone accuracy, as HTK and the HMM paper define it."""

from collections.abc import Iterable, Sequence

from kaldialign import edit_distance

from speechenh.errors import InputError


def accuracy(references: Iterable[Sequence[str]], hypotheses: Iterable[Sequence[str]]) -> float:
    """100 (1 - (substitutions + deletions + insertions) / reference tokens), pooled over utterances.

    It is 100 minus the rate that Kaldi's compute-wer prints, and insertions can take it under zero.
    """
    errors = tokens = 0
    for reference, hypothesis in zip(references, hypotheses, strict=True):
        errors += edit_distance(list(reference), list(hypothesis))["total"] if reference else len(hypothesis)
        tokens += len(reference)
    if not tokens:
        raise InputError("accuracy is not defined: the reference transcripts are empty")
    return 100 * (1 - errors / tokens)
