"""`map` over a pool, for more items than fit in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def map_ahead(pool: Executor, task: Callable[[Item], Outcome], items: Iterable[Item], ahead: int) -> Iterator[Outcome]:
    """The outcomes in order. Unlike `pool.map`, it takes only `ahead` items beyond the one that it waits for."""
    pending: deque[Future[Outcome]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(task, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
