from speechenh.arrays import Floats, Ints

LANES: int

def energies(hops: Floats, windows: Floats, filters: Floats, spans: Ints, out: Floats) -> None: ...
