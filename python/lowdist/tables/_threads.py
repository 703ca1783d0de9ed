"""Spreads Arrow's kernels, which each use one core and release the GIL, over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

_Result = TypeVar("_Result")


def in_order(function: Callable[[int], _Result], items: Iterable[int]) -> Iterator[_Result]:
    """As `map`, with errors in the same order. It runs ahead by only one item for each thread."""
    ahead: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for item in items:
            ahead.append(pool.submit(function, item))
            if len(ahead) > pa.cpu_count():
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
