# mypy: disable-error-code="import-not-found, import-untyped"
"""Graph sketches, spanners and distance oracles. The points are rows of edges."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks import checks, datasets
from benchmarks.case import Case, faster
from benchmarks.datasets import Array
from benchmarks.job import Job
from benchmarks.measure import Contender, Measurement, measure

QUERIES = 100_000
CHECKED = 200


def _matrix(X: Array, hops: bool = False) -> Any:
    from scipy import sparse

    n, weights = X[:, :2].max() + 1, np.ones(len(X)) if hops or X.shape[1] == 2 else X[:, 2]
    half = sparse.csr_array((weights.astype(float), X[:, :2].T.astype(np.int32)), (n, n))
    return half + half.T


def _pairs(n: int, count: int = QUERIES) -> Array:
    return np.random.default_rng(0).integers(n, size=(count, 2))


def lowdist_sketch(X: Array, memory: int) -> Job:
    import lowdist as ld

    edges, counts = X[:, :2].copy(), X[:, 2].copy()

    def timed() -> Any:
        sketch = ld.graph.Connectivity(int(edges.max()) + 1)
        sketch.update(edges, counts, memory=memory)
        return sketch.forest()

    return Job(timed, lambda forest: {"forest": forest})


def lowdist_spanner(X: Array, stretch: int, method: str) -> Job:
    import lowdist as ld

    G = _matrix(X)
    return Job(
        lambda: ld.graph.spanner(G, stretch, method=method),
        lambda H: {"edges": np.column_stack(H.nonzero())},
    )


def networkx_spanner(X: Array, stretch: int) -> Job:
    import networkx as nx

    G = nx.Graph(X.tolist())
    return Job(lambda: nx.spanner(G, stretch, seed=0), lambda H: {"edges": np.array(H.edges)})


def lowdist_queries(X: Array, hops: bool) -> Job:
    import lowdist as ld

    G = _matrix(X, hops)
    u, v = _pairs(G.shape[0]).T
    return Job(lambda: ld.graph.DistanceOracle(G).query(u, v), lambda found: {"distances": found})


def networkit_queries(X: Array) -> Job:
    import networkit as nk

    G = nk.GraphFromCoo(tuple(X[:, :2].T.copy()), n=X[:, :2].max() + 1)
    pairs = _pairs(G.numberOfNodes()).tolist()

    def timed() -> list[int]:
        labels = nk.distance.PrunedLandmarkLabeling(G)
        labels.run()
        return [labels.query(u, v) for u, v in pairs]

    return Job(timed, lambda found: {"distances": np.array(found, float)})


def _dijkstra(G: Any, pairs: Array) -> Array:
    """One search for each distinct source."""
    from scipy.sparse.csgraph import dijkstra

    sources, rows = np.unique(pairs[:, 0], return_inverse=True)
    found = np.empty(len(pairs))
    for first in range(0, len(sources), 256):
        own = rows // 256 == first // 256
        table = dijkstra(G, indices=sources[first : first + 256])
        found[own] = table[rows[own] - first, pairs[own, 1]]
    return found


def scipy_queries(X: Array) -> Job:
    G = _matrix(X)
    return Job(partial(_dijkstra, G, _pairs(G.shape[0])), lambda found: {"distances": found})


def same_forest(ours: Measurement, peers: list[Measurement]) -> str:
    if any(not np.array_equal(peer.answer["forest"], ours.answer["forest"]) for peer in peers):
        raise checks.Disagreement("the forests differ")
    return f"a forest of {len(ours.answer['forest']):,} edges"


def within_stretch(dataset: str, stretch: int, ours: Measurement, peers: list[Measurement]) -> str:
    from scipy.sparse.csgraph import dijkstra

    X, arcs = datasets.load(dataset), ours.answer["edges"]
    H, G = _matrix(arcs), _matrix(X)
    near = dijkstra(H, unweighted=True, limit=stretch)
    if not G[tuple(arcs.T)].all() or np.isinf(near[tuple(X.T)]).any():
        raise checks.Disagreement("an edge is new, or is stretched too far")
    theirs = "".join(f" against {len(peer.answer['edges']):,}" for peer in peers)
    return f"{len(arcs) // 2:,} edges{theirs}; stretch checked on every edge"


def true_distances(dataset: str, hops: bool, ours: Measurement, peers: list[Measurement]) -> str:
    G, found = _matrix(datasets.load(dataset), hops), ours.answer["distances"]
    truths = [peer.answer["distances"] for peer in peers]
    truths.append(_dijkstra(G, _pairs(G.shape[0])[:CHECKED]))
    if any((found[: len(truth)] != truth).any() for truth in truths):
        raise checks.Disagreement("a distance differs")
    return f"{len(truths[0]):,} distances equal"


def until_far_behind(
    dataset: str, lowdist: Contender, peers: tuple[Contender, ...]
) -> list[Measurement]:
    """The peer takes most of a minute, so it is stopped at twice the target."""
    ours = measure(lowdist, dataset)
    return [ours, *(measure(peer, dataset, 100 * ours.seconds) for peer in peers)]


def cases() -> Iterator[Case]:
    batched = Contender("lowdist", lowdist_sketch, {"memory": 2**30})
    single = Contender("lowdist", lowdist_sketch, {"memory": 0}, "one at a time")
    yield Case("graphs", "toggles-16000000x3", "", batched, (single,), faster(10), same_forest)

    facebook, california = "facebook-88234x2", "california-21693x3"
    networkx = Contender("networkx", networkx_spanner, {"stretch": 3})
    for method, target in [("greedy", faster(30)), ("baswana-sen", None)]:
        ours = Contender("lowdist", lowdist_spanner, {"stretch": 3, "method": method})
        check = partial(within_stretch, facebook, 3)
        yield Case("graphs", facebook, f"{method} spanner", ours, (networkx,), target, check)

    ours = Contender("lowdist", lowdist_queries, {"hops": True})
    for dataset, target in [(california, faster(2)), (facebook, None)]:
        networkit, check = (
            Contender("networkit", networkit_queries),
            partial(true_distances, dataset, True),
        )
        yield Case("graphs", dataset, "hop queries", ours, (networkit,), target, check)
    ours = Contender("lowdist", lowdist_queries, {"hops": False})
    scipy, check = Contender("scipy", scipy_queries), partial(true_distances, california, False)
    timer = partial(until_far_behind, california)
    yield Case("graphs", california, "length queries", ours, (scipy,), faster(50), check, timer)
