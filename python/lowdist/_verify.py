"""Independent checks of results."""

from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import as_points
from lowdist._hdbscan import Hdbscan
from lowdist._run import DEFAULT_MEMORY, Progress, run_options
from lowdist._tree import SpanningTree


def verify(
    result: SpanningTree | Hdbscan,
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
    if not isinstance(result, SpanningTree | Hdbscan):
        raise ValueError(f"result must be a result from lowdist, but it is {type(result).__name__}")
    run = run_options(search, seed, threads, memory, progress)
    if isinstance(result, Hdbscan):
        _core.verify_hdbscan(result, as_points(X, result.tree.metric), bool(brute), run)
    else:
        _core.verify_tree(result, as_points(X, result.metric), bool(brute), run)
    return True
