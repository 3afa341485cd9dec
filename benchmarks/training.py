"""Time and memory of each kind of training, on a tenth of GRID s1 and on all of it."""

import subprocess
import sys
from pathlib import Path

from benchmarks.scaling import whole_process
from benchmarks.table import table

ROOT = Path(__file__).resolve().parent.parent
SIZES = (80, 800)


def tables(data: Path, work: Path) -> list[str]:
    prepare = [sys.executable, ROOT / "recipes/grid/local/prepare.py", data / "grid", work, "--speakers", "s1"]
    subprocess.run(prepare, check=True)
    lexicon, one_job = ROOT / "recipes/grid/conf/lexicon.txt", ("--nj", "1")
    commands: dict[str, tuple[object, ...]] = {
        "`train_resynth.sh`, features included": (ROOT / "steps/train_resynth.sh", *one_job, "--lexicon", lexicon),
        "`train_nmf.sh --mixtures 200`": (
            ROOT / "steps/train_nmf.sh",
            *one_job,
            "--mixtures",
            200,
            "--cmd",
            "run.py --max-jobs-run 1",
        ),
        "`speechenh train --steps 20`": ("speechenh", "train", "--jobs", 1, "--steps", 20),
    }
    rows = [[name] for name in commands]
    for size in SIZES:
        speech = work / f"speech{size}"
        subprocess.run(
            ["speechenh-tool", "data", "subset", work / "s1/train", speech, "--count", str(size)], check=True
        )
        for number, (row, words) in enumerate(zip(rows, commands.values(), strict=True)):
            seconds, megabytes = whole_process(*words, speech, work / f"model{size}-{number}")
            row.append(f"{seconds:.1f} s, {megabytes:.0f} MB")
    return [table(["One job", *(f"{size} sentences" for size in SIZES)], rows)]
