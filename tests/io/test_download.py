import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from speechenh.errors import InputError
from speechenh.io.download import download

FILES = {"corpus/s1/a.wav": b"one", "corpus/s2/b.wav": b"two"}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, ".."
        archive.addfile(link)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(self.server.status)
        self.send_header("Content-Length", len(self.server.body) + self.server.missing)
        self.end_headers()
        self.wfile.write(self.server.body)


@pytest.fixture
def server(monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.status, server.missing, server.requests = zipped(FILES), 200, 0, 0
        url = f"http://127.0.0.1:{server.server_port}/corpus.archive?download=1"
        server.fetch = lambda checksum=None, members=(): download(url, tmp_path / "in", checksum, members, print)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if not path.is_dir())


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_fetches_once_and_unpacks_what_is_asked_for(server, tmp_path, pack):
    server.body = pack(FILES)
    checksum = f"md5:{hashlib.md5(server.body).hexdigest()}"
    server.fetch(checksum, ["corpus/s1/*"])
    assert files_in(tmp_path / "in") == ["corpus.archive", "corpus/s1/a.wav"]
    server.fetch(checksum)
    (tmp_path / "in/corpus/s2/b.wav").unlink()
    server.fetch(checksum)
    (tmp_path / "in/corpus.archive").unlink()
    server.fetch(checksum)
    assert {name: (tmp_path / "in" / name).read_bytes() for name in files_in(tmp_path / "in")} == FILES
    assert not (tmp_path / "in/link").exists()
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "checksum", "message"),
    [
        ({"status": 404}, None, "the download failed"),
        ({"missing": 5}, None, "stopped after"),
        ({"body": b"<html>Please sign in</html>"}, None, "not a zip or tar"),
        ({}, "sha256:00", "its sha256 checksum is"),
    ],
)
def test_a_bad_download_leaves_nothing(server, tmp_path, fault, checksum, message):
    vars(server).update(fault)
    with pytest.raises(InputError, match=message):
        server.fetch(checksum)
    assert list((tmp_path / "in").iterdir()) == []


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_members_stay_inside_the_folder(server, tmp_path, pack):
    server.body = pack({"../outside": b"x"})
    with pytest.raises(InputError, match="would land outside"):
        server.fetch()
    assert not (tmp_path / "outside").exists()
