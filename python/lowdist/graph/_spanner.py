"""Sparse subgraphs with nearly the same distances."""

from typing import Any

import numpy as np

from lowdist import _core
from lowdist._run import DEFAULT_MEMORY, Progress, as_real, run_options
from lowdist.graph._inputs import Graph, as_choice, as_graph

METHODS = ("greedy", "baswana-sen")


def spanner(
    G: Any,
    stretch: float = 3,
    *,
    method: str = "greedy",
    return_stretch: bool = False,
    n: int | None = None,
    weight: str = "weight",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Any:
    """Return a subgraph in which no distance is over `stretch` times as long, whatever the seed.

    It is a symmetric SciPy CSR matrix. For a NetworkX graph whose nodes are not 0 to n - 1, its
    rows are in the order of `list(G)`.

    Args:
        method: "greedy" keeps the fewest edges. "baswana-sen" takes linear time.
        return_stretch: Also return the exact stretch, which is often below the bound.
        n: The number of vertices of an edge array. By default, its largest vertex plus 1.
        weight: The attribute that holds the weights of a NetworkX graph. Edges without it weigh 1.

    >>> spanner([(0, 1), (1, 2), (0, 2)], 2).nnz // 2
    2
    """
    from scipy import sparse

    run, graph = run_options("auto", seed, threads, memory, progress), as_graph(G, n, weight)
    chosen = as_choice(method, "method", METHODS)
    kept = Graph(*_core.spanner(graph, as_real(stretch, "stretch"), chosen, run))
    arcs = np.concatenate([kept.edges, kept.edges[:, ::-1]]).astype(np.int32)
    form = sparse.csr_matrix if isinstance(G, sparse.spmatrix) else sparse.csr_array
    matrix = form((np.tile(kept.weights, 2), tuple(arcs.T)), shape=(kept.vertices,) * 2)
    return (matrix, _core.graph_stretch(graph, kept, run)) if return_stretch else matrix


def stretch(
    G: Any,
    H: Any,
    *,
    n: int | None = None,
    weight: str = "weight",
    threads: int | None = None,
    progress: Progress | None = None,
) -> float:
    """Return the largest ratio, over all pairs, of the distance in the subgraph `H` to that in `G`.

    >>> stretch([(0, 1), (1, 2), (0, 2)], [(0, 1), (1, 2)])
    2.0
    """
    graph = as_graph(G, n, weight)
    subgraph = as_graph(H, graph.vertices, weight, "H", graph.numbering)
    return _core.graph_stretch(
        graph, subgraph, run_options("auto", 0, threads, DEFAULT_MEMORY, progress)
    )
