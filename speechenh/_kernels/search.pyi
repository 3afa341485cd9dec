from speechenh.arrays import Floats, Ints

class Likelihoods:
    frames: int
    pdfs: int
    def __init__(self, features: Floats, scales: Floats, shifts: Floats, constants: Floats, offsets: Ints) -> None: ...
    def table(self) -> Floats: ...

def viterbi(
    scores: Likelihoods,
    scale: float,
    pdfs: Ints,
    loops: Floats,
    offsets: Ints,
    targets: Ints,
    weights: Floats,
    starts: Ints,
    finals: Floats,
    beam: float,
    max_active: int,
) -> tuple[Ints, float, bool]: ...
def forward_backward(
    scores: Likelihoods,
    scale: float,
    pdfs: Ints,
    loops: Floats,
    offsets: Ints,
    targets: Ints,
    weights: Floats,
    starts: Ints,
    finals: Floats,
    beam: float,
) -> tuple[Floats, float, bool]: ...
