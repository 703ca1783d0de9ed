"""Independent checks of results."""

from numpy.typing import ArrayLike

from lowdist._result import PairResult, Result
from lowdist._run import DEFAULT_MEMORY, Progress, run_options


def verify(
    result: Result | PairResult,
    X: ArrayLike,
    Y: ArrayLike | None = None,
    *,
    brute: bool = False,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> bool:
    """Check every claim of `result` against `X`. Return True, or raise `ValueError` with the cause.

    A result about two inputs needs both: `verify(result, A, B)`.

    The check uses the solver's neighbour search but none of its logic. With `brute=True` it
    compares all pairs in plain loops instead, in quadratic time.

    For HDBSCAN it also checks the condensed tree, and then selects the clusters from it again.
    """
    run = run_options(search, seed, threads, memory, progress)
    kind = type(result).__name__
    if isinstance(result, PairResult):
        if Y is None:
            raise ValueError(f"a {kind} comes from two inputs, so verify needs both")
        result._verify(X, Y, bool(brute), run)
    elif isinstance(result, Result):
        if Y is not None:
            raise ValueError(f"a {kind} comes from one input, but verify was given two")
        result._verify(X, bool(brute), run)
    else:
        raise ValueError(f"result must be a lowdist result with a certificate, but it is {kind}")
    return True
