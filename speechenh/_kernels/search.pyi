from speechenh.arrays import Floats, Ints

def viterbi(
    scores: Floats,
    scale: float,
    columns: Ints,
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
    scores: Floats,
    scale: float,
    columns: Ints,
    loops: Floats,
    offsets: Ints,
    targets: Ints,
    weights: Floats,
    starts: Ints,
    finals: Floats,
    beam: float,
) -> tuple[Floats, float, bool]: ...
