"""Word networks: a transcript, a loop, or a grammar file in HTK's notation."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, NoReturn

from speechenh.errors import InputError
from speechenh.hmm.lexicon import words_of
from speechenh.io.text import read_lines

MAX_TOKENS = 5000  # after variables are expanded
MAX_DEPTH = 100
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_TOKEN = re.compile(r"[][(){}<>|=;]|[^][(){}<>|=;\s]+")


@dataclass(frozen=True)
class Grammar:
    """Arcs (source, target, word, log probability) from state 0 to any of the final states."""

    arcs: list[tuple[int, int, str, float]]
    finals: set[int]

    @property
    def words(self) -> set[str]:
        return {word for _, _, word, _ in self.arcs}


def word_sequence(words: Sequence[str]) -> Grammar:
    """Exactly these words, for forced alignment."""
    return Grammar([(index, index + 1, word, 0.0) for index, word in enumerate(words)], {len(words)})


def word_loop(words: Iterable[str]) -> Grammar:
    """Any of these words, any number of times."""
    vocabulary = sorted(words)
    return Grammar([(0, 0, word, -math.log(len(vocabulary))) for word in vocabulary], {0})


def read_grammar(path: Path) -> Grammar:
    """`$name = expression;` definitions, then one expression; `#` starts a comment.

    `a b` is a sequence, `a | b` a choice, `(a)` a group, `[a]` optional, `{a}` any number and `<a>` one or more.
    """
    tokens = [(number, token) for number, line in read_lines(path) for token in _TOKEN.findall(line.split("#")[0])]
    return _Parser(path, tokens).grammar()


class _Fragment(NamedTuple):
    """The word positions with which an expression can begin and end, and whether it can be empty."""

    first: set[int]
    last: set[int]
    optional: bool


class _Parser:
    """Glushkov's construction, which needs no empty arcs: record which word position can follow which."""

    def __init__(self, path: Path, tokens: list[tuple[int, str]]) -> None:
        self.path, self.line = path, 1
        self.words: list[str] = []
        self.follows: list[set[int]] = []
        self.pending = self._expanded(tokens)[::-1]

    def grammar(self) -> Grammar:
        whole = self._choice(0)
        if self.pending:
            self._fail(f"unexpected `{self._take()}`")
        # Positions with the same future share a state.
        start = (frozenset(whole.first), whole.optional)
        futures = [(frozenset(follow), position in whole.last) for position, follow in enumerate(self.follows)]
        states = {future: state for state, future in enumerate(dict.fromkeys([start, *futures]))}
        arcs = [
            (state, states[futures[position]], self.words[position], -math.log(len(follow)))
            for (follow, _), state in states.items()
            for position in sorted(follow)
        ]
        if len(arcs) > 10 * MAX_TOKENS:
            self._fail(f"the grammar has over {10 * MAX_TOKENS} word pairs")
        return Grammar(arcs, {state for (_, final), state in states.items() if final})

    def _expanded(self, tokens: list[tuple[int, str]]) -> list[tuple[int, str]]:
        """The last expression, with each variable replaced by its definition in brackets."""
        variables: dict[str, list[tuple[int, str]]] = {}
        name = ""
        body: list[tuple[int, str]] = []
        for index, (self.line, token) in enumerate(tokens):
            defines = token.startswith("$") and [following for _, following in tokens[index + 1 : index + 2]] == ["="]
            if defines and (name or body):
                self._fail(f"`;` is missing before the definition of {token}")
            elif defines:
                name = token.lower()
            elif token == ";" and name:
                variables[name], name, body = [(self.line, "("), *body[1:], (self.line, ")")], "", []
            elif token.startswith("$"):
                body += variables.get(token.lower()) or self._fail(f"{token} is not defined above")
            elif token != ";" or index < len(tokens) - 1:
                body.append((self.line, token))
            if len(body) > MAX_TOKENS:
                self._fail(f"the grammar has over {MAX_TOKENS} words and brackets")
        if name:
            self._fail(f"`;` is missing after the definition of {name}")
        return body

    def _choice(self, depth: int) -> _Fragment:
        whole = self._sequence(depth)
        while self._next() == "|":
            self._take()
            other = self._sequence(depth)
            whole = _Fragment(whole.first | other.first, whole.last | other.last, whole.optional or other.optional)
        return whole

    def _sequence(self, depth: int) -> _Fragment:
        whole = self._item(depth)
        while self._next() not in ("", "|", *_CLOSERS.values()):
            tail = self._item(depth)
            self._join(whole, tail)
            whole = _Fragment(
                whole.first | tail.first if whole.optional else whole.first,
                whole.last | tail.last if tail.optional else tail.last,
                whole.optional and tail.optional,
            )
        return whole

    def _item(self, depth: int) -> _Fragment:
        token = self._take()
        if token in _CLOSERS:
            if depth == MAX_DEPTH:
                self._fail(f"brackets are nested over {MAX_DEPTH} deep")
            inner = self._choice(depth + 1)
            if self._take() != _CLOSERS[token]:
                self._fail(f"`{_CLOSERS[token]}` is missing")
            if token in "{<":
                self._join(inner, inner)
            return inner._replace(optional=inner.optional or token in "[{")
        if token in ("|", "=", ";", *_CLOSERS.values()) or not words_of(token):
            self._fail(f"expected a word, found {f'`{token}`' if token else 'the end of the file'}")
        self.words += words_of(token)
        self.follows.append(set())
        return _Fragment({len(self.words) - 1}, {len(self.words) - 1}, False)

    def _join(self, head: _Fragment, tail: _Fragment) -> None:
        for position in head.last:
            self.follows[position] |= tail.first

    def _next(self) -> str:
        return self.pending[-1][1] if self.pending else ""

    def _take(self) -> str:
        self.line, token = self.pending.pop() if self.pending else (self.line, "")
        return token

    def _fail(self, reason: str) -> NoReturn:
        raise InputError(f"{self.path}:{self.line}: {reason}")
