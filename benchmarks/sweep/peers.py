# mypy: disable-error-code="import-not-found, import-untyped"
"""The peers of the sweep. Each takes a call's arguments, and returns the function to time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import optimize, sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree, distance

from benchmarks.datasets import Array
from benchmarks.job import Job
from benchmarks.suites import _linkage_calls as trees
from benchmarks.suites import centers, facility, means, pairs, robust, stream, transport
from benchmarks.suites import sets_and_strings as items

Timed = Callable[[], Any]
Peer = Callable[..., Timed]
Peers = dict[str, Peer]  # By name, the likely winner first.


def adapted(adapter: Callable[..., Job], dtype: Any = None, **options: Any) -> Peer:
    """From the benchmarks' own adapter. The rows are converted off the clock."""
    return lambda X, *rest: adapter(np.asarray(X, dtype), *rest, **options).timed


def stacked(adapter: Callable[..., Job]) -> Peer:
    """For an adapter that splits its rows into two sets."""
    return lambda A, B: adapter(np.vstack([A, B])).timed


def plain(function: Callable[..., Any]) -> Peer:
    return lambda *arguments: partial(function, *arguments)


def flat_search(X: Array, k: int) -> Timed:
    from faiss import knn

    rows = np.asarray(X, np.float32)
    return lambda: knn(rows[::10], rows, k)


def tree_search(X: Array, k: int) -> Any:
    return KDTree(X, balanced_tree=False).query(X[::10], k)


def near_groups(X: Array, radius: float) -> Any:
    links = KDTree(X, balanced_tree=False).query_pairs(radius, output_type="ndarray")
    matrix = sparse.coo_array((np.ones(len(links)), links.T), (len(X), len(X)))
    return csgraph.connected_components(matrix, directed=False)


