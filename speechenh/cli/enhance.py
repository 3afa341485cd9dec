"""`speechenh enhance`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from speechenh.api import load_enhancer
from speechenh.arrays import Floats
from speechenh.cli.parallel import in_parallel
from speechenh.cli.running import describe
from speechenh.data.datadir import AUDIO_TABLES, is_data_dir, read_data_dir
from speechenh.errors import InputError
from speechenh.io.audio_source import AudioSource
from speechenh.report.spectrogram import check_picture_name, plot_before_and_after
from speechenh.runtime import files
from speechenh.runtime.files import Task

NotNegative = Parameter(validator=validators.Number(gte=0))


@dataclass(frozen=True)
class Job:
    """What a worker needs to enhance any task. It returns a failure's message, so that the other files finish."""

    choice: tuple[str | None, Path | None, Path | None]
    max_attenuation_db: float | None
    noise: tuple[Floats, int] | None

    def __call__(self, work: tuple[Task, Path | None]) -> str | None:
        task, picture = work
        try:
            files.enhance_file(task, load_enhancer(*self.choice), self.max_attenuation_db, self.noise)
            if picture:
                plot_before_and_after(task.source, task.target, picture)
        except (InputError, OSError) as error:
            return describe(error) if task.name in str(error) else f"{task.name}: {describe(error)}"
        except Exception as error:  # a fault of ours must not cost the other files either
            return f"{task.source}: failed unexpectedly, please report this: {error!r}"
        return None


def enhance(
    source: Annotated[Path, Parameter(name="IN", allow_leading_hyphen=True)],
    out: Path,
    /,
    *,
    method: str | None = None,
    model: Path | None = None,
    grammar: Path | None = None,
    max_attenuation: Annotated[float | None, NotNegative] = None,
    noise: Path | None = None,
    plot: Path | None = None,
    jobs: Annotated[int, NotNegative] = 0,
) -> None:
    """Clean a file, a folder or a Kaldi data directory.

    Args:
        source: Noisy audio: a file (- for standard input), a folder or a data directory.
        out: A file, whose suffix sets its format; or a folder, which gets the same names; or a data directory.
        method: guided, parts, resynth, nmf, parts-paper, logmmse or specsub. Default: guided, or the model's best.
        model: A recipe's exp/final, or the output of `speechenh train`. Default: the shipped models.
        grammar: A word grammar, for a model that was trained with transcripts.
        max_attenuation: Turn nothing down by more than this many dB. Default: no limit.
        noise: A recording of the noise alone, at the level that it has in IN. Its first three seconds are used.
        plot: Draw spectrograms of before and after: a .png file, or a folder if IN is one.
        jobs: Files to clean at once; 0 for one a core.
    """
    load_enhancer(method, model, grammar)  # a bad choice is reported once, and workers inherit a good one
    job = Job((method, model, grammar), max_attenuation, files.read_noise_sample(noise) if noise else None)
    data = read_data_dir(source) if is_data_dir(source) else None
    if source.is_dir():
        if out.exists() and not out.is_dir():
            raise InputError(f"{out}: is a file, but the output for a folder is a folder")
        tasks = files.data_dir_tasks(data, out) if data else files.folder_tasks(source, out)
        if not data:
            _mention_other_files(source, tasks)
        pictures = [plot and plot / f"{task.target.name if data else task.name}.png" for task in tasks]
    else:
        name = "stdin.wav" if str(source) == "-" else source.name
        tasks, pictures = [Task(AudioSource(source), out / name if out.is_dir() else out, "")], [plot]
        if plot:
            check_picture_name(plot)
            if not source.is_file() and (source.exists() or str(source) == "-"):
                raise InputError(f"{source}: --plot reads the input again, so it needs a file, not a pipe")
    inputs = [AudioSource(path) for path in (noise, *(task.source.location for task in tasks)) if path]
    if data:
        inputs += [AudioSource(place) for name in AUDIO_TABLES for place in data.tables.get(name, {}).values()]
    files.check_inputs_survive(inputs, (task.target for task in tasks))

    outcomes = list(in_parallel(job, list(zip(tasks, pictures, strict=True)), jobs, "Enhancing"))
    done = [task for task, failure in zip(tasks, outcomes, strict=True) if failure is None]
    if data and done:
        files.write_enhanced_data_dir(data, done, out)
    if failures := [failure for failure in outcomes if failure is not None]:
        if len(tasks) > 1:
            failures.append(f"{len(failures)} of {len(tasks)} files failed; the others are in {out}")
        sys.exit("\n".join(f"speechenh: {failure}" for failure in failures))


def _mention_other_files(folder: Path, tasks: list[Task]) -> None:
    names = {str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file()}
    if others := sorted(names - {task.name for task in tasks}):
        listed = ", ".join(others[:3]) + (", ..." if len(others) > 3 else "")
        print(f"Leaving out {len(others)} file(s) without an audio suffix: {listed}", file=sys.stderr)
