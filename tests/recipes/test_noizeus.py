"""The real run.sh, downloading a stand-in for NOIZEUS in its official layout from a local server."""

import csv
import io
import os
import subprocess
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
import soundfile

from speechenh.io.audio import find_audio, read_mono
from speechenh.io.model import load_bundle, load_model

NOISES = {"car": "fan", "train": "clatter"}


@pytest.fixture
def url(repository, tmp_path):
    corpus, site = repository / "recipes/demo/corpus", tmp_path / "site"
    site.mkdir()

    def publish(archive, name, samples):
        soundfile.write(wav := io.BytesIO(), samples, 8000, format="WAV")
        with zipfile.ZipFile(site / archive, "a") as file:
            file.writestr(name, wav.getvalue())

    noises = {kind: read_mono(corpus / f"noise/{name}.opus", 8000)[0] for kind, name in NOISES.items()}
    for number, path in enumerate(find_audio(corpus / "speech")[:30], 1):
        clean = read_mono(path, 8000)[0] / 2
        publish("clean.zip", f"clean/sp{number:02}.wav", clean)
        for kind, noise in noises.items():
            publish(f"{kind}_0dB.zip", f"0dB/sp{number:02}_{kind}_sn0.wav", clean + noise[: len(clean)] / 4)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_recipe_runs_from_download_to_report(repository, url, tmp_path):
    work = tmp_path / "my work"
    options = f"--url {url} --noises car,train --test-size 1 --snrs 0 --rank 4 --mixtures 20 --untrained logmmse"
    command = [repository / "recipes/noizeus/run.sh", "--work", work, "--sweep", "", *options.split()]
    subprocess.run(command, check=True, env=os.environ | {"no_proxy": "127.0.0.1"})

    recovered = read_mono(work / "data/noise/car/0001.wav")[0][:8000]
    original = read_mono(repository / "recipes/demo/corpus/noise/fan.opus", 8000)[0][:8000]
    np.testing.assert_allclose(recovered, original / 4, atol=1e-4)
    with (work / "exp/report/results.tsv").open() as file:
        systems = {(row["system"], row["variant"]) for row in csv.DictReader(file, delimiter="\t")}
    methods = ["nmf", "parts-paper", "parts"]
    trained = {(method, f"rank=4,scenario={scenario}") for method in methods for scenario in ("seen", "unseen")}
    assert systems == trained | {("noisy", ""), ("logmmse", "")}
    fold = load_model(work / "exp/parts/rank4/unseen/models/without_spk1+car.npz").settings
    assert (fold["speakers"], fold["noises"]) == (["spk2", "spk3", "spk4", "spk5"], ["train"])
    for method in methods:
        final = load_bundle(work / "exp/final").load(method).settings
        assert (final["speakers"], final["noises"]) == (["spk6"], [])
