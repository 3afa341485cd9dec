"""Stage stamps: the settings and inputs that a stage's outputs were made from. A stage's `writes` runs this file.

Like the rest of utils/, it needs the standard library only, so it starts at once.
"""

import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from stage_code import code_of, own_text, scripts_of

Stamp = dict[str, Any]

AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".mp3", ".sph", ".opus"}
LARGEST_HASHED = 8 << 20  # audio and larger files are judged by size and time, as make does


class RefusalError(Exception):
    """Going on would use stale output or lose data."""


def option(name: str) -> str:
    """An option of run.sh, which exports them all."""
    return os.environ.get(name, "")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text()) if path.exists() else {}


def write_json(path: Path, content: Any) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(content, indent=1))
    partial.replace(path)


def stamp_file(work: Path, script: Path) -> Path:
    return work / ".stages" / f"{script.stem}.json"


def files_under(root: Path, skipped: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file, through links, but for logs, splits and hidden files."""
    if root.is_file():
        yield root
    seen = set()
    for folder, folders, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        ignored = ("log", "split", "__pycache__")
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in ignored and Path(real, f) not in skipped)
        yield from (Path(folder, name) for name in sorted(names) if name[0] != ".")


def fingerprint(root: Path, skipped: frozenset[Path]) -> str:
    """A hash of a file or folder, and of the files that its scp tables point to."""
    digest = hashlib.sha256()
    pointed_to = set()
    for file in files_under(root, skipped):
        digest.update(os.fsencode(file))
        if file.suffix.lower() in AUDIO_SUFFIXES or not file.is_file():
            pointed_to.add(str(file))
        elif file.suffix == ".scp":
            digest.update(table := file.read_bytes())
            for line in os.fsdecode(table).splitlines():
                value = "".join(line.strip().split(maxsplit=1)[1:])
                in_pipe = re.findall(r"""(?<=")[^"]+(?=")|(?<=')[^']+(?=')|[^\s"'|<]+""", value)
                pointed_to.update(in_pipe if value.endswith("|") else [re.sub(r":\d+$", "", value)])
        elif file.stat().st_size > LARGEST_HASHED:
            pointed_to.add(str(file))
        else:
            digest.update(file.read_bytes())
    for name in sorted(pointed_to):
        if os.path.isfile(name):  # noqa: PTH113 (Path.is_file raises on a word that is too long for a name)
            status = Path(name).stat()
            digest.update(os.fsencode(f"{name} {status.st_size} {status.st_mtime_ns}"))
    return digest.hexdigest()


def fingerprints(work: Path, inputs: list[Path], outputs: list[str]) -> dict[str, str]:
    """A work folder inside an input, such as the corpus, is no part of that input."""
    own = {work / name for name in outputs}
    results = {work / "data", work / "exp", work / "backup"}
    return {str(path): fingerprint(path, frozenset(own | results)) for path in inputs}


def listing(work: Path, outputs: list[str]) -> list[str]:
    present = [name for name in outputs if (work / name).exists()]
    return present + [str(file.relative_to(work)) for name in present for file in files_under(work / name)]


def signature(file: Path) -> str:
    status = file.stat()
    if file.suffix.lower() in AUDIO_SUFFIXES or status.st_size > LARGEST_HASHED:
        return f"{status.st_size} {status.st_mtime_ns}"
    return hashlib.sha256(file.read_bytes()).hexdigest()


def signatures(work: Path, outputs: list[str]) -> dict[str, str]:
    return {name: signature(work / name) for name in listing(work, outputs) if (work / name).is_file()}


def hand_edits(work: Path, file: Path, old: Stamp) -> list[str]:
    """The outputs that have changed since their stage left them."""
    if "signatures" not in old:  # as after kill -9, or from release 0.1.0
        finished = file.stat().st_mtime_ns if "files" in old else 0
        files = [name for name in old.get("files", []) if (work / name).is_file()]
        return [name for name in files if (work / name).stat().st_mtime_ns > finished]
    parts = 2 if old["settings"]["--work"] == str(work) else 1  # a copy of the work folder may have new times
    now = signatures(work, old["outputs"])
    return [name for name in now if now[name].split()[:parts] != old["signatures"].get(name, "").split()[:parts]]


def back_up(work: Path, names: list[str]) -> None:
    (work / "backup").mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d_%H%M%S_"), dir=work / "backup"))
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(work / name, folder / name)
    print(f"  {len(names)} edited file(s), such as {names[0]}, are saved in {folder}", file=sys.stderr)


def protect_hand_edits(work: Path, file: Path, old: Stamp, reason: str | None) -> None:
    """Before a stage runs again. Going on unasked would also put the uncorrected data back to use."""
    if "files" in old and (added := set(listing(work, old["outputs"])) - set(old["files"])):
        raise RefusalError(f"{work / min(added)} was not made by this recipe, and would be deleted; move it away")
    if edited := hand_edits(work, file, old):
        if "files" in old and option("force") != "true":
            raise RefusalError(
                f"{work / edited[0]} was edited by hand, and this stage would make it again, as {reason}. Edit "
                f"the stage's input too, then add --force true, which saves edited files in {work / 'backup'}"
            )
        back_up(work, edited)


def first_change(old: dict[str, str], new: dict[str, str]) -> str | None:
    return next((f"{name} changed" for name in {**old, **new} if old.get(name) != new.get(name)), None)


def why_stale(work: Path, old: Stamp, new: Stamp) -> str | None:
    """Why the outputs under the stamp `old` will not do for `new`; None if they will."""
    if change := first_change(old["settings"], new["settings"]) or first_change(old["inputs"], new["inputs"]):
        return change
    if old["outputs"] != new["outputs"]:
        return "the stage's outputs changed"
    if option("ignore_code") != "true" and old["code"] != new["code"]:
        change = first_change(old["code"], new["code"]) if isinstance(old["code"], dict) else "speechenh changed"
        return f"{change} (--ignore-code true overlooks this)"
    return next((f"{work / name} is missing" for name in old.get("files", []) if not (work / name).exists()), None)


def settings_now(names: list[str]) -> dict[str, str]:
    return {name: option(name.removeprefix("--").replace("-", "_")) for name in names}


def describe(work: Path, script: Path, reads: list[Path], outputs: list[str]) -> Stamp:
    """A stage depends on its code, on the options and recipe files that this mentions, and on what it reads."""
    text = own_text(script)
    types = dict(option.split(":") for option in os.environ["SPEECHENH_SETTINGS"].split())
    used = [name for name in types if re.search(rf"\$\{{?{name}\b", text)]
    paths = [Path(option(name)) for name in used if types[name] in ("DIR", "FILE", "PATH") and option(name)]
    mentioned = [script.parent.parent / name for name in re.findall(r"\b(?:local|conf)/[\w./-]*", text)]
    mentioned = [path for path in mentioned if path.resolve() not in scripts_of(script)]  # those count as code
    return {
        "settings": settings_now([f"--{name.replace('_', '-')}" for name in [*used, "work"]]),
        "inputs": fingerprints(work, [path.resolve() for path in paths + mentioned] + reads, outputs),
        "code": code_of(script),
        "outputs": outputs,
    }


def overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def check_passed_over(work: Path, scripts: list[Path], inputs: list[Path]) -> None:
    """Refuse inputs that come, directly or not, from a stale stage that --stage passes over."""
    for script in reversed(scripts):
        old = read_json(stamp_file(work, script))
        made = [(work / name).resolve() for name in old.get("outputs", [])]
        if not any(overlap(output, path) for output in made for path in inputs):
            continue
        sources = [Path(name) for name in old["inputs"]]
        now = {
            "settings": settings_now(list(old["settings"])),
            "inputs": fingerprints(work, sources, old["outputs"]),
            "code": code_of(script),
        }
        if reason := why_stale(work, old, old | now) if "files" in old else "it did not finish":
            number = stage_number(script)
            raise RefusalError(
                f"stage {number} is out of date: {reason}. Run with --stage {number}, or without --stage"
            )
        inputs = inputs + sources


def clear(work: Path, outputs: list[str], inputs: list[Path]) -> None:
    """Delete stale outputs, but never an input, nor anything that no stage made."""
    register = work / ".stages/outputs.json"
    owned = set(read_json(register))
    for name in outputs:
        path = work / name
        if inside := [source for source in inputs if source.is_relative_to(path.resolve())]:
            raise RefusalError(f"this stage would overwrite its own input {inside[0]}; choose another --work")
        if not any(overlap(path, work / made) for made in owned) and any(
            not p.is_dir() and p.exists() for p in (path, *path.rglob("*"))
        ):
            raise RefusalError(f"{path} was not made by this recipe; move it away, or choose another --work")
    write_json(register, sorted(owned.union(outputs)))
    for path in (work / name for name in outputs):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)


def stage_number(script: Path) -> int:
    return int(script.name.split("_")[0])


def stage_scripts(recipe: Path) -> list[Path]:
    return sorted(recipe.glob("stages/[0-9]*.sh"), key=lambda script: (stage_number(script), script))


def begin(work: Path, script: Path, reads: list[Path], writes: list[Path]) -> Path | None:
    """The folder in which the stage notes its progress, or None if it is up to date."""
    for path in writes:
        if not path.is_relative_to(work) or path == work or ".." in path.parts:
            raise RefusalError(f"{script.name} may write only inside {work}, not {path}")
    passed_over = [s for s in stage_scripts(script.parent.parent) if stage_number(s) < int(option("stage"))]
    check_passed_over(work, passed_over, reads)
    for path in reads:
        if not path.exists():
            raise RefusalError(f"{path} is missing; run the earlier stages first")
    file = stamp_file(work, script)
    progress = file.with_suffix("")
    old, new = read_json(file), describe(work, script, reads, [str(path.relative_to(work)) for path in writes])
    reason = old and ("--force is set" if option("force") == "true" else why_stale(work, old, new))
    if old and not reason and "files" in old:
        return None
    if old:
        protect_hand_edits(work, file, old, reason)
        write_json(file, {key: value for key, value in old.items() if key not in ("files", "signatures")})
    if reason or not old or not progress.is_dir():
        if reason:
            print(f"  running again: {reason}", file=sys.stderr)
        if progress.is_dir():
            shutil.rmtree(progress.rename(file.with_suffix(f".old{os.getpid()}")))
        clear(work, sorted({*old.get("outputs", []), *new["outputs"]}), [Path(name) for name in new["inputs"]])
        write_json(file, new)
        progress.mkdir()
    return progress


def finish(work: Path, script: Path, seconds: float) -> bool:
    """Complete the stamp of a stage that succeeded. False if it was complete: the stage had nothing to do."""
    file = stamp_file(work, script)
    stamp = read_json(file)
    if stamp and "files" not in stamp:
        made = {"files": listing(work, stamp["outputs"]), "signatures": signatures(work, stamp["outputs"])}
        write_json(file, stamp | made | {"seconds": round(seconds, 1)})
        shutil.rmtree(file.with_suffix(""), ignore_errors=True)
    return "files" not in stamp


def abandon(work: Path, script: Path) -> None:
    """Note what a failed stage left, since the user may well mend it by hand."""
    file = stamp_file(work, script)
    if (stamp := read_json(file)) and "files" not in stamp and "signatures" not in stamp:
        with suppress(OSError):  # the disk may be full
            write_json(file, stamp | {"signatures": signatures(work, stamp["outputs"])})


if __name__ == "__main__":
    stage, *names = sys.argv[1:]
    divide = names.index("--")
    try:
        declared = [Path(name).resolve() for name in names[:divide] if name], [Path(n) for n in names[divide + 1 :]]
        print(begin(Path(option("work")), Path(stage), *declared) or "")
    except (RefusalError, OSError) as error:
        sys.exit(f"run.sh: {error}")
