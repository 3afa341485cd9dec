from speechenh.arrays import Floats, Ints

OPERATIONS: tuple[str, ...]

def run(
    program: Ints, runs: Ints, constants: Floats, memory: Floats, given: int, result: int, frames: Floats
) -> None: ...
