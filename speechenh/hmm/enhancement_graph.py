"""The graph that an enhancer decodes with."""

from collections.abc import Callable
from pathlib import Path

from speechenh.hmm.acoustic_model import Hmm
from speechenh.hmm.grammar import read_grammar
from speechenh.hmm.graph import Graph, compile_graph
from speechenh.hmm.networks import Network, phone_loop, pronounce, with_words
from speechenh.hmm.recognition import PHONE_BONUS


def enhancement_graph(hmm: Hmm, grammar_file: Path | None, phones: Callable[[Hmm], Network] = phone_loop) -> Graph:
    """The user's word grammar, or else any sequence of `phones`."""
    if grammar_file is None:
        return compile_graph(hmm, phones(hmm), PHONE_BONUS)
    grammar = read_grammar(grammar_file)
    hmm = with_words(hmm, grammar.words, grammar_file)
    return compile_graph(hmm, pronounce(hmm, grammar), PHONE_BONUS)
