"""One comparison with a peer, and the Markdown table of them."""

from dataclasses import dataclass

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


@dataclass(frozen=True)
class Row:
    """Seconds that each side took for the same work, in one run at equal threads."""

    work: str
    peer: str
    our_seconds: float
    peer_seconds: float
    our_quality: str = ""
    peer_quality: str = ""


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows))


def markdown(rows: list[Row]) -> str:
    header = ["Work", "Peer", "Ours, s", "Peer's, s", "Times faster", "Our quality", "Peer's quality"]
    cells = [
        [
            row.work,
            row.peer,
            f"{row.our_seconds:.3g}",
            f"{row.peer_seconds:.3g}",
            f"{row.peer_seconds / row.our_seconds:.1f}",
            row.our_quality,
            row.peer_quality,
        ]
        for row in rows
    ]
    return table(header, cells)
