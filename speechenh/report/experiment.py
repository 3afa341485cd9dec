"""A recipe's scores: from systems' data directories to the tables that the report reads."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from speechenh.data.datadir import DataDir, read_data_dir
from speechenh.errors import InputError
from speechenh.report.results import Result, canonical_variant, write_results, write_tsv

REFERENCE = "clean speech"  # the system name under which an example's reference is listed


class System(NamedTuple):
    name: str
    variant: str
    data: Path


class UtteranceScore(NamedTuple):
    """A row of utterances.tsv, or of unscored.tsv, where `value` is the reason."""

    system: str
    variant: str
    noise: str
    snr: str
    utterance: str
    metric: str
    value: str


class Example(NamedTuple):
    """A row of examples.tsv: audio for the report's players."""

    system: str
    variant: str
    noise: str
    snr: str
    utterance: str
    location: str
    start: str
    end: str  # -1 for the end of the recording


def parse_systems(arguments: Sequence[str]) -> list[System]:
    """Each argument is SYSTEM=DATA or SYSTEM:KEY=VALUE,...=DATA."""
    systems: dict[tuple[str, str], System] = {}
    for argument in arguments:
        match = re.fullmatch(r"([^:=]+)(?::((?:[^=,]+=[^=,]*,?)*?))?=(.+)", argument)
        if not match:
            raise InputError(f"{argument}: write SYSTEM=DATA or SYSTEM:KEY=VALUE,...=DATA")
        key = match[1], canonical_variant(match[2] or "")
        if key in systems:
            raise InputError(f"{argument}: this system and variant are given twice")
        systems[key] = System(*key, Path(match[3]))
    return list(systems.values())


def clean_table(data: DataDir) -> str:
    """Where a data directory keeps its clean speech."""
    return "spk1.scp" if "spk1.scp" in data.tables else "wav.scp"


def condition_of(data: DataDir, utterance: str) -> tuple[str, str]:
    """(noise, snr) from utt2noise and utt2snr; ("all", "") without them."""
    snr = data.tables.get("utt2snr", {}).get(utterance, "")
    try:
        return data.tables.get("utt2noise", {}).get(utterance, "all"), snr and f"{float(snr):g}"
    except ValueError as error:
        raise InputError(f"{data.path / 'utt2snr'}: {utterance} has {snr!r}, which is not a number") from error


def score_share(
    reference: Path, systems: Sequence[System], metrics: Sequence[str], job: int, jobs: int
) -> Iterator[UtteranceScore]:
    """Score job's share (from 1) of all systems' utterances, each against the reference of the same id."""
    from speechenh.metrics.scoring import Pair, score_pair  # summarising starts without SciPy

    clean = read_data_dir(reference)
    known = clean.table("utt2spk")
    work = [(system, data, id_) for system in systems for data in [read_data_dir(system.data)] for id_ in data.ids]
    for system, _, utterance in work:
        if utterance not in known:
            raise InputError(f"{system.data}: the utterance {utterance} is not in {reference}")
    share = work[job - 1 :: jobs]
    for done, (system, data, utterance) in enumerate(share, 1):
        noise = clean.audio(utterance, "noise1.scp") if "sir" in metrics else None
        pair = Pair(utterance, clean.audio(utterance, clean_table(clean)), data.audio(utterance), noise)
        scores = score_pair(pair, metrics)
        for metric in metrics:
            value = scores.failures.get(metric) or f"{scores.values[metric]:.6f}"
            yield UtteranceScore(system.name, system.variant, *condition_of(clean, utterance), utterance, metric, value)
        if done % 50 == 0 or done == len(share):
            print(f"scored {done} of {len(share)}", flush=True)


def summarise(reference: Path, systems: Sequence[System], scores: Iterable[UtteranceScore], out: Path) -> int:
    """Write a score folder's tables, results.tsv last. Returns how many scores are missing."""
    order = {(system.name, system.variant): index for index, system in enumerate(systems)}
    scored, unscored = [], []
    groups: dict[tuple[str, str, str, str, str], list[float]] = defaultdict(list)
    for row in sorted(scores, key=lambda row: (order[row[:2]], row.noise, float(row.snr or 0), row.utterance)):
        try:
            value = float(row.value)
        except ValueError:
            unscored.append(row)
        else:
            scored.append(row)
            groups[row.system, row.variant, row.noise, row.snr, row.metric].append(value)
    write_tsv(out / "utterances.tsv", UtteranceScore._fields, scored)
    write_tsv(out / "unscored.tsv", UtteranceScore._fields, unscored)
    write_tsv(out / "examples.tsv", Example._fields, dict.fromkeys(_examples(read_data_dir(reference), systems)))
    write_results(out / "results.tsv", (Result(*key, statistics.fmean(values)) for key, values in groups.items()))
    return len(unscored)


def _examples(reference: DataDir, systems: Sequence[System]) -> Iterable[Example]:
    """For each system and noise, the first utterance at the SNR nearest 0 dB: chosen without looking at scores."""

    def example(name: str, variant: str, data: DataDir, utterance: str, table: str) -> Example:
        source = data.audio(utterance, table)
        where = str(source.location), str(source.start), str(-1 if source.end is None else source.end)
        return Example(name, variant, *condition_of(reference, utterance), utterance, *where)

    for system in systems:
        data = read_data_dir(system.data)
        chosen: dict[str, tuple[float, str]] = {}
        for utterance in data.ids:
            noise, snr = condition_of(reference, utterance)
            chosen[noise] = min(chosen.get(noise, (math.inf, utterance)), (abs(float(snr or 0)), utterance))
        for _, utterance in chosen.values():
            yield example(REFERENCE, "", reference, utterance, clean_table(reference))
            yield example(system.name, system.variant, data, utterance, "wav.scp")
