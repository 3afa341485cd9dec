"""Builds a report folder from score folders: results.tsv, RESULTS.md and an index.html that needs no network."""

import re
import runpy
from collections.abc import Sequence
from pathlib import Path

import jinja2
import matplotlib

from speechenh.errors import InputError
from speechenh.io.atomic import atomic_folder
from speechenh.report import charts
from speechenh.report.content import Block, Heading, Paragraph, Picture, Report, Table
from speechenh.report.experiment import Example, UtteranceScore
from speechenh.report.players import write_galleries
from speechenh.report.results import Results, read_results, read_tsv, style_of, system_label, write_results

MOST_SERIES = 10  # more lines than this cannot be told apart
MOST_UNSCORED_ROWS = 200


def publish(folders: Sequence[Path], out: Path, title: str, note: str = "", script: Path | None = None) -> None:
    """Replace `out` with the report, and print its summary."""
    if out.exists() and not _is_report(out) and any(out.iterdir()):
        raise InputError(f"{out}: is neither empty nor a report, and would be replaced; choose another folder")
    results = read_results(_find(folders, "results.tsv", out))
    if not results:
        raise InputError(f"{', '.join(map(str, folders))}: no scores in any results.tsv")
    examples = [
        Example(*row) for path in _find(folders, "examples.tsv", out) for row in read_tsv(path, Example._fields)
    ]
    unscored = [row for path in _find(folders, "unscored.tsv", out) for row in read_tsv(path, UtteranceScore._fields)]

    with matplotlib.rc_context(charts.STYLE), atomic_folder(out) as folder:
        body = Report(results, examples)
        if script:
            _extend(body, script)
        if not any(isinstance(block, Picture) for block in body.blocks):
            _add_overview(body)
        summary = _summary(body, note, len(unscored))
        front, details = summary + body.blocks, _details(results, [UtteranceScore(*row) for row in unscored])
        for number, block in enumerate((block for block in front if isinstance(block, Picture)), 1):
            block.figure.savefig(folder / f"figure-{number}.svg", metadata={"Date": None})
        galleries = write_galleries(body.examples, folder)
        page = _template().render(title=title, front=front, galleries=galleries, details=details)
        (folder / "index.html").write_text(page, encoding="utf-8")
        (folder / "RESULTS.md").write_text(f"# {_escape(title)}\n\n{markdown(front + details)}", encoding="utf-8")
        write_results(folder / "results.tsv", results)
    print(f"\n{markdown([block for block in summary if not isinstance(block, Heading)])}")
    print(f"Report: {out.resolve() / 'index.html'}")


def _is_report(folder: Path) -> bool:
    return all((folder / name).exists() for name in ("index.html", "RESULTS.md", "results.tsv"))


def _find(folders: Sequence[Path], name: str, out: Path) -> list[Path]:
    """Files of this name at any depth, those of earlier reports aside."""
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        if folder.resolve().is_relative_to(out.resolve()):
            raise InputError(f"{folder}: lies in {out}, which the report replaces")
    found = (path for folder in folders for path in sorted(folder.rglob(name)))
    return list(dict.fromkeys(path for path in found if not _is_report(path.parent)))


def _extend(report: Report, script: Path) -> None:
    extend = runpy.run_path(str(script)).get("extend")
    if not callable(extend):
        raise InputError(f"{script}: must define extend(report)")
    extend(report)


def _summary(body: Report, note: str, unscored: int) -> list[Block]:
    report = Report(body.results)
    if note:
        report.text(note)
    report.heading("Summary")
    noisy = body.results.without(noise="clean")
    conditions = {frozenset((row.noise, row.snr) for row in noisy.where(label=one)) for one in noisy.distinct("label")}
    caveat = " (not every system ran in every condition)" if len(conditions) > 1 else ""
    report.pivot(f"Mean over noises and SNRs{caveat}", noisy)
    report.pivot("Clean input", body.results.where(noise="clean"))
    if unscored:
        report.text(f"{unscored} scores could not be computed and are left out of the means; the report lists them.")
    if body.claims:
        report.table("Claims", ["Claim", "Verdict", "Evidence"], body.claims)
    return report.blocks


def _add_overview(report: Report) -> None:
    noisy = report.results.without(noise="clean")
    shown = noisy.where(label=noisy.distinct("label")[:MOST_SERIES])
    if len(shown.distinct("snr")) > 1:
        report.lines("Mean over noises, against SNR", shown)
    report.bars("Mean over SNRs, by noise", shown)


def _details(results: Results, unscored: list[UtteranceScore]) -> list[Block]:
    report, noisy = Report(results), results.without(noise="clean")
    if noisy:
        report.heading("By condition")
    for metric in noisy.distinct("metric"):
        for key, name in (("snr", "SNR"), ("noise", "noise")):
            report.pivot(f"{style_of(metric).title}, by {name}", noisy.where(metric=metric), columns=key)
    if unscored:
        report.heading("Not scored")
        rows = [(system_label(*row[:2]), row.utterance, row.metric, row.value) for row in unscored[:MOST_UNSCORED_ROWS]]
        title = f"{len(rows)} of {len(unscored)}; each score folder's unscored.tsv has them all"
        report.table(title, ["System", "Utterance", "Metric", "Reason"], rows)
    return report.blocks


def markdown(blocks: Sequence[Block]) -> str:
    """Without the pictures, so that the file stands alone."""
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"## {_escape(block.text)}")
        elif isinstance(block, Paragraph):
            parts.append(_escape(block.text))
        elif isinstance(block, Table):
            parts.append(f"{_escape(block.title)}:\n\n{_markdown_table(block)}")
    return "\n\n".join(parts) + "\n"


def _markdown_table(table: Table) -> str:
    rows = [[_escape(cell) for cell in row] for row in (table.header, *table.rows)]
    columns = []
    for cells, numeric in zip(zip(*rows, strict=True), table.numeric, strict=True):
        width = max(3, *map(len, cells))
        head, *body = (cell.rjust(width) if numeric else cell.ljust(width) for cell in cells)
        columns.append([head, "-" * (width - 1) + (":" if numeric else "-"), *body])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def _escape(text: str) -> str:
    """Markdown's punctuation. An underscore inside a word has no meaning there, and is left as it is."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^#", r"\\\g<0>", " ".join(text.split()))


def _template() -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.from_string(Path(__file__).with_name("report.html.j2").read_text(encoding="utf-8"))
