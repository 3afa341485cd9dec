"""Scoring inside recipes."""

from collections import defaultdict
from pathlib import Path

from cyclopts import App

from speechenh.data.datadir import read_data_dir
from speechenh.errors import InputError
from speechenh.io.text import read_table
from speechenh.report import experiment
from speechenh.report.experiment import UtteranceScore
from speechenh.report.results import Result, canonical_variant, read_tsv, write_results, write_tsv

app = App(name="speechenh-tool score", help=__doc__, help_format="plaintext")


@app.command
def audio(reference: Path, out: Path, /, *systems: str, metrics: str, job: int = 1, jobs: int = 1) -> None:
    """Score one job's share of the SYSTEM[:VARIANT]=DATA directories against REFERENCE, into the table OUT."""
    from speechenh.metrics.measures import parse_metrics

    rows = experiment.score_share(reference, experiment.parse_systems(systems), parse_metrics(metrics), job, jobs)
    write_tsv(out, UtteranceScore._fields, rows)


@app.command
def summarise(reference: Path, out: Path, /, *systems: str, jobs: int = 1) -> None:
    """Average OUT/scores.JOB.tsv by system and condition, into OUT/results.tsv."""
    tables = [read_tsv(out / f"scores.{job}.tsv", UtteranceScore._fields) for job in range(1, jobs + 1)]
    rows = (UtteranceScore(*row) for table in tables for row in table)
    if missing := experiment.summarise(reference, experiment.parse_systems(systems), rows, out):
        print(f"{missing} scores could not be computed; {out / 'unscored.tsv'} lists them")


@app.command
def accuracy(
    reference: Path,
    hypotheses: Path,
    out: Path,
    /,
    *,
    system: str,
    variant: str = "",
    metric: str = "word_acc",
    conditions: Path | None = None,
    ignore: tuple[str, ...] = (),
) -> None:
    """Write the accuracy of the transcripts HYPOTHESES against REFERENCE to OUT/results.tsv.

    Args:
        system: The name that the report shows.
        variant: KEY=VALUE pairs joined by commas.
        metric: word_acc or phone_acc.
        conditions: A data directory whose utt2noise and utt2snr group the utterances; without it they are clean.
        ignore: A token to leave out on both sides, such as silence. May be repeated.
    """
    from speechenh.metrics.accuracy import accuracy as pooled_accuracy

    truth, heard = read_table(reference), read_table(hypotheses)
    data = read_data_dir(conditions) if conditions else None
    if not heard:
        raise InputError(f"{hypotheses}: lists no utterance")
    groups = defaultdict(list)
    for utterance in heard:
        if utterance not in truth:
            raise InputError(f"{hypotheses}: the utterance {utterance} is not in {reference}")
        groups[experiment.condition_of(data, utterance) if data else ("clean", "inf")].append(utterance)

    def tokens(table: dict[str, str], ids: list[str]) -> list[list[str]]:
        return [[token for token in table[utterance].split() if token not in ignore] for utterance in ids]

    rows = [
        Result(
            system, canonical_variant(variant), *key, metric, pooled_accuracy(tokens(truth, ids), tokens(heard, ids))
        )
        for key, ids in groups.items()
    ]
    write_results(out / "results.tsv", rows)
    for row in rows:
        print(f"{row.get('label')}, {row.noise} {row.snr} dB: {metric} {row.value:.1f}")
    if absent := len(truth.keys() - heard.keys()):
        print(f"{absent} utterances of {reference} have no hypothesis, and were not counted")


@app.command
def report(out: Path, /, *folders: Path, title: str = "Results", note: str = "", script: Path | None = None) -> None:
    """Gather every results.tsv below FOLDERS into a report in OUT.

    Args:
        title: The report's heading.
        note: A paragraph to put under it.
        script: A Python file whose extend(report) adds tables, figures and claims.
    """
    from speechenh.report.publishing import publish

    publish(folders, out, title, note, script)
