"""Independent checks of results."""

from numpy.typing import ArrayLike

from lowdist._result import Result
from lowdist._run import DEFAULT_MEMORY, Progress, run_options


def verify(
    result: Result,
    X: ArrayLike,
    *,
    brute: bool = False,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> bool:
    """Check every claim of `result` against `X`. Return True, or raise `ValueError` with the cause.

    The check uses the solver's neighbour search but none of its logic. With `brute=True` it
    compares all pairs in plain loops instead, in quadratic time.

    For HDBSCAN it also checks the condensed tree, and then selects the clusters from it again.
    """
    if not isinstance(result, Result):
        raise ValueError(f"result must be a result from lowdist, but it is {type(result).__name__}")
    result._verify(X, bool(brute), run_options(search, seed, threads, memory, progress))
    return True
