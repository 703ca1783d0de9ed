"""What the sweep runs: each public call, how its arguments are made, and its peers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import lowdist as ld
import pandas  # type: ignore[import-untyped]  # noqa: F401 (so that no call is timed loading it)
from lowdist import embed, estimators, graph, lsh, stream

from benchmarks.datasets import Array
from benchmarks.sweep import inputs, peers
from benchmarks.sweep.inputs import Arguments, halves, keys, points, radius, sets, strings, target


def solved(solve: Callable[..., Any], make: Callable[[Array], Arguments] = points) -> Any:
    return lambda X: (solve(*make(X)), *make(X))


def fed(sketch: Callable[[], Any], question: str) -> Callable[..., Any]:
    def call(items: Array) -> Any:
        filled = sketch()
        filled.update(items)
        return getattr(filled, question)()

    return call


def asked(build: Callable[..., Any], question: str, *more: Any, **options: Any) -> Any:
    """Builds on the rows, and asks about a tenth of them."""
    return lambda X, *rest: getattr(build(X, *rest), question)(X[::10], *more, **options)


@dataclass(frozen=True)
class Call:
    run: Callable[..., Any]
    rows: int  # The usual size: about a twentieth of a second.
    columns: int = 17
    arguments: Callable[[Array], Arguments] = points
    peers: dict[str, Callable[..., Any]] = field(default_factory=dict)
    widths: bool = True  # Whether to try other numbers of columns.


def plane(run: Callable[..., Any], rows: int, make: Any = points, peers: Any = ()) -> Call:
    return Call(run, rows, 2, make, dict(peers), widths=False)


def fit(model: Any, like: Call) -> Call:
    """An estimator adds only checks and copies, which no width changes."""
    return Call(model.fit, like.rows, like.columns, like.arguments, like.peers, widths=False)


k_center = partial(ld.k_center, k=20, effort=200)
k_median = partial(ld.k_median, k=10)
k_means = partial(ld.k_means, k=10)

CALLS = {
    "spanning_tree": Call(ld.spanning_tree, 10_000, peers=peers.TREE),
    "spanning_tree plane": plane(ld.spanning_tree, 100_000, peers=peers.TREE),
    "spanning_tree graph": Call(partial(ld.spanning_tree, method="graph"), 5000, peers=peers.TREE),
    "linkage manhattan": Call(partial(ld.linkage, metric="manhattan"), 5000, peers=peers.LINKAGE),
    "hdbscan": Call(ld.hdbscan, 8000, peers=peers.DENSE_TREE),
    "farthest_first": Call(partial(ld.farthest_first, k=100), 100_000, peers=peers.GREEDY),
    "k_center": Call(k_center, 10_000),
    "k_center plane": plane(k_center, 10_000),
    "k_center fair": Call(
        lambda X, groups: k_center(X, groups=groups, quotas="equal"), 10_000, 7, inputs.sides
    ),
    "k_center outliers": Call(partial(k_center, outliers=20), 5000, 7),
    "facility_location": Call(ld.facility_location, 1000, 17, inputs.price),
    "facility_location plane": plane(ld.facility_location, 2000, inputs.price),
    "k_median": Call(k_median, 2000, peers=peers.PAM),
    "k_median plane": plane(k_median, 2000, peers=peers.PAM),
    "k_median rows": Call(partial(k_median, sites="rows"), 2000, peers=peers.PAM),
    "k_means": Call(partial(k_means, bound=False), 50_000, peers=peers.CONVERGED_MEANS),
    "k_means eps=0.05": Call(partial(k_means, bound=False, eps=0.05), 50_000, peers=peers.MEANS),
    "k_means bound": Call(partial(k_means, bound=True), 2000),
    "k_means bound plane": plane(partial(k_means, bound=True), 2000),
    "max_cut": Call(ld.max_cut, 1000),
    "max_cut bound=False": Call(partial(ld.max_cut, bound=False), 3000, peers=peers.CUT),
    "cut_value": Call(ld.cut_value, 8000, 17, inputs.sides, peers.CUT_VALUE),
    "project": Call(lambda X: ld.project(X, peers.reduced(X)), 20_000, 300, peers=peers.PROJECTION),
    "distortion": Call(ld.distortion, 3000, 17, inputs.projected, peers.DISTORTION),
    "intrinsic_dimension": Call(ld.intrinsic_dimension, 10_000),
    "doubling_dimension": Call(ld.doubling_dimension, 5000),
    "target_dimension": Call(partial(ld.target_dimension, problem="spanning_tree"), 1000, 50),
    "knn": Call(partial(ld.knn, k=10), 10_000, peers=peers.KNN),
    "knn plane": plane(partial(ld.knn, k=10), 100_000, peers=reversed(peers.KNN.items())),
    "Index.search": Call(asked(ld.Index, "search", 10), 15_000, peers=peers.SEARCH),
    "Index.search recall": Call(asked(ld.Index, "search", 10, recall=0.9), 8000, 50),
    "similar_pairs": Call(ld.similar_pairs, 15_000, 17, radius, peers.JOIN),
    "near_duplicates plane": plane(ld.near_duplicates, 100_000, radius, peers.GROUPS),
    "similar_strings": Call(
        partial(ld.similar_strings, max_distance=2), 20_000, 17, strings, peers.STRING_JOIN
    ),
    "nearest_strings": Call(
        partial(ld.nearest_strings, k=1), 2000, 17, strings, peers.NEAREST_STRINGS
    ),
    "emd": Call(ld.emd, 2000, 17, halves, peers.MATCHING),
    "emd plane": plane(ld.emd, 4000, halves, peers.MATCHING),
    "min_cost_matching": Call(ld.min_cost_matching, 2000, 7, halves, peers.MATCHING),
    "hausdorff": Call(ld.hausdorff, 30_000, 17, halves, peers.HAUSDORFF),
    "nearest_sets": Call(partial(ld.nearest_sets, k=2), 3000, 7, sets, peers.NEAREST_SETS),
    "nearest_sets emd": plane(
        partial(ld.nearest_sets, k=2, distance="emd"), 3000, sets, peers.NEAREST_MATCHINGS
    ),
    "embed.emd": plane(embed.emd, 30_000, sets),
    "embed.hausdorff": Call(embed.hausdorff, 50_000, 7, sets),
    "embed.hausdorff_grids": plane(embed.hausdorff_grids, 500, sets),
    "embed.block_edit": Call(embed.block_edit, 10_000, 17, strings),
    "embed.edit_l1": Call(embed.edit_l1, 2000, 17, strings),
    "embed.edit_hamming": Call(embed.edit_hamming, 50_000, 17, strings),
    "lsh.Index": Call(asked(lsh.Index, "search", 1), 5000),
    "lsh.BitSketch": Call(
        lambda X: lsh.BitSketch(X.shape[1]).sketch(X), 50_000, peers=peers.SIGN_BITS
    ),
    "lsh.GridTable": plane(asked(lsh.GridTable, "query"), 10_000, radius),
    "lsh.DecisionTable": Call(
        asked(partial(lsh.DecisionTable, bits=16), "query"), 1000, 17, radius
    ),
    "least_squares": Call(ld.least_squares, 50_000, 50, target, peers.LSTSQ),
    "quantile_regression": Call(ld.quantile_regression, 50_000, 17, target, peers.MEDIAN),
    "robust_regression": Call(
        partial(ld.robust_regression, threshold=1.345), 50_000, 17, target, peers.HUBER
    ),
    "SubspaceEmbedding": Call(ld.SubspaceEmbedding(500).apply, 50_000, 50),
    "leverage_scores": Call(ld.leverage_scores, 50_000, 50, peers=peers.LEVERAGE),
    "lewis_weights": Call(ld.lewis_weights, 20_000),
    "sample_rows": Call(partial(ld.sample_rows, count=50), 50_000, 50),
    "low_rank": Call(partial(ld.low_rank, k=1), 10_000, 300, peers=peers.LOW_RANK),
    "sketch_product": Call(
        lambda X: ld.sketch_product(X, X, 0.1), 10_000, 300, peers=peers.PRODUCT
    ),
    "basis_pursuit": Call(ld.basis_pursuit, 2000, 100, inputs.measured, peers.PURSUIT),
    "stream.Norm p=1": plane(
        fed(partial(stream.Norm, 1), "estimate"), 500_000, keys, peers.duckdb("l1")
    ),
    "stream.Norm": plane(fed(stream.Norm, "estimate"), 500_000, keys, peers.duckdb("l2")),
    "stream.Distinct": plane(
        fed(stream.Distinct, "estimate"), 500_000, keys, peers.duckdb("distinct")
    ),
    "stream.HeavyHitters": plane(fed(stream.HeavyHitters, "top"), 200_000, keys, peers.FREQUENT),
    "stream.Sampler": plane(fed(stream.Sampler, "sample"), 200_000, keys),
    "stream.Histogram": plane(
        fed(stream.Histogram, "buckets"), 50_000, lambda X: (keys(X)[0] % 2**32,)
    ),
    "stream.Points": plane(fed(stream.Points, "spanning_tree"), 20_000, inputs.unit_box),
    "graph.Connectivity": plane(
        lambda E: fed(partial(graph.Connectivity, len(E) // 4), "components")(E),
        50_000,
        inputs.edges,
        peers.COMPONENTS,
    ),
    "graph.spanner": plane(graph.spanner, 12_000, inputs.network, peers.SPANNER),
    "graph.DistanceOracle": plane(
        partial(graph.DistanceOracle, stretch=5), 4000, inputs.network, peers.ALL_DISTANCES
    ),
    "graph.matousek": plane(partial(graph.matousek, dim=50), 4000, inputs.network),
    "graph.bourgain": plane(partial(graph.bourgain, dim=50), 4000, inputs.network),
    "verify spanning_tree": Call(ld.verify, 8000, 17, solved(ld.spanning_tree)),
    "verify hdbscan": plane(ld.verify, 30_000, solved(ld.hdbscan)),
    "verify k_center": Call(ld.verify, 10_000, 7, solved(k_center), widths=False),
    "verify k_median": plane(ld.verify, 1000, solved(k_median)),
    "verify emd": plane(ld.verify, 3000, solved(ld.emd, halves)),
    "verify quantile_regression": Call(
        ld.verify, 30_000, 17, solved(ld.quantile_regression, target), widths=False
    ),
}
CALLS |= {
    f"estimators.{type(model).__name__}": fit(model, CALLS[like])
    for model, like in [
        (estimators.SingleLinkage(), "spanning_tree"),
        (estimators.HDBSCAN(), "hdbscan"),
        (estimators.KCenter(20, effort=200), "k_center plane"),
        (estimators.KMedian(10), "k_median"),
        (estimators.LinearRegression(), "least_squares"),
        (estimators.QuantileRegressor(), "quantile_regression"),
    ]
}
