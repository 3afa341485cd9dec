import re
from itertools import product

import pytest

from speechenh.errors import InputError
from speechenh.hmm.grammar import read_grammar
from speechenh.hmm.lexicon import english_lexicon, phones_of, read_lexicon, words_of
from speechenh.hmm.questions import read_questions


@pytest.fixture
def saved(tmp_path):
    def save(text):
        """As a Windows editor saves it."""
        (tmp_path / "file").write_bytes(("\ufeff" + text + "\n\n").replace("\n", "\r\n").encode())
        return tmp_path / "file"

    return save


def accepts(grammar, words):
    states = {0}
    for word in words:
        states = {target for source, target, label, _ in grammar.arcs if source in states and label == word}
    return bool(states & grammar.finals)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("a B\tc", "abc"),
        ("$x = a | b; # either\n\n$Y=$x c;\n$y [$x];", "[ab]c[ab]?"),
        ("{a b} <c | a>", "(ab)*[ca]+"),
        ("[a] [b] | <[c] a>", "a?b?|(c?a)+"),
    ],
)
def test_a_grammar_accepts_what_its_regular_expression_does(saved, text, pattern):
    grammar = read_grammar(saved(text))
    for words in (words for length in range(6) for words in product("abc", repeat=length)):
        assert accepts(grammar, words) == bool(re.fullmatch(pattern, "".join(words)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a word"),
        ("a\n(b | c", r":2: `\)` is missing"),
        ("a | | b", "expected a word, found `|`"),
        ("a )", "unexpected"),
        ("$x", r"\$x is not defined"),
        ("$x = a\n$y = b;\n$y", ":2: `;` is missing"),
        ("a; b", "found `;`"),
        ("(" * 500 + "a", "nested"),
        ("$x = a;" + "$x = $x $x;" * 40 + "$x", "over 5000"),
    ],
)
def test_a_bad_grammar_names_its_line(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_grammar(saved(text))


def test_lexicons_ignore_case_and_spacing(saved):
    lexicon = read_lexicon(saved(";;; note\nREAD\tR IY D\nread(2)  R EH D\nread R IY D\n!SIL SIL"))
    assert lexicon == {"read": ["R IY D", "R EH D"], "sil": ["sil"]}
    assert words_of("“Read,” DON\u2019T - café!") == ["read", "don't", "-", "café"]
    assert phones_of(lexicon, saved("<eps> 0\nSIL 1\nR 2\nIY 3\nEH 4\nD 5\nZ 6\n#0 7")) == [
        "sil",
        "D",
        "EH",
        "IY",
        "R",
        "Z",
    ]
    with pytest.raises(InputError, match="not listed: D EH"):
        phones_of(lexicon, saved("R\nIY"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a A\nb", ":2: `b` has no phones"),
        ("a A 0.5", "no phone"),
        ("a,A B", "no phones"),
        ("a\tA B\tnoun", "column"),
        ("", "empty"),
    ],
)
def test_a_bad_lexicon_is_refused(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_lexicon(saved(text))


def test_cmudict_loses_its_stress_and_comments():
    assert english_lexicon(["read", "gdp", "xqzt"]) == {"gdp": ["G IY D IY P IY"], "read": ["R EH D", "R IY D"]}


def test_questions_must_name_the_models_phones(saved):
    assert read_questions(saved("a b z # c"), ["sil", "A", "B", "C"])[-1].tolist() == [False, True, True, False]
    with pytest.raises(InputError, match="no line names a phone"):
        read_questions(saved("x y"), ["sil", "A"])


@pytest.mark.parametrize(
    "text",
    [
        "# mine\ngood G UH D # as in wood\n;;; more\nday D EY #1",
        "good 1 G UH D\nday 1 D EY",
        "good\t0.99\t0.1\t1.0\t1.0\tG UH D\nday\tD EY",
        '"Word"\t"Phones"\n"good"\t"G UH D"\n"day"\t"D EY"\t',
        "GOOD [good] G UH D\nDAY [] D EY",
    ],
)
def test_only_words_and_phones_are_read(saved, text):
    assert read_lexicon(saved(text)) == {"good": ["G UH D"], "day": ["D EY"]}


def test_x_sampas_digits_and_stress_marks_are_phones(saved):
    assert read_lexicon(saved('ty t 1\ny 1\ndom " d o m')) == {"ty": ["t 1"], "y": ["1"], "dom": ['" d o m']}
