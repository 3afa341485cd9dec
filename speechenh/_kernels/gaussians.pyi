from speechenh.arrays import Floats, Ints

def component_posteriors(
    features: Floats, scales: Floats, shifts: Floats, constants: Floats, offsets: Ints, pdfs: Ints, sharpness: float
) -> tuple[Ints, Ints, Floats, float]: ...
def accumulate(
    values: Floats, rows: Ints, bins: Ints, weights: Floats, counts: Floats, sums: Floats, squares: Floats
) -> None: ...
