"""The paper's table 2, its three figures and its claims. Figures are means over the speakers."""

import math

from speechenh.report.content import Report, number
from speechenh.report.results import Results

PUBLISHED = {  # table 2: accuracy, PESQ, NCM
    "RAW": (math.nan, 3.52, 0.98),
    "WORD_F": (100.0, 2.63, 0.77),
    "WORD_G": (99.92, 2.63, 0.77),
    "WORD_N": (98.58, 2.63, 0.77),
    "TRI_F": (100.0, 2.74, 0.80),
    "TRI_G": (99.79, 2.44, 0.73),
    "TRI_N": (98.83, 2.44, 0.73),
    "MONO_F": (100.0, 2.41, 0.70),
    "MONO_G": (97.78, 2.20, 0.65),
    "MONO_N": (74.90, 2.22, 0.64),
}
ACCURACY = ["word_acc", "phone_acc"]
TITLES = {"pesq": "PESQ", "ncm": "NCM", "sir": "SIR", "sdr": "SDR"}
FIGURE_1 = {
    "none": "CLEAN",
    "logadd": "ADAPT, log-add",
    "phase": "ADAPT, phase-averaged",
    "vts": "ADAPT, VTS and EM",
    "match": "MATCH",
}


def extend(report: Report) -> None:
    whole = report.results.where(trimmed=None)
    clean, noisy = whole.where(noise="clean"), whole.without(noise="clean")
    adaptation = noisy.where(system="TRI_N", metric="pesq").distinct("adapt")[0]
    enhanced = noisy.where(adapt=[adaptation, None], grammar=None)
    add_table_2(report, clean)
    add_figure_1(report, noisy)
    add_figures_2_and_3(report, enhanced)
    add_guided(report, noisy.where(system="guided", metric="pesq"))
    add_trimmed(report, report.results.where(trimmed="yes"))
    add_claims(report, clean.where(loop=None, pitch=None), noisy, enhanced, adaptation)
    first = f"speaker={whole.distinct('speaker')[0]}"
    report.examples = [
        example
        for example in report.examples
        if not example.variant or (first in example.variant.split(",") and "trimmed" not in example.variant)
    ]


def add_table_2(report: Report, clean: Results) -> None:
    report.heading("Table 2: clean input")
    rows = []
    for system, published in PUBLISHED.items():
        own = clean.where(system=system, loop=None, pitch=None)
        measured = own.mean(metric=ACCURACY), own.mean(metric="pesq"), own.mean(metric="ncm")
        rows.append([system, *(value for pair in zip(measured, published, strict=True) for value in pair)])
    header = ["System", "Accuracy, %", "Published", "PESQ", "Published", "NCM", "Published"]
    report.table("F is forced alignment, G the grammar, N no grammar", header, rows)
    variants: dict[str, dict[str, str | None]] = {
        "Uniform phone loop": {"loop": None, "pitch": None},
        "Only triphones seen in training": {"loop": "seen-triphones"},
        "Phone bigram": {"loop": "bigram"},
        "Uniform phone loop, pitch from the HMMs": {"pitch": "hmm"},
    }
    tri = clean.where(system="TRI_N")
    rows = [[name, *(tri.mean(metric=one, **keys) for one in ("phone_acc", "pesq"))] for name, keys in variants.items()]
    report.table("Variants of TRI_N", ["Variant", "Phone accuracy, %", "PESQ"], rows)


def add_figure_1(report: Report, noisy: Results) -> None:
    report.heading("Figure 1: noise adaptation")
    tri = noisy.where(system="TRI_N", metric="phone_acc")
    rows = [row._replace(system=name) for method, name in FIGURE_1.items() for row in tri.where(adapt=method)]
    report.text("MATCH is a reference: its models were trained in the test noise at the test SNR.")
    add_panels(report, "Phone accuracy of TRI_N", Results(rows))


