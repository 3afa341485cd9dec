"""Fetching a corpus and unpacking it, so that an interrupted or wrong download never passes for whole."""

import filecmp
import hashlib
import http.client
import json
import shutil
import tarfile
import urllib.request
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.error import URLError
from urllib.parse import urlsplit

from speechenh.errors import InputError
from speechenh.io.atomic import atomic_file
from speechenh.io.overwriting import refuse_existing

Progress = Callable[[int, int | None], None]  # bytes so far, bytes in all


def download(
    url: str, folder: Path, checksum: str | None, members: Sequence[str], progress: Progress, overwrite: bool = False
) -> None:
    """Fetch a zip or tar archive into `folder` unless it is there, and unpack the members that match a pattern.

    `checksum` is `ALGORITHM:HEX`. Once unpacked, the archive may be deleted.
    """
    archive = folder / PurePosixPath(urlsplit(url).path).name
    if checksum and checksum.partition(":")[0] not in hashlib.algorithms_guaranteed:
        raise InputError(f"write the checksum as md5:HEX or sha256:HEX, not {checksum}")
    request = hashlib.sha256(repr((url, checksum, sorted(members))).encode()).hexdigest()[:16]
    receipt = folder / f".unpacked-{request}.json"
    if receipt.exists() and all((folder / name).exists() for name in json.loads(receipt.read_text())):
        return
    if archive.is_file():
        _verify(archive, checksum, f"{archive} (delete it to download it again)")
    else:
        with atomic_file(archive) as partial:
            _fetch(url, partial, archive, progress)
            _verify(partial, checksum, url)
    earlier = {name for file in folder.glob(".unpacked-*.json") for name in json.loads(file.read_text())}
    names = _unpack(archive, members, earlier, overwrite)
    with atomic_file(receipt) as partial:
        partial.write_text(json.dumps(names))


def _fetch(url: str, partial: Path, archive: Path, progress: Progress) -> None:
    advice = f"Run again, or fetch it another way and save it as {archive}"
    try:
        with urllib.request.urlopen(url, timeout=60) as response, partial.open("wb") as stream:
            total = int(length) if (length := response.headers["Content-Length"]) else None
            while block := response.read(1 << 20):
                stream.write(block)
                progress(stream.tell(), total)
    except (URLError, ConnectionError, TimeoutError, http.client.HTTPException) as error:
        raise InputError(f"{url}: the download failed ({getattr(error, 'reason', error)}). {advice}") from error
    if total not in (None, size := partial.stat().st_size):
        raise InputError(f"{url}: the download stopped after {size} of {total} bytes. {advice}")


def _verify(file: Path, checksum: str | None, name: str) -> None:
    if checksum:
        algorithm, _, expected = checksum.partition(":")
        with file.open("rb") as stream:
            found = hashlib.file_digest(stream, algorithm).hexdigest()
        if found != expected.lower():
            raise InputError(f"{name}: its {algorithm} checksum is {found}, not {expected}")
    if not (zipfile.is_zipfile(file) or tarfile.is_tarfile(file)):
        raise InputError(f"{name}: not a zip or tar archive")


def _unpack(archive: Path, patterns: Sequence[str], earlier: set[str], overwrite: bool) -> list[str]:
    """A member takes the place of the same bytes, or of what an `earlier` download unpacked."""
    names = []
    try:
        for name, content in _regular_files(archive):
            if Path(name).anchor or ".." in Path(name).parts:
                raise InputError(f"{archive}: its member {name} would land outside {archive.parent}")
            if not patterns or any(fnmatchcase(name, pattern) for pattern in patterns):
                with atomic_file(path := archive.parent / name) as partial:
                    with partial.open("wb") as stream:
                        shutil.copyfileobj(content, stream)
                    if path.exists() and name not in earlier and not filecmp.cmp(partial, path, shallow=False):
                        refuse_existing([path], overwrite, "unpack into another folder")
                names.append(name)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{archive}: damaged ({error}); delete it to download it again") from error
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise InputError(f"{archive}: holds nothing that matches {pattern}")
    return names


def _regular_files(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Links and devices are left out, so nothing can lead out of the folder."""
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (content := tar.extractfile(member)):
                    yield member.name, content
        return
    with zipfile.ZipFile(archive) as bundle:
        for entry in bundle.infolist():
            if not entry.is_dir():
                with bundle.open(entry) as content:
                    yield entry.filename, content
