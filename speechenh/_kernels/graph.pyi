from speechenh.arrays import Bools, Ints

class Expansion:
    pdfs: list[int]
    words: list[int]
    sources: list[int]
    targets: list[int]
    origins: list[int]
    def __init__(self, firsts: Ints, bounds: Ints, leaves: Ints, lefts: Bools, rights: Bools) -> None: ...
    def add(self, arcs: Ints, before: Bools, after: Bools) -> None: ...
    def junction(self, state: int, left: int, right: int) -> int: ...
