"""`speechenh new-recipe`."""

import shlex
import shutil
import sys
from pathlib import Path

from speechenh.errors import InputError

PACKAGE = Path(__file__).resolve().parent.parent
SCRIPTS = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parent  # installed, or a checkout


def new_recipe(folder: Path, /) -> None:
    """Start a recipe for your own corpus.

    Args:
        folder: A new or empty folder. It receives run.sh, the stages and a README, all yours to edit.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: exists and is not an empty folder; choose another")
    results = shutil.ignore_patterns("data", "exp", ".*", "__pycache__")
    shutil.copytree(SCRIPTS / "recipes/template", folder, ignore=results, dirs_exist_ok=True)

    # Jobs on other nodes have no activated environment, so path.sh names this installation.
    programs = dict.fromkeys(Path(program).absolute().parent for program in (sys.argv[0], sys.executable))
    lines = [f". {shlex.quote(str(SCRIPTS / 'utils/env.sh'))}"]
    lines += [f"prepend_path {shlex.quote(str(path))}" for path in programs]
    path_script = folder / "path.sh"
    path_script.write_text(path_script.read_text().replace('. "$recipe/../../utils/env.sh"', "\n".join(lines)))
    print(f"Made {folder}. Next:\n  {shlex.quote(str(folder.absolute() / 'run.sh'))} --corpus RECORDINGS")