def gram_cut(X: Array, sides: Array) -> float:
    from sklearn.metrics import euclidean_distances

    blocks = np.array_split(X[sides == 0], len(X) // 500 + 1)
    return float(sum(euclidean_distances(block, X[sides == 1]).sum() for block in blocks))


def reduced(X: Array) -> int:
    return min(int(X.shape[1]) // 4 + 1, 64)


def gaussian_map(X: Array) -> Any:
    from sklearn.random_projection import GaussianRandomProjection

    return GaussianRandomProjection(reduced(X)).fit_transform(X)


def symscan_pairs(strings: list[str]) -> Any:
    from symscan import get_neighbors_within

    return get_neighbors_within(strings, 2)


def nearest_edits(strings: list[str]) -> Any:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    return cdist(strings, strings, scorer=Levenshtein.distance, dtype=np.int16).argmin(axis=1)


def all_hausdorff(sets: list[Array]) -> Any:
    rows, starts = np.vstack(sets), np.cumsum([0, *map(len, sets[:-1])])

    def distances(own: Array) -> Any:
        table = distance.cdist(own, rows, "sqeuclidean")
        outward = np.minimum.reduceat(table, starts, axis=1).max(axis=0)
        return np.maximum(outward, np.maximum.reduceat(table.min(axis=0), starts))

    return [np.argpartition(distances(own), 2)[:3] for own in sets]


def all_matchings(sets: list[Array]) -> Any:
    tables = (distance.cdist(own, other) for at, own in enumerate(sets) for other in sets[:at])
    return [table[optimize.linear_sum_assignment(table)].sum() for table in tables]


def sign_bits(X: Array) -> Timed:
    from faiss import IndexLSH

    rows = np.asarray(X, np.float32)
    return lambda: IndexLSH(X.shape[1], 256).sa_encode(rows)


def median_fit(A: Array, b: Array) -> Any:
    from statsmodels.regression.quantile_regression import QuantReg

    return QuantReg(b, A).fit(0.5)


def leverage(A: Array) -> Any:
    return np.square(np.linalg.qr(A)[0]).sum(axis=1)


def randomized_rank(A: Array) -> Any:
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(A, 1, random_state=0)


def spgl1_pursuit(A: Array, y: Array) -> Any:
    from spgl1 import spg_bp

    return spg_bp(A, y)


def duckdb(question: str) -> Peers:
    def prepare(keys: Array) -> Timed:
        updates = np.column_stack([keys, np.ones_like(keys)])
        return stream.duckdb_number(updates, question, stored=True).timed

    return {"DuckDB, exact": prepare}


def components(edges: Array) -> Any:
    matrix = sparse.coo_array((np.ones(len(edges)), edges.T), (len(edges) // 4,) * 2)
    return csgraph.connected_components(matrix, directed=False)


def networkx_spanner(G: Any) -> Timed:
    import networkx

    return partial(networkx.spanner, networkx.Graph(G), 3, "weight", seed=0)


TREE = {"quitefastmst": adapted(trees.quitefastmst_tree, float)}
DENSE_TREE = {
    "quitefastmst, the tree alone": adapted(trees.quitefastmst_tree, float, min_samples=5)
}
LINKAGE = {"fastcluster": adapted(trees.fastcluster_vector, metric="cityblock")}
GREEDY = {"NumPy": adapted(centers.numpy_order, np.float32, k=100)}
PAM = {"FasterPAM": adapted(facility.faster_pam, np.float32, k=10)}
CONVERGED_MEANS = {"scikit-learn": adapted(means.sklearn_means, k=10)}
MEANS = {"faiss": adapted(means.faiss_means, np.float32, k=10)} | CONVERGED_MEANS
CUT = {"NumPy": adapted(means.numpy_cut)}
CUT_VALUE = {"scikit-learn": plain(gram_cut)}
PROJECTION = {"scikit-learn": plain(gaussian_map)}
DISTORTION = {"SciPy": plain(lambda X, Y: distance.pdist(Y) / distance.pdist(X))}
KNN = {"faiss": adapted(trees.faiss_knn, np.float32, k=10), "SciPy": adapted(trees.scipy_knn, k=10)}
SEARCH: Peers = {"faiss": partial(flat_search, k=10), "SciPy": plain(partial(tree_search, k=10))}
JOIN = {"faiss": adapted(pairs.faiss_join, np.float32), "SciPy": adapted(pairs.scipy_join)}
GROUPS = {"SciPy": plain(near_groups)}
STRING_JOIN = {"symscan": plain(symscan_pairs)}
NEAREST_STRINGS = {"rapidfuzz": plain(nearest_edits)}
MATCHING = {"SciPy": stacked(transport.scipy_matching), "POT": stacked(transport.pot_emd)}
HAUSDORFF = {
    "SciPy, early break": stacked(items.early_break_hausdorff),
    "SciPy, tree": stacked(items.tree_hausdorff),
}
NEAREST_SETS = {"SciPy": plain(all_hausdorff)}
NEAREST_MATCHINGS = {"SciPy": plain(all_matchings)}
SIGN_BITS = {"faiss": sign_bits}
LSTSQ = {"NumPy": plain(np.linalg.lstsq)}
MEDIAN = {"statsmodels": plain(median_fit)}
HUBER = {"SciPy": plain(robust.minimize_huber)}
LEVERAGE = {"NumPy": plain(leverage)}
LOW_RANK = {"scikit-learn": plain(randomized_rank)}
PRODUCT = {"NumPy, exact": plain(lambda X: X.T @ X)}
PURSUIT = {"spgl1": plain(spgl1_pursuit)}
FREQUENT = {"DataSketches": lambda keys: stream.datasketches_top(np.c_[keys, keys], False).timed}
COMPONENTS = {"SciPy, with no deletions": plain(components)}
SPANNER = {"NetworkX": networkx_spanner}
ALL_DISTANCES = {"SciPy, all pairs": plain(csgraph.dijkstra)}
