"""The code that a stage runs: its script, the scripts that it names, directly or not, and the library."""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

UTILS = Path(__file__).resolve().parent
SCRIPT_SUFFIXES = {".sh", ".bash", ".py", ".pl", ".awk"}
LARGEST_READ = 1 << 20  # a larger program is no script


@cache
def digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@cache
def statements(script: Path) -> str:
    """Without comment lines, whose examples name files that are never used."""
    text = script.read_text(errors="replace") if script.stat().st_size < LARGEST_READ else ""
    return re.sub(r"(?m)^\s*#.*", "", text)


def is_script(file: Path) -> bool:
    # Path.is_file raises on a word that is too long for a name.
    return os.path.isfile(file) and (file.suffix in SCRIPT_SUFFIXES or os.access(file, os.X_OK))  # noqa: PTH113


@cache
def names_in(folder: Path) -> set[str]:
    return {"..", *(entry.name for entry in folder.glob("*"))}


def named_in(script: Path, recipe: Path) -> Iterator[Path]:
    """A path may start with any variable, so each of its endings is tried in each place where scripts are kept."""
    on_path = [Path(folder) for folder in os.get_exec_path() if Path(folder).parent == recipe]
    homes = {script.parent, recipe, recipe / "local", recipe / "steps", UTILS, UTILS.with_name("steps"), *on_path}
    text = statements(script)
    for word in set(re.findall(r"[\w./+-]+", text)):
        parts = word.strip("/").split("/")
        for start, first in enumerate(parts):
            yield from filter(is_script, (home.joinpath(*parts[start:]) for home in homes if first in names_in(home)))
        if word.startswith("/") and Path(word).suffix in SCRIPT_SUFFIXES and is_script(Path(word)):
            yield Path(word)
    if script.suffix == ".py":
        for module in re.findall(r"(?m)^\s*(?:from|import) +(\w+)", text):
            yield from filter(is_script, [script.with_name(f"{module}.py"), *script.parent.glob(f"{module}/**/*.py")])


@cache
def scripts_of(stage: Path) -> list[Path]:
    """But for those that only choose where and how jobs run, which change no result."""
    recipe = stage.parent.parent
    ignored = {*((recipe / name).resolve() for name in ("run.sh", "path.sh", "cmd.sh")), *UTILS.glob("*.py")}
    found = [stage.resolve()]
    for script in found:
        found += sorted({file.resolve() for file in named_in(script, recipe)} - ignored - set(found))
    return found


def own_text(stage: Path) -> str:
    """The stage, with those of its scripts that are not speechenh's. They all see the recipe's options."""
    shipped = (UTILS, UTILS.with_name("steps"))
    return "\n".join(statements(script) for script in scripts_of(stage) if script.parent not in shipped)


def library_files(reports: bool) -> Iterator[tuple[str, Path]]:
    """Source, kernels and shipped models. Only a stage that scores or reports uses report/."""
    spec = find_spec("speechenh")
    if not (spec and spec.origin):
        return
    package = Path(spec.origin).parent
    skipped = {"__pycache__", "share", *([] if reports else ["report"])}
    for folder, folders, names in os.walk(package):
        folders[:] = sorted(set(folders) - skipped)
        for file in (Path(folder, name) for name in sorted(names) if name[0] != "." and name[-1] != "~"):
            if file.suffix not in (".md", ".pyi") and file.is_file():
                yield str(file.relative_to(package.parent)), file


def code_of(stage: Path) -> dict[str, str]:
    """A hash for each file. The names stay the same when the recipe or the installation moves."""
    homes = (stage.parent.parent, UTILS.parent, Path("/"))
    scripts = scripts_of(stage)
    reports = any(re.search(r"score|report", statements(script)) for script in scripts)
    named = [(next(str(one.relative_to(home)) for home in homes if one.is_relative_to(home)), one) for one in scripts]
    code: dict[str, str] = {}
    for name, file in (*named, *library_files(reports)):
        code[name] = code.get(name, "") + digest(file)  # a recipe's step may be named like one of speechenh's
    return code
