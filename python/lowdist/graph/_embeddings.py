"""Points for the vertices of a graph, from their distances to random sets."""

from dataclasses import dataclass
from typing import Any

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._result import counted
from lowdist._run import DEFAULT_MEMORY, Progress, as_integer, as_name, as_real, run_options
from lowdist.graph._inputs import as_graph


@dataclass(eq=False, repr=False)
class Embedding:
    """No two points of a component are farther apart than their vertices."""

    vectors: Floats
    """A row for each vertex."""
    metric: str
    components: Integers
    """A label for each vertex. The points of two components are not comparable."""
    distortion: float
    """`max_ratio` over `min_ratio`. It is infinite if two vertices share a point."""
    min_ratio: float
    """Of a distance between two points to that between their vertices."""
    max_ratio: float
    all_pairs: bool
    """Whether the ratios cover every pair. If not, the true distortion may be higher."""

    def __repr__(self) -> str:
        count, dim = self.vectors.shape
        return (
            f"An embedding of {counted(count, 'node')} in {counted(dim, 'coordinate')} with "
            f"{self.metric} distortion {self.distortion:.4g} on "
            f"{'all' if self.all_pairs else 'sampled'} pairs."
        )


def matousek(
    G: Any,
    stretch: float = 3,
    *,
    dim: int | None = None,
    sources: int | None = None,
    n: int | None = None,
    weight: str = "weight",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Embedding:
    """Embed the vertices for the Chebyshev distance, with a distortion of at most `stretch`.

    Args:
        dim: The most coordinates. The distortion is then whatever is measured.
        sources: Measure from this many random vertices. By default all of up to 20,000, which
            takes quadratic time, and 200 of more.

    The other arguments are those of `spanner`.

    >>> matousek([(0, 1), (1, 2), (2, 3), (3, 0)])
    An embedding of 4 nodes in 4 coordinates with chebyshev distortion 1 on all pairs.
    """
    run, graph = run_options("auto", seed, threads, memory, progress), as_graph(G, n, weight)
    return Embedding(
        **_core.matousek(graph, as_real(stretch, "stretch"), *_sizes(dim, sources), run)
    )


def bourgain(
    G: Any,
    *,
    metric: str = "euclidean",
    dim: int | None = None,
    sources: int | None = None,
    n: int | None = None,
    weight: str = "weight",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Embedding:
    """Embed the vertices for the Euclidean or Manhattan distance, with distortion O(log n).

    `dim` is about 2 (log2 n)^2 by default. The other arguments are those of `matousek`.
    """
    run, graph = run_options("auto", seed, threads, memory, progress), as_graph(G, n, weight)
    return Embedding(**_core.bourgain(graph, as_name(metric, "metric"), *_sizes(dim, sources), run))


def _sizes(dim: int | None, sources: int | None) -> tuple[int | None, int | None]:
    return (
        None if dim is None else as_integer(dim, "dim"),
        None if sources is None else as_integer(sources, "sources"),
    )
