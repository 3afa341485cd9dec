"""The HMM steps against Kaldi's binaries on GRID s1, one job each, in CPU seconds with every process start counted.

Both train on the same features, to 5-state triphones of the same size. Kaldi follows its usual scripts, with the
monophone schedule shortened and silence words at both ends, without which its flat start loses the silence.
Its triphones take the usual 34 passes; ours take the 8 that the steps default to.
"""

import math
import resource
import shlex
import subprocess
import sys
from pathlib import Path

from benchmarks.table import Row
from speechenh.data.datadir import read_data_dir, write_data_dir
from speechenh.hmm.grammar import Grammar, read_grammar, word_loop
from speechenh.hmm.lexicon import SILENCE, Lexicon, phones_of, read_lexicon
from speechenh.io.audio import read_mono, write_audio
from speechenh.io.text import read_table, write_table
from speechenh.metrics.accuracy import accuracy

ROOT = Path(__file__).resolve().parent.parent
CONF = ROOT / "recipes/grid/conf"
STATES, LEAVES, GAUSSIANS, MONO_GAUSSIANS = 5, 696, 3000, 400
FEATS = "scp:train/feats.scp"
SCALES = "--transition-scale=1.0 --self-loop-scale=0.1"
ALIGN = f"gmm-align-compiled {SCALES} --acoustic-scale=0.1 --beam=10 --retry-beam=40"
ALIGN_OURS = "speechenh-tool hmm decode tri/final.npz train aligned --adapt none --graph transcript"

KALDI_TRAINING = f"""
align() {{ {ALIGN} $1 ark:graphs {FEATS} ark:ali; }}
update() {{ gmm-acc-stats-ali $1 {FEATS} ark:ali acc; gmm-est --power=0.25 --mix-up=$2 ${{3:-}} $1 acc $1; }}
gmm-init-mono "--train-feats=ark:subset-feats --n=10 {FEATS} ark:- |" topo 46 mono.mdl mono.tree
compile-train-graphs mono.tree mono.mdl plain.fst ark:padded.int ark:graphs
align-equal-compiled ark:graphs {FEATS} ark:ali
update mono.mdl 0 --min-gaussian-occupancy=3
compile-train-graphs mono.tree mono.mdl words.fst ark:text.int ark:graphs
for pass in 1 2 3 4 5; do align mono.mdl; update mono.mdl $(({MONO_GAUSSIANS} * pass / 5)); done
align mono.mdl
acc-tree-stats --ci-phones=1 mono.mdl {FEATS} ark:ali tree.acc
cluster-phones tree.acc sets.int questions.int
compile-questions topo questions.int questions.qst
build-tree --max-leaves={LEAVES} --cluster-thresh=0 tree.acc roots.int questions.qst topo tri.tree
gmm-init-model tri.tree tree.acc topo tri.mdl
convert-ali mono.mdl tri.mdl tri.tree ark:ali ark:converted; mv converted ali
compile-train-graphs tri.tree tri.mdl words.fst ark:text.int ark:graphs
for pass in $(seq 34); do
  if ((pass % 10 == 0)); then align tri.mdl; fi
  update tri.mdl $((pass < 25 ? {LEAVES} + ({GAUSSIANS} - {LEAVES}) * pass / 25 : {GAUSSIANS}))
done
"""
OUR_TRAINING = f"""
"$ROOT/steps/train_mono.sh" --lexicon "$CONF/lexicon.txt" --gaussians {MONO_GAUSSIANS} train mono
"$ROOT/steps/train_triphones.sh" --leaves {LEAVES} --gaussians {GAUSSIANS} mono/final.npz train tri
"""


