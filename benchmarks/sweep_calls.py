"""What `benchmarks.sweep` runs: each public call, and the arguments that it makes from points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import lowdist as ld
import numpy as np
import pandas  # type: ignore[import-untyped]  # noqa: F401 (so that no call is timed loading it)
from lowdist import embed, graph, lsh, stream
from scipy import sparse

from benchmarks.datasets import Array

Arguments = tuple[Any, ...]


def points(X: Array) -> Arguments:
    return (X,)


def halves(X: Array) -> Arguments:
    return X[::2].copy(), X[1::2].copy()


def projected(X: Array) -> Arguments:
    return X, X[:, ::2].copy()


def sides(X: Array) -> Arguments:
    return X, np.arange(len(X)) % 2


def radius(X: Array) -> Arguments:
    """One within which a twentieth of the distinct rows have a neighbour."""
    return X, np.quantile(ld.knn(np.unique(X, axis=0), 1, threads=1)[0], 0.05)


def price(X: Array) -> Arguments:
    """An opening cost that pays for a centre to every hundred rows or so."""
    return X, 30 * float(np.median(ld.knn(X, 50, threads=1)[0][:, -1])) + 1e-3


def target(X: Array) -> Arguments:
    return X, X.sum(axis=1) + np.random.default_rng(1).standard_normal(len(X))


def measured(X: Array) -> Arguments:
    """Measurements of a vector with a nonzero for every ten of them."""
    return X.T.copy(), X[: X.shape[1] // 10 + 1].sum(axis=0, dtype=float)


def sets(X: Array) -> Arguments:
    return (np.array_split(X, len(X) // 10),)


def strings(X: Array) -> Arguments:
    letters = (97 + np.floor(2 * X) % 26).astype(np.uint8)
    return (letters.view(f"S{X.shape[1]}").ravel().astype(str).tolist(),)


def keys(X: Array) -> Arguments:
    return (np.floor(X[:, 0] * len(X) / 10).astype(np.int64),)


def unit_box(X: Array) -> Arguments:
    return (0.99 * (X - X.min()) / np.ptp(X),)


def edges(X: Array) -> Arguments:
    """A cycle with chords, four edges to a vertex. Values that crowd together make hubs."""
    vertices = len(X) // 4
    first, steps = np.arange(len(X)) % vertices, keys(X)[0] % vertices
    second = np.where(np.arange(len(X)) < vertices, first + 1, steps) % vertices
    return (np.column_stack([first, np.where(first == second, (first + 1) % vertices, second)]),)


def network(X: Array) -> Arguments:
    one_way = sparse.csr_array((0.01 + np.abs(X[:, -1]), edges(X)[0].T))
    return (one_way + one_way.T,)


def solved(solve: Callable[..., Any], make: Callable[[Array], Arguments] = points) -> Any:
    return lambda X: (solve(*make(X), threads=1), *make(X))


def fed(sketch: Callable[[], Any], question: str, *asked: Any) -> Callable[..., Any]:
    def call(items: Array, threads: int) -> Any:
        filled = sketch()
        filled.update(items, threads=threads)
        return getattr(filled, question)(*asked)

    return call


def asked(build: Callable[..., Any], question: str, *more: Any, **options: Any) -> Any:
    """Builds on the rows, and asks about a tenth of them."""
    return lambda X, *rest, threads: getattr(build(X, *rest, threads=threads), question)(
        X[::10], *more, threads=threads, **options
    )


@dataclass(frozen=True)
class Call:
    run: Callable[..., Any]  # Takes the arguments and `threads`.
    rows: int  # The usual size: about a twentieth of a second.
    columns: int = 17
    arguments: Callable[[Array], Arguments] = points
    command: str = ""  # That does the same job on the table in {}.
    widths: bool = True  # Whether to try other numbers of columns.


def plane(run: Callable[..., Any], rows: int, make: Any = points, command: str = "") -> Call:
    return Call(run, rows, 2, make, command, widths=False)


k_center = partial(ld.k_center, k=20, effort=200)
k_median = partial(ld.k_median, k=10)
k_means = partial(ld.k_means, k=10, bound=True)

CALLS = {
    "spanning_tree": Call(ld.spanning_tree, 10_000, command="cluster {} -k 10"),
    "spanning_tree plane": plane(ld.spanning_tree, 100_000),
    "spanning_tree graph": Call(partial(ld.spanning_tree, method="graph"), 5000),
    "linkage manhattan": Call(partial(ld.linkage, metric="manhattan"), 5000),
    "hdbscan": Call(ld.hdbscan, 8000, command="cluster {} --min-cluster-size 5"),
    "farthest_first": Call(partial(ld.farthest_first, k=100), 200_000),
    "k_center": Call(k_center, 10_000),
    "k_center plane": plane(k_center, 10_000, points, "summarize {} -k 20 --effort 200"),
    "k_center fair": Call(
        lambda X, g, **run: k_center(X, groups=g, quotas="equal", **run), 10_000, 7, sides
    ),
    "k_center outliers": Call(partial(k_center, outliers=20), 5000, 7),
    "facility_location": Call(ld.facility_location, 1000, 17, price),
    "facility_location plane": plane(ld.facility_location, 2000, price),
    "k_median": Call(k_median, 2000),
    "k_median plane": plane(k_median, 2000, points, "facilities {} -k 10"),
    "k_median rows": Call(partial(k_median, sites="rows"), 1000),
    "k_means": Call(partial(k_means, bound=False), 50_000),
    "k_means bound": Call(k_means, 2000),
    "k_means bound plane": plane(k_means, 2000),
    "max_cut": Call(ld.max_cut, 600),
    "cut_value": Call(ld.cut_value, 8000, 17, sides),
    "project": Call(
        partial(ld.project, dim=1), 20_000, 300, command="reduce {} --dim 1 -o out.npy"
    ),
    "distortion": Call(ld.distortion, 3000, 17, projected),
    "intrinsic_dimension": Call(ld.intrinsic_dimension, 10_000),
    "doubling_dimension": Call(ld.doubling_dimension, 5000),
    "target_dimension": Call(partial(ld.target_dimension, problem="spanning_tree"), 1000, 50),
    "knn": Call(partial(ld.knn, k=10), 10_000, command="search {} -k 10"),
    "knn plane": plane(partial(ld.knn, k=10), 100_000),
    "Index.search": Call(asked(ld.Index, "search", 10), 15_000),
    "Index.search recall": Call(asked(ld.Index, "search", 10, recall=0.9), 8000, 50),
    "similar_pairs": Call(ld.similar_pairs, 15_000, 17, radius),
    "near_duplicates plane": plane(ld.near_duplicates, 100_000, radius),
    "similar_strings": Call(partial(ld.similar_strings, max_distance=2), 20_000, 17, strings),
    "nearest_strings": Call(partial(ld.nearest_strings, k=1), 2000, 17, strings),
    "emd": Call(ld.emd, 2000, 17, halves),
    "emd plane": plane(ld.emd, 4000, halves),
    "min_cost_matching": Call(ld.min_cost_matching, 2000, 7, halves),
    "hausdorff": Call(ld.hausdorff, 30_000, 17, halves),
    "nearest_sets": Call(partial(ld.nearest_sets, k=2), 3000, 7, sets),
    "nearest_sets emd": plane(partial(ld.nearest_sets, k=2, distance="emd"), 3000, sets),
    "embed.emd": plane(embed.emd, 30_000, sets),
    "embed.hausdorff": Call(embed.hausdorff, 50_000, 7, sets),
    "embed.hausdorff_grids": plane(embed.hausdorff_grids, 500, sets),
    "embed.block_edit": Call(embed.block_edit, 10_000, 17, strings),
    "embed.edit_l1": Call(embed.edit_l1, 2000, 17, strings),
    "embed.edit_hamming": Call(embed.edit_hamming, 50_000, 17, strings),
    "lsh.Index": Call(asked(lsh.Index, "search", 1), 5000),
    "lsh.BitSketch": Call(lambda X, **run: lsh.BitSketch(X.shape[1]).sketch(X, **run), 50_000),
    "lsh.GridTable": plane(asked(lsh.GridTable, "query"), 10_000, radius),
    "lsh.DecisionTable": Call(
        asked(partial(lsh.DecisionTable, bits=16), "query"), 1000, 17, radius
    ),
    "least_squares": Call(ld.least_squares, 50_000, 50, target),
    "quantile_regression": Call(
        ld.quantile_regression, 50_000, 17, target, "regress {} --target y --quantile 0.5"
    ),
    "robust_regression": Call(ld.robust_regression, 50_000, 17, target),
    "leverage_scores": Call(ld.leverage_scores, 50_000, 50),
    "lewis_weights": Call(ld.lewis_weights, 20_000),
    "sample_rows": Call(partial(ld.sample_rows, count=50), 50_000, 50),
    "low_rank": Call(partial(ld.low_rank, k=1), 10_000, 300),
    "sketch_product": Call(lambda X, **run: ld.sketch_product(X, X, 0.1, **run), 10_000, 300),
    "basis_pursuit": Call(ld.basis_pursuit, 2000, 100, measured),
    "stream.Norm p=1": plane(fed(partial(stream.Norm, 1), "estimate"), 20_000, keys),
    "stream.Norm": plane(fed(stream.Norm, "estimate"), 500_000, keys),
    "stream.Distinct": plane(fed(stream.Distinct, "estimate"), 500_000, keys),
    "stream.HeavyHitters": plane(fed(stream.HeavyHitters, "top"), 200_000, keys),
    "stream.Sampler": plane(fed(stream.Sampler, "sample"), 200_000, keys),
    "stream.Histogram": plane(
        fed(stream.Histogram, "buckets"), 50_000, lambda X: (keys(X)[0] % 2**32,)
    ),
    "stream.Points": plane(fed(stream.Points, "spanning_tree"), 20_000, unit_box),
    "graph.Connectivity": plane(
        lambda E, **run: fed(partial(graph.Connectivity, len(E) // 4), "components")(E, **run),
        50_000,
        edges,
    ),
    "graph.spanner": plane(graph.spanner, 12_000, network),
    "graph.DistanceOracle": plane(partial(graph.DistanceOracle, stretch=5), 4000, network),
    "graph.matousek": plane(partial(graph.matousek, dim=50), 4000, network),
    "graph.bourgain": plane(partial(graph.bourgain, dim=50), 4000, network),
    "verify spanning_tree": Call(ld.verify, 8000, 17, solved(ld.spanning_tree)),
    "verify hdbscan": plane(ld.verify, 30_000, solved(ld.hdbscan)),
    "verify k_center": Call(ld.verify, 10_000, 7, solved(k_center), widths=False),
    "verify k_median": plane(ld.verify, 1000, solved(k_median)),
    "verify emd": plane(ld.verify, 3000, solved(ld.emd, halves)),
    "verify quantile_regression": Call(
        ld.verify, 30_000, 17, solved(ld.quantile_regression, target), widths=False
    ),
}