def add_figures_2_and_3(report: Report, enhanced: Results) -> None:
    report.heading("Figure 2: models and grammars in noise")
    accuracies = [row._replace(metric="Accuracy, %") for row in enhanced.where(metric=ACCURACY)]
    add_panels(report, "Decoding accuracy", Results(accuracies))
    for metric, title in TITLES.items():
        if metric == "sir":
            report.heading("Figure 3: interference and distortion")
        add_panels(report, title, enhanced.where(metric=metric))


def add_panels(report: Report, title: str, results: Results) -> None:
    report.lines(title, results, series="system", panels="noise")
    add_table(report, title, results)


def add_table(report: Report, title: str, results: Results) -> None:
    """A row for each system, and a column for each noise and SNR."""
    conditions = [
        (noise, snr) for noise in results.distinct("noise") for snr in results.where(noise=noise).distinct("snr")
    ]
    header = ["System", *(noise if snr == "inf" else f"{noise} {snr} dB" for noise, snr in conditions)]
    rows = [
        [system, *(results.mean(system=system, noise=noise, snr=snr) for noise, snr in conditions)]
        for system in results.distinct("system")
    ]
    report.table(title, header, rows, decimals=2 if results.where(metric=["pesq", "ncm"]) else 1)


def add_guided(report: Report, guided: Results) -> None:
    report.heading("Guided filtering")
    report.text("Not in the paper: the same triphones as the prior of a filter. Above, it runs without the grammar.")
    bound = [row._replace(system="guided, with the grammar") for row in guided.where(grammar="yes")]
    add_table(report, "PESQ", Results([*guided.where(grammar=None), *bound]))


def add_trimmed(report: Report, trimmed: Results) -> None:
    if trimmed:
        report.heading("Trimmed sentences")
        report.text(
            "Trained and tested on the first speaker's sentences cut to 10 ms of silence at each end, as the official "
            "download has them. With no silence in the file, the same SNR means more noise during the speech."
        )
        for metric, title in {"phone_acc": "Phone accuracy", "pesq": "PESQ", "ncm": "NCM"}.items():
            add_table(report, title, trimmed.where(metric=metric))


def add_claims(report: Report, clean: Results, noisy: Results, enhanced: Results, adaptation: str) -> None:
    def above(text: str, results: Results, metric: str, system: str, other: str) -> None:
        ours, theirs = (results.mean(system=one, metric=metric) for one in (system, other))
        report.claim_above(text, ours, theirs, f"{TITLES[metric]} of {system} and {other}")

    def near(text: str, value: float, other: float, margin: float, what: str) -> None:
        held = None if math.isnan(value - other) else value >= other - margin
        report.claim(text, held, f"{what}: {number(value, 2)} against {number(other, 2)}; allowed {margin:g} less")

    none, adapted, match = (
        noisy.mean(system="TRI_N", metric="phone_acc", adapt=method) for method in ("none", adaptation, "match")
    )
    report.claim_above("Adaptation improves decoding in noise", adapted, none, "Phone accuracy", 1)
    near("Adaptation is about as good as matched training", adapted, match, 5, "Phone accuracy")
    for where, results in (("on clean input", clean), ("in noise", enhanced)):
        free, bound = (results.mean(system=system, metric="pesq") for system in ("TRI_N", "TRI_G"))
        near(f"Dropping the grammar costs almost no quality {where}", free, bound, 0.1, "PESQ of TRI_N and TRI_G")
    above("Triphones resynthesise better than monophones", enhanced, "pesq", "TRI_N", "MONO_N")
    for noise in enhanced.distinct("noise"):
        for snr in enhanced.where(snr=[-5, 0]).distinct("snr"):
            for metric, quality in (("pesq", "quality"), ("ncm", "intelligibility")):
                text = f"Resynthesis has higher {quality} than log-MMSE in {noise} at {snr} dB"
                above(text, enhanced.where(noise=noise, snr=snr), metric, "TRI_N", "logmmse")
    above("Log-MMSE has higher quality at 10 dB", enhanced.where(snr=10), "pesq", "logmmse", "TRI_N")
    above("Resynthesis removes more noise than log-MMSE", enhanced, "sir", "TRI_N", "logmmse")
    above("Resynthesis distorts more than log-MMSE", enhanced, "sdr", "logmmse", "TRI_N")
