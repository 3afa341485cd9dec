"""Joins the clean speech of corpora whose ids may clash, and of which only some have segments or transcripts."""

import sys
from pathlib import Path

from cyclopts import App

from speechenh.cli.running import run
from speechenh.data.datadir import Tables, read_data_dir, write_data_dir


def join(out: Path, *corpora: Path) -> None:
    """Ids and speakers start with their corpus's number."""
    tables: Tables = {"wav.scp": {}, "segments": {}, "utt2spk": {}}
    for number, corpus in enumerate(corpora, 1):
        data = read_data_dir(corpus).clean_side()
        tables["wav.scp"] |= {f"{number}_{key}": location for key, location in data.table("wav.scp").items()}
        for utterance, speaker in data.table("utt2spk").items():
            segment = data.tables.get("segments", {}).get(utterance, f"{utterance} 0 -1")
            tables["segments"][f"{number}_{utterance}"] = f"{number}_{segment}"
            tables["utt2spk"][f"{number}_{utterance}"] = f"{number}_{speaker}"
    write_data_dir(out, tables)


if __name__ == "__main__":
    run(App(default_command=join), sys.argv[1:])
