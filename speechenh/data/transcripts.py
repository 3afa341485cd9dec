"""Transcripts as people keep them: a table for many recordings, or a file beside each one."""

import re
from pathlib import Path

from speechenh.errors import InputError
from speechenh.io.text import cells_of, read_lines

SIDECAR_SUFFIXES = (".txt", ".TXT", ".lab", ".LAB")
TABLE_PATTERNS = ("text", "transcripts.txt", "transcripts.tsv", "*.trans.txt")
NAME_HEADINGS = ("path", "file", "filename", "file_name", "audio", "wav", "wav_filename", "name", "utterance", "id")
TEXT_HEADINGS = ("sentence", "transcript", "transcription", "text", "words")
SILENCE_LABELS = ("sil", "sp", "pau", "<sil>")
TIMED_LINE = re.compile(r"(\d+(?:[.,]\d+)?)\s+(\d+(?:[.,]\d+)?)(?:\s+(.*))?")
# What is left of a table or of subtitles, and is no speech.
NOT_WORDS = {
    r"^(\S+\s+)?\d+[.,]\d+\s+\d+[.,]\d+(\s|$)|^\d+\.\d{3,}\s|\s-\d+\.\d{2,}(\s|$)": "times or scores",
    r"-->|^[\[(]\d+:\d\d|^\d+:\d\d[:.]\d": "times",
    r"\s#(\s|$)|^#!MLF": "a comment",
    r"\||\t(?=[^\t]* )| [^\t ]*\t": "a further column",
}


def transcripts_of(folder: Path, files: list[Path]) -> dict[Path, str]:
    """Each file's words from a table in `folder`, or else from a file beside it; "" if there are none."""
    listed = listed_transcripts(folder, files)
    return {file: listed.get(file) or sidecar_transcript(file) for file in files}


def sidecar_transcript(audio: Path) -> str:
    """The words in NAME.txt or NAME.lab. Lines may start with their times, as HTK, TIMIT and Audacity write them."""
    path = next((file for suffix in SIDECAR_SUFFIXES if (file := audio.with_suffix(suffix)).is_file()), None)
    if not path:
        return ""
    lines = [(number, line) for number, line in read_lines(path) if not re.match(r"#(?!!MLF)", line)]
    timed = [TIMED_LINE.fullmatch(line) for _, line in lines]
    if _are_times([match for match in timed if match]):
        for (number, line), match in zip(lines, timed, strict=True):
            if not match:
                raise InputError(f"{path}:{number}: `{line}` has no times, but other lines do")
        labels = (re.sub(r"\s+-?\d+\.\d{2,}$", "", match[3] or "") for match in timed if match)  # HTK adds a score
        lines = [(n, label) for (n, _), label in zip(lines, labels, strict=True) if label.lower() not in SILENCE_LABELS]
    return " ".join(_words(path, number, "\t".join(cells_of(line))) for number, line in lines if line)


def _are_times(lines: list[re.Match[str]]) -> bool:
    """Spoken digits are numbers too, but small ones, in any order."""
    spans = [[float(time.replace(",", ".")) for time in line.group(1, 2)] for line in lines]
    if not spans or any(start > end for start, end in spans):
        return False
    has_fractions = any(not (line[1] + line[2]).isdecimal() for line in lines)
    return has_fractions or (spans[-1][1] >= 1000 and (spans[0][0] == 0 or len(spans) > 1 or spans[0][1] > 10**5))


def listed_transcripts(folder: Path, files: list[Path]) -> dict[Path, str]:
    """A table's line starts with the name or path of a file below the table's folder, with or without its suffix."""
    below: dict[Path, list[Path]] = {}
    for file in files:
        for parent in file.relative_to(folder).parents:
            below.setdefault(folder / parent, []).append(file)
    transcripts: dict[Path, str] = {}
    for home, candidates in below.items():
        for table in sorted(file for pattern in TABLE_PATTERNS for file in home.glob(pattern) if file.is_file()):
            transcripts |= _read_table(table, candidates)
    return transcripts


def _read_table(table: Path, files: list[Path]) -> dict[Path, str]:
    named: dict[str, list[Path]] = {}
    for file in files:
        relative = file.relative_to(table.parent)
        for name in {file.stem, file.name, relative.as_posix(), relative.with_suffix("").as_posix()}:
            named.setdefault(name, []).append(file)
    transcripts: dict[Path, str] = {}
    columns = None
    for number, line in read_lines(table, keep_tabs=True):
        cells = cells_of(line)
        if not transcripts and not named.keys() & set(cells) and (found := _columns(cells, f"{table}:{number}")):
            columns = found
            continue
        if columns:
            key, words = (cells[column] if column < len(cells) else "" for column in columns)
        else:
            key, words = _name_and_words(line, named)
        if len(matches := named.get(key, [])) > 1:
            raise InputError(f"{table}:{number}: {key} fits {matches[0]} and {matches[1]}; give its path")
        if not matches:
            continue
        if "\t" in line and re.match(r'"(?:[^"]|"")*$', words):
            raise InputError(f"{table}:{number}: a quoted cell does not end; take its tabs and line breaks out")
        if "\t" in words and table.name.startswith("transcripts"):
            raise InputError(f"{table}:{number}: has more than two columns; head the right ones `path` and `text`")
        if transcripts.setdefault(matches[0], words := _words(table, number, words)) != words:
            raise InputError(f"{table}:{number}: {key} has two different transcripts; keep the right one")
    if not transcripts:
        raise InputError(f"{table}: no line starts with the name of an audio file; write NAME WORDS on each line")
    return transcripts


def _columns(cells: list[str], place: str) -> tuple[int, int] | None:
    """Where a header puts the names and the words."""
    headings = ["_".join(cell.lower().split()) for cell in cells]
    name = next((headings.index(heading) for heading in NAME_HEADINGS if heading in headings), 0)
    text = next((headings.index(heading) for heading in TEXT_HEADINGS if heading in headings), name)
    if text == name and headings[name] in NAME_HEADINGS and len(cells) > 1:
        raise InputError(f"{place}: no column of this header names the words; head one with `text`")
    return None if text == name else (name, text)


def _name_and_words(line: str, named: dict[str, list[Path]]) -> tuple[str, str]:
    if (cells := list(filter(None, cells_of(line))) or [""])[0] in named:  # a tab lets the name hold spaces
        return cells[0], "\t".join(cells[1:])
    name, *rest = line.split(maxsplit=1)
    return name, "\t".join(cells_of("".join(rest)))


def _words(path: Path, number: int, text: str) -> str:
    for pattern, what in NOT_WORDS.items():
        if re.search(pattern, text):
            raise InputError(f"{path}:{number}: `{text}` seems to hold {what}; keep only the words that are spoken")
    return text.replace("\t", " ")
