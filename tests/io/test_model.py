import json
import zipfile

import numpy as np
import pytest

from speechenh import InputError
from speechenh.io import model as model_files
from speechenh.io.model import Model, load_bundle, load_model, save_bundle, save_model, save_speaker_bundles

MODEL = Model("nmf", {"rank": 2}, {"bases": np.arange(600.0).reshape(300, 2)})


def test_bundles_keep_their_models_and_the_first_speaker_is_the_default(tmp_path):
    for speaker in ("s2", "s1"):
        save_bundle(tmp_path / speaker, {"nmf": MODEL}, {"data": speaker})
    save_speaker_bundles(tmp_path / "final", {speaker: load_bundle(tmp_path / speaker) for speaker in ("s2", "s1")})
    assert load_bundle(tmp_path / "final").training == {"data": "s2"}
    loaded = load_bundle(tmp_path / "final/s1").load("nmf")
    assert loaded.settings == MODEL.settings
    np.testing.assert_array_equal(loaded.arrays["bases"], MODEL.arrays["bases"])
    with pytest.raises(InputError, match="no model for parts; it serves nmf"):
        load_bundle(tmp_path / "final").load("parts")


@pytest.mark.parametrize("damage", [lambda b: b[:-30], lambda b: b[:2000] + b"\1\2" + b[2002:], lambda b: b""])
def test_damage_is_noticed(tmp_path, damage):
    save_model(path := tmp_path / "nmf.npz", MODEL)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"nmf\.npz: the model is damaged"):
        load_model(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(model_files, "FORMAT_VERSION", 99)
        save_bundle(tmp_path / "final", {"nmf": MODEL}, {})
    for path in (tmp_path / "final", tmp_path / "final/nmf.npz"):
        with pytest.raises(InputError, match=r"format 99 is newer.*upgrade"):
            load_bundle(path)


def test_pickles_and_paths_in_a_model_are_refused(tmp_path):
    save_model(path := tmp_path / "nmf.npz", MODEL)
    with zipfile.ZipFile(path, "a") as archive, archive.open("code.npy", "w") as member:
        np.save(member, np.array([print], object))
    with pytest.raises(InputError, match="damaged"):
        load_model(path)
    (tmp_path / "bundle.json").write_text(json.dumps({"format_version": 1, "speakers": [".."]}))
    with pytest.raises(InputError, match="not a plain name"):
        load_bundle(tmp_path)


def test_a_claimed_size_is_not_believed(tmp_path):
    save_model(path := tmp_path / "nmf.npz", MODEL)
    with zipfile.ZipFile(path, "a") as archive, archive.open("vast.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (2**20, 2**9)})
    with pytest.raises(InputError, match="claims more values than it holds"):
        load_model(path)


@pytest.mark.parametrize(
    "header",
    [
        pytest.param("[" * 10**5, id="deep"),
        "[]",
        '{"format_version": "1"}',
        '{"format_version": 1, "kind": [], "settings": {}}',
    ],
)
def test_a_malformed_header_is_damage(tmp_path, header):
    with zipfile.ZipFile(tmp_path / "nmf.npz", "w") as archive:
        archive.writestr("header.json", header)
    with pytest.raises(InputError, match="damaged"):
        load_bundle(tmp_path / "nmf.npz")