def cpu_seconds(script: str, folder: Path) -> float:
    """Run a shell script on one thread, logging to `folder`/log."""
    preamble = (
        f"set -eo pipefail; ROOT={shlex.quote(str(ROOT))}; CONF={shlex.quote(str(CONF))}\n"
        f"export PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH\n"
        "export SPEECHENH_NJ=1 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1\n"
    )
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with (folder / "log").open("a") as log:
        subprocess.run(["bash", "-c", preamble + script], cwd=folder, stdout=log, stderr=log, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def prepare_audio(corpus: Path, folder: Path) -> None:
    """Kaldi reads only 16-bit WAV, so both sides get that."""
    cpu_seconds(f'python "$ROOT/recipes/grid/local/prepare.py" {shlex.quote(str(corpus))} corpus --speakers s1', folder)
    for part in ("train", "test"):
        data = read_data_dir(folder / "corpus/s1" / part)
        files = {key: folder / "wav" / f"{key}.wav" for key in data.ids}
        for key, file in files.items():
            write_audio(file, *read_mono(data.audio(key)), "PCM_16")
        write_data_dir(folder / f"{part}_audio", data.tables | {"wav.scp": {key: str(files[key]) for key in files}})


def prepare_kaldi(folder: Path, lexicon: Lexicon, symbols: list[str]) -> None:
    """Kaldi's lang files. `symbols` holds the phones from 1, then the words; the phone loop's words are phones."""
    phones = phones_of(lexicon)
    numbers = range(1, len(phones) + 1)

    def write(name: str, lines: list[str]) -> None:
        (folder / name).write_text("".join(f"{line}\n" for line in lines))

    def write_fst(name: str, arcs: list[tuple[int, int, str, str, float]], finals: set[int]) -> None:
        lines = [f"{a} {b} {symbols.index(read)} {symbols.index(said)} {cost}" for a, b, read, said, cost in arcs]
        write(f"{name}.txt", [*lines, *map(str, finals)])
        cpu_seconds(f"fstcompile {name}.txt | fstarcsort --sort_type=olabel >{name}.fst", folder)

    def write_grammar(name: str, grammar: Grammar) -> None:
        write_fst(name, [(a, b, word, word, -weight) for a, b, word, weight in grammar.arcs], grammar.finals)

    states = [
        f"<State> {i} <PdfClass> {i} <Transition> {i} 0.75 <Transition> {i + 1} 0.25 </State>" for i in range(STATES)
    ]
    head = f"<Topology> <TopologyEntry> <ForPhones> {' '.join(map(str, numbers))} </ForPhones>"
    write("topo", [head, *states, f"<State> {STATES} </State> </TopologyEntry> </Topology>"])
    write("sets.int", list(map(str, numbers)))
    write("roots.int", [f"shared split {number}" for number in numbers])
    arcs = [(0, 0, SILENCE, "<eps>", math.log(2))]
    for word, (pronunciation,) in (lexicon | {"<sil>": [SILENCE]}).items():
        spelling = pronunciation.split()
        path = [0, *range(len(arcs), len(arcs) + len(spelling) - 1), 0]
        arcs += [(*path[i : i + 2], phone, "<eps>" if i else word, 0.0) for i, phone in enumerate(spelling)]  # type: ignore[misc]
    write_fst("words", arcs, {0})
    write_fst("plain", arcs[1:], {0})  # optional silence beside silence words cannot be determinised
    write_fst("phones", [(0, 0, phone, phone, 0.0) for phone in phones], {0})
    write_grammar("grammar", read_grammar(CONF / "grammar.txt"))
    write_grammar("loop", word_loop(phones))
    for name, padding in (("text.int", []), ("padded.int", ["<sil>"] * 6)):
        texts = {key: [*padding, *text.split(), *padding] for key, text in read_table(folder / "train/text").items()}
        write_table(folder / name, {key: " ".join(str(symbols.index(word)) for word in texts[key]) for key in texts})


def run(peers: Path, data: Path, work: Path) -> list[Row]:
    folder = work.absolute() / "kaldi"
    folder.mkdir(parents=True, exist_ok=True)
    lexicon = read_lexicon(CONF / "lexicon.txt")
    symbols = ["<eps>", *phones_of(lexicon), "<sil>", *lexicon]

    def race(title: str, peer: str, ours: str, theirs: str) -> Row:
        return Row(title, f"Kaldi {peer}", cpu_seconds(ours, folder), cpu_seconds(theirs, folder))

    def decoding(unit: str, options: str, graph: str, beam: int) -> Row:
        cpu_seconds(f"compile-graph {SCALES} tri.tree tri.mdl {graph} HCLG.fst", folder)
        row = race(
            "", "",
            f"speechenh-tool hmm decode tri/final.npz test {unit} --adapt none {options}",
            f"gmm-decode-faster --beam={beam} --acoustic-scale=0.1 tri.mdl HCLG.fst scp:test/feats.scp ark,t:heard",
        )  # fmt: skip
        truth = {key: text.split() for key, text in read_table(folder / "test/text").items()}
        if unit == "phones":
            truth = {key: " ".join(lexicon[word][0] for word in truth[key]).split() for key in truth}
        ours = {key: text.split() for key, text in read_table(folder / unit / unit).items()}
        theirs = {key: [symbols[int(i)] for i in text.split()] for key, text in read_table(folder / "heard").items()}
        scores = [
            f"{accuracy(truth.values(), ([x for x in heard.get(key, []) if x != SILENCE] for key in truth)):.1f}%"
            for heard in (ours, theirs)
        ]
        title = "Decoding 200 sentences, " + ("phone loop" if unit == "phones" else "grammar")
        return Row(title, "Kaldi gmm-decode-faster", row.our_seconds, row.peer_seconds, *scores)

    prepare_audio(data.absolute() / "grid", folder)
    features = race(
        "MFCCs and deltas of 1000 sentences", "compute-mfcc-feats",
        "for x in train test; do speechenh-tool hmm features ${x}_audio $x --window fixed --voice=false; done",
        "for x in train test; do compute-mfcc-feats --frame-shift=5 --num-ceps=23 --use-energy=false --dither=0 "
        "scp:${x}_audio/wav.scp ark:- | add-deltas --delta-order=1 --delta-window=4 ark:- ark:$x.ark; done",
    )  # fmt: skip
    prepare_kaldi(folder, lexicon, symbols)
    return [
        features,
        race("Flat start to triphones, 800 sentences", "gmm-* training", OUR_TRAINING, KALDI_TRAINING),
        race(
            "Aligning 800 sentences (Kaldi's graphs compiled beforehand)", "gmm-align-compiled",
            ALIGN_OURS,
            f"{ALIGN} tri.mdl ark:graphs {FEATS} ark:ali",
        ),
        race(
            "Aligning 800 sentences from their transcripts", "compile-train-graphs, gmm-align-compiled",
            ALIGN_OURS,
            "compile-train-graphs tri.tree tri.mdl words.fst ark:text.int ark:- | "
            f"{ALIGN} tri.mdl ark:- {FEATS} ark:ali",
        ),
        decoding("phones", "--graph phones", "phones.fst loop.fst", 16),
        decoding("text", '--graph grammar --grammar "$CONF/grammar.txt"', "words.fst grammar.fst", 24),
    ]  # fmt: skip
