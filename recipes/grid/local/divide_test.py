"""The views of a speaker's test data that the stages decode and score."""

import sys
from pathlib import Path

from cyclopts import App

from speechenh.cli.running import run
from speechenh.data.datadir import read_data_dir, write_data_dir
from speechenh.hmm.lexicon import read_lexicon
from speechenh.io.text import write_table

app = App(help=__doc__)


@app.default
def divide(test: Path, lexicon: Path, /, *, scored_size: int) -> None:
    """From TEST/all, write TEST/{clean,noisy,scored}, TEST/conditions/NOISE_SNR, and the reference TEST/phones.txt."""
    data, pronunciations = read_data_dir(test / "all"), read_lexicon(lexicon)
    noises, snrs, sources = (data.table(name) for name in ("utt2noise", "utt2snr", "utt2clean"))
    clean = data.subset(key for key in data.ids if noises[key] == "clean")
    noisy = [key for key in data.ids if noises[key] != "clean"]
    scored = {sources[key] for key in clean.spread(scored_size).ids}
    views = {"clean": clean.ids, "noisy": noisy, "scored": [key for key in noisy if sources[key] in scored]}
    for key in noisy:
        views.setdefault(f"conditions/{noises[key]}_{snrs[key]}", []).append(key)
    for name, keys in views.items():
        write_data_dir(test / name, data.subset(keys).tables)
    texts = data.table("text")
    phones = {key: " ".join(pronunciations[word][0] for word in texts[key].split()) for key in texts}
    write_table(test / "phones.txt", phones)


if __name__ == "__main__":
    run(app, sys.argv[1:])
