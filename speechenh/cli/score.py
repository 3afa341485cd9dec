"""`speechenh score`."""

import json
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from speechenh.cli.running import describe
from speechenh.errors import InputError
from speechenh.report.results import style_of, write_tsv

if TYPE_CHECKING:
    from speechenh.metrics.measures import Scores
    from speechenh.metrics.scoring import Pair

DEFAULT_METRICS = "pesq,pesq_wb,stoi,ncm,si_sdr,sdr"


def score(
    clean: Path,
    test: Path,
    /,
    *,
    as_json: Annotated[bool, Parameter(name="--json", negative="")] = False,
    metrics: str = DEFAULT_METRICS,
    per_file: Path | None = None,
    jobs: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0,
) -> None:
    """Measure enhanced audio against the clean original, and print each metric's mean.

    Args:
        clean: A file, a folder or a Kaldi data directory (its spk1.scp, if it has one).
        test: The same for the audio to judge. Files are matched by name, whatever their extension.
        as_json: Print one JSON object. A metric that could score no file is null.
        metrics: A list separated by commas. pesq is raw P.862, pesq_wb needs 16 kHz, sir needs noise1.scp.
        per_file: Write each file's scores to this .tsv file.
        jobs: Files to score at once; 0 for one a core.
    """
    from speechenh.cli.parallel import in_parallel
    from speechenh.metrics.measures import parse_metrics
    from speechenh.metrics.scoring import pair_up

    chosen = parse_metrics(metrics)
    if per_file and per_file.suffix.lower() != ".tsv":
        raise InputError(f"{per_file}: --per-file writes a table, so its name must end in .tsv")
    pairs, without_reference, without_test = pair_up(clean, test)
    errors = [f"{name}: {clean} holds no reference of this name" for name in without_reference]
    scored: dict[str, Scores] = {}
    task = partial(_score, metrics=chosen, skip_narrowband=metrics == DEFAULT_METRICS)
    for pair, outcome in zip(pairs, in_parallel(task, pairs, jobs, "Scoring"), strict=True):
        if isinstance(outcome, str):
            errors.append(outcome)
        else:
            scored[pair.name] = outcome

    used = [name for name in chosen if any(name in one.values or name in one.failures for one in scored.values())]
    values = {name: [one.values[name] for one in scored.values() if name in one.values] for name in used}
    if as_json and scored:
        print(
            json.dumps({name: round(statistics.fmean(found), 6) if found else None for name, found in values.items()})
        )
    elif scored:
        _print_means(values, len(pairs) + len(without_reference))
    if per_file:
        rows = (
            [name, *(f"{one.values[m]:.4f}" if m in one.values else "" for m in used)] for name, one in scored.items()
        )
        write_tsv(per_file, ["name", *used], rows)
    for warning in _warnings(scored, without_test):
        print(warning, file=sys.stderr)
    if errors or not any(values.values()):
        sys.exit("\n".join(f"speechenh: {error}" for error in errors or ["nothing could be scored"]))


def _score(pair: "Pair", metrics: list[str], skip_narrowband: bool) -> "Scores | str":
    from speechenh.metrics.scoring import score_pair

    try:
        return score_pair(pair, metrics, skip_narrowband)
    except (InputError, OSError) as error:
        return describe(error)


def _print_means(values: dict[str, list[float]], files: int) -> None:
    for name, found in values.items():
        title, decimals = style_of(name)
        mean = f"{statistics.fmean(found):.{decimals + 1}f}" if found else "-"
        print(f"{title:<14}{mean:>9}" + (f"   {len(found)} of {files} files" if files > 1 else ""))


def _warnings(scored: dict[str, "Scores"], without_test: list[str]) -> Iterator[str]:
    failures: dict[tuple[str, str], list[str]] = {}
    for name, scores in scored.items():
        for metric, reason in scores.failures.items():
            failures.setdefault((name, reason), []).append(metric)
    if failures:
        yield f"{len({name for name, _ in failures})} file(s) left out of some means:"
        yield from (f"  {name}: no {', '.join(metrics)}: {reason}" for (name, reason), metrics in failures.items())
    if without_test:
        names = ", ".join(without_test[:10]) + (", ..." if len(without_test) > 10 else "")
        yield f"{len(without_test)} reference(s) have no test audio, and were not scored: {names}"
