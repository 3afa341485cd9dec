"""Pronunciations. Words are matched without regard to case."""

import lzma
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from itertools import dropwhile
from pathlib import Path

from speechenh.errors import InputError
from speechenh.io.text import cells_of, read_lines

Lexicon = dict[str, list[str]]
"""A word's pronunciations, each as phones joined by spaces."""

SILENCE = "sil"
GARBAGE = "spn"  # "spoken noise", as in Kaldi: the phone that stands in for a word with no pronunciation
CMU_DICTIONARY = Path(__file__).parent / "cmudict/cmudict.dict.xz"
_FRACTION = re.compile(r"-?(\d*[.,]\d+(e-?\d+)?|\d+e-\d+)", re.IGNORECASE)
_PUNCTUATION = '.,;:!?"“”„«»()…—–'  # noqa: RUF001


def words_of(text: str) -> list[str]:
    """A transcript's words in lower case, without the punctuation around them."""
    words = (word.strip(_PUNCTUATION) for word in _folded(text).split())
    return [word for word in words if word]


def read_lexicon(path: Path) -> Lexicon:
    """Kaldi's lexicon.txt: `word phone phone ...`, a line for each pronunciation. `word(2)` counts as `word`.

    Comments, a header, probabilities before the phones and HTK's `[output]` are left out.
    """
    entries = [(number, fields) for number, line in read_lines(path) if (fields := _fields(path, number, line))]
    if entries and re.fullmatch(r"words? (phone(me)?s?|pronunciations?)", " ".join(entries[0][1]), re.IGNORECASE):
        del entries[0]
    if not entries:
        raise InputError(f"{path}: the lexicon is empty")
    # X-SAMPA has a phone `1`, so that is a probability only where the column holds others.
    seconds = [fields[1] for _, fields in entries if fields[1:]]
    has_probabilities = set(seconds) <= {"0", "1"} or any(map(_FRACTION.fullmatch, seconds))
    lexicon: Lexicon = {}
    for number, (word, *phones) in entries:
        if has_probabilities:
            phones = list(dropwhile(lambda field: field in ("0", "1") or _FRACTION.fullmatch(field), phones))
        if not phones or re.search(r"\D[,;|]\w", word):
            raise InputError(f"{path}:{number}: `{word}` has no phones after a space; write WORD PHONE PHONE ...")
        if odd := next((phone for phone in phones if _FRACTION.fullmatch(phone) or re.search(r"[,;]", phone)), None):
            raise InputError(f"{path}:{number}: `{odd}` is no phone; write WORD PHONE PHONE ..., and nothing more")
        phones = [phone.lower() if phone.lower() in (SILENCE, GARBAGE) else phone for phone in phones]
        _add(lexicon, "".join(words_of(re.sub(r"\(\d+\)$", "", word))) or word, " ".join(phones))
    return lexicon


def _fields(path: Path, number: int, line: str) -> list[str]:
    cells = [cell for cell in cells_of(re.sub(r"(^|\s)(#|;;|//).*", "", line)) if cell]
    columns = [cell for cell in cells if cell not in ("0", "1") and not _FRACTION.fullmatch(cell)]
    if len(columns) > 1 and (" " in columns[0] or (len(columns) > 2 and any(" " in cell for cell in columns))):
        raise InputError(f"{path}:{number}: needs one word, then its phones; take out any further word or column")
    return re.sub(r"^(\S+)\s+\[[^]\s]*\](?=\s)", r"\1", " ".join(cells)).split()


def english_lexicon(words: Iterable[str]) -> Lexicon:
    """The CMU dictionary's pronunciations, without stress, of those words that it has."""
    lines = _cmu_lines()
    lexicon: Lexicon = {}
    for word in sorted(set(words)):
        for prefix in (f"{word} ", f"{word}("):  # further pronunciations are `word(2)` and so on
            for line in lines[bisect_left(lines, prefix) : bisect_left(lines, prefix + "~")]:
                _add(lexicon, word, re.sub(r"\d| *#.*", "", line.partition(" ")[2]))
    return lexicon


@cache
def _cmu_lines() -> list[str]:
    return sorted(lzma.decompress(CMU_DICTIONARY.read_bytes()).decode().splitlines())


def phones_of(lexicon: Lexicon, phone_file: Path | None = None) -> list[str]:
    """Silence, then the lexicon's phones or those of a file, which must cover the lexicon."""
    phones = {phone for variants in lexicon.values() for variant in variants for phone in variant.split()}
    if phone_file:
        # Kaldi's phones.txt numbers its symbols, and adds some that are not phones.
        fields = {field for _, line in read_lines(phone_file) for field in line.split()}
        listed = {field for field in fields if not re.fullmatch(r"\d+|#\d+|<eps>|sil|spn", field, re.IGNORECASE)}
        if missing := phones - listed - {SILENCE, GARBAGE}:
            raise InputError(f"{phone_file}: the lexicon uses phones that are not listed: {' '.join(sorted(missing))}")
        phones |= listed
    return [SILENCE, *sorted(phones - {SILENCE})]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower().replace("’", "'")  # noqa: RUF001


def _add(lexicon: Lexicon, word: str, pronunciation: str) -> None:
    if pronunciation not in lexicon.setdefault(word, []):
        lexicon[word].append(pronunciation)
