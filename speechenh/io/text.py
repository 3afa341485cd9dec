"""Text files as editors and spreadsheets save them."""

import re
from pathlib import Path

from speechenh.errors import InputError
from speechenh.io.atomic import atomic_file


def read_lines(path: Path, keep_tabs: bool = False) -> list[tuple[int, str]]:
    """The stripped lines of a UTF-8 file that are not blank, each with its number (from 1).

    Any line ending is accepted, and so is a byte-order mark, also where `cat` has left one mid-file.
    `keep_tabs` keeps a row's empty first cells.
    """
    try:
        text = path.read_text(encoding="utf-8")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from error
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save the file as UTF-8")
    lines = (line.rstrip() if keep_tabs else line.strip() for line in text.replace("\ufeff", "").split("\n"))
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def cells_of(line: str) -> list[str]:
    """A row's tab-separated cells, without a spreadsheet's quoting. Quotes that it would not write are text."""
    cells = (cell.strip() for cell in line.split("\t"))
    return [cell[1:-1].replace('""', '"').strip() if re.fullmatch(r'"(?:[^"]|"")*"', cell) else cell for cell in cells]


def read_entries(path: Path) -> list[tuple[int, str, str]]:
    """(line number, key, rest of the line) for each line of a Kaldi table. The rest may be empty."""
    fields = ((number, line.split(maxsplit=1)) for number, line in read_lines(path))
    return [(number, key, "".join(rest)) for number, (key, *rest) in fields]


def read_table(path: Path) -> dict[str, str]:
    """A Kaldi table (`key value` on each line), sorted by key. A repeated key is an error."""
    table: dict[str, str] = {}
    for number, key, value in read_entries(path):
        if key in table:
            raise InputError(f"{path}:{number}: the id {key} is repeated; keep one of its lines")
        table[key] = value
    return dict(sorted(table.items()))


def table_text(path: Path, table: dict[str, str]) -> bytes:
    """The content of the Kaldi table `path`, in C order, which is the order of Python's strings."""
    for key, value in table.items():
        if key.split() != [key] or "\n" in value or "\r" in value:
            raise InputError(f"{path}: cannot store {key!r}: an id may hold no space, and a value no line break")
    try:
        return "".join(f"{key} {value}".rstrip() + "\n" for key, value in sorted(table.items())).encode()
    except UnicodeEncodeError as error:
        line = error.object[error.object.rfind("\n", 0, error.start) + 1 :].partition("\n")[0]
        raise InputError(f"{path}: cannot store {line!r}, in which a name is not UTF-8; rename it") from error


def write_table(path: Path, table: dict[str, str]) -> None:
    content = table_text(path, table)
    with atomic_file(path) as partial:
        partial.write_bytes(content)
