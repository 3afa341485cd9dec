"""Makes DATA/train and DATA/test from LibriSpeech, whose files are named SPEAKER-CHAPTER-NUMBER."""

import re
import sys
from pathlib import Path

from cyclopts import App

from speechenh.cli.running import run
from speechenh.data.corpus import read_corpus
from speechenh.data.datadir import DataDir, read_data_dir, write_data_dir
from speechenh.errors import InputError


def prepare(corpus: Path, data: Path, *, held_out: str) -> None:
    """Test on the speakers in HELD_OUT, or on every seventh if the corpus has none of them, and train on the rest."""
    found = read_corpus(corpus)
    names = {utterance: Path(path).stem for utterance, path in found.table("wav.scp").items()}
    for utterance, name in names.items():
        if not re.fullmatch(r"\d+-\d+-\d+", name):
            raise InputError(f"{found.audio(utterance)}: not LibriSpeech; for other corpora use `speechenh new-recipe`")
    tables = {table: {names[key]: value for key, value in found.table(table).items()} for table in ("wav.scp", "text")}
    everyone = DataDir(data, tables | {"utt2spk": {name: name.split("-")[0] for name in names.values()}})
    speakers = everyone.speakers
    if len(speakers) < 2:
        raise InputError(f"{corpus}: holds one speaker; training and testing need one each")
    tested = speakers.keys() & held_out.split(",")
    if len(tested) in (0, len(speakers)):
        tested = set(list(speakers)[::7])
    for part, chosen in (("train", speakers.keys() - tested), ("test", tested)):
        write_data_dir(data / part, everyone.subset(name for speaker in chosen for name in speakers[speaker]).tables)
        print(f"{part}: {len(read_data_dir(data / part).ids)} utterances of {len(chosen)} speakers")


if __name__ == "__main__":
    run(App(default_command=prepare), sys.argv[1:])
