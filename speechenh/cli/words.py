"""Where `speechenh enhance` finds the words that guide it."""

import os
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from speechenh.cli.running import few
from speechenh.data.datadir import DataDir
from speechenh.data.transcripts import sidecar_transcript, transcripts_of
from speechenh.errors import InputError
from speechenh.io.text import read_lines
from speechenh.runtime.files import Task


@dataclass(frozen=True)
class Words:
    text: str | None
    file: Path | None
    from_transcripts: bool

    @property
    def options(self) -> list[str]:
        given = {"--text": self.text is not None, "--text-file": self.file, "--transcripts": self.from_transcripts}
        return [option for option, value in given.items() if value]

    def added_to(self, tasks: list[Task], source: Path, data: DataDir | None) -> list[Task]:
        if not self.options:
            return tasks
        if len(self.options) > 1:
            raise InputError(f"give only one of {' and '.join(self.options)}")
        texts = _transcripts(tasks, source, data) if self.from_transcripts else [self._of_one_file(source)]
        if missing := [task.name for task, text in zip(tasks, texts, strict=True) if not text]:
            print(f"No transcript for {len(missing)} of {len(tasks)}, cleaned without: {few(missing)}", file=sys.stderr)
        return [replace(task, text=text) for task, text in zip(tasks, texts, strict=True)]

    def _of_one_file(self, source: Path) -> str:
        if source.is_dir():
            raise InputError(f"{source}: {self.options[0]} is for one file; for a folder, give --transcripts")
        if self.text and "." in self.text and os.path.isfile(self.text):  # noqa: PTH113 (never raises)
            raise InputError(f"{self.text}: --text takes the words themselves; for a file, give --text-file")
        text = " ".join(line for _, line in read_lines(self.file)) if self.file else self.text
        if not (text and text.strip()):
            raise InputError(f"{self.file or '--text'}: holds no words")
        return text


def _transcripts(tasks: list[Task], source: Path, data: DataDir | None) -> list[str]:
    if data:
        texts, wanted = [data.tables.get("text", {}).get(task.name, "") for task in tasks], "a table `text`"
    elif source.is_dir():
        found = transcripts_of(source, [source / task.name for task in tasks])
        texts, wanted = list(found.values()), "transcripts.txt, or NAME.txt beside each file"
    else:
        texts, wanted = [sidecar_transcript(source)], "NAME.txt beside it"
    if not any(texts):
        raise InputError(f"{source}: has no transcripts; --transcripts needs {wanted}")
    return texts
