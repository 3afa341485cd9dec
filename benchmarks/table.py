"""One comparison with a peer, and the Markdown table of them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """Seconds that each side took for the same work, in one run at equal threads."""

    work: str
    peer: str
    our_seconds: float
    peer_seconds: float
    our_quality: str = ""
    peer_quality: str = ""


def markdown(rows: list[Row]) -> str:
    lines = ["| Work | Peer | Ours, s | Peer's, s | Times faster | Our quality | Peer's quality |", "|---" * 7 + "|"]
    lines += [
        f"| {row.work} | {row.peer} | {row.our_seconds:.3g} | {row.peer_seconds:.3g} "
        f"| {row.peer_seconds / row.our_seconds:.1f} | {row.our_quality} | {row.peer_quality} |"
        for row in rows
    ]
    return "\n".join(lines)
