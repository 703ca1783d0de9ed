# mypy: disable-error-code="import-not-found"
"""k-means, Max-Cut and facility location by partition."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import checks, environment
from benchmarks.case import Case, faster
from benchmarks.datasets import Array
from benchmarks.job import Answer, Job
from benchmarks.measure import Contender, Measurement

FASHION = "fashion-60000x784"
COST_TOLERANCE = 0.003


def squared_cost(points: Array, centers: Array, labels: Array) -> Answer:
    """Computed in float64 from any contender's centres and labels, off the clock."""
    cost = sum(
        np.square(points[labels == label] - center.astype(float)).sum()
        for label, center in enumerate(centers)
    )
    return {"cost": np.array(cost)}


def lowdist_means(points: Array, k: int, **options: Any) -> Job:
    import lowdist

    return Job(
        lambda: lowdist.k_means(points, k, **options),
        lambda result: (
            squared_cost(points, result.centers, result.labels) | {"ratio": np.array(result.ratio)}
        ),
    )


def sklearn_means(points: Array, k: int) -> Job:
    from sklearn.cluster import KMeans

    return Job(
        lambda: KMeans(k, random_state=0).fit(points),
        lambda model: squared_cost(points, model.cluster_centers_, model.labels_),
    )


def faiss_means(points: Array, k: int) -> Job:
    import faiss

    def fit() -> tuple[Array, Array]:
        model = faiss.Kmeans(points.shape[1], k)
        model.train(points)
        return model.centroids, model.index.search(points, 1)[1].ravel()

    return Job(fit, lambda result: squared_cost(points, *result))


def lowdist_cut(points: Array, bound: bool) -> Job:
    import lowdist

    return Job(
        lambda: lowdist.max_cut(points, bound=bound),
        lambda cut: {"cost": np.array(-cut.value), "ratio": np.array(cut.ratio)},
    )


def numpy_cut(points: Array) -> Job:
    """Splits at the median of the first principal component, then moves the best row across."""

    def search() -> float:
        centred = points - points.mean(axis=0, dtype=float)
        squares = np.square(centred).sum(axis=1)
        distances = np.sqrt(np.maximum(squares[:, None] + squares - 2 * centred @ centred.T, 0))
        along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        signs = np.where(along > np.median(along), 1.0, -1.0)
        field = distances @ signs
        while (gains := signs * field).max() > 1e-9 * distances[0].sum():
            row = gains.argmax()
            signs[row] *= -1
            field += 2 * signs[row] * distances[row]
        return float(distances.sum() - signs @ field) / 4

    return Job(search, lambda value: {"cost": np.array(-value)})


def lowdist_facilities(points: Array, opening_cost: float, **partition: Any) -> Job:
    """By partition, if any of its options is given."""
    import lowdist

    method = lowdist.Partition(**partition) if partition else "auto"
    return Job(
        lambda: lowdist.facility_location(points, opening_cost, method=method),
        lambda result: {"cost": np.array(result.cost), "ratio": np.array(result.ratio)},
    )


def compare_costs(ours: Measurement, peers: list[Measurement], tolerance: float) -> str:
    """A cut's cost is its value, negated."""
    remarks = []
    for peer in peers:
        excess = (ours.answer["cost"] - peer.answer["cost"]) / abs(peer.answer["cost"])
        remark = f"{abs(excess):.2%} {'worse' if excess > 0 else 'better'}"
        if excess > tolerance:
            raise checks.Disagreement(remark)
        remarks.append(remark)
    if np.isfinite(ratio := ours.answer["ratio"]):
        remarks.append(f"proved ratio {ratio:.4f}")
    return ", ".join(remarks)


def as_good(ours: Measurement, peers: list[Measurement]) -> str:
    return compare_costs(ours, peers, COST_TOLERANCE)


def nearly_as_good(ours: Measurement, peers: list[Measurement]) -> str:
    return compare_costs(ours, peers, 0.05)


def k_means() -> Iterator[Case]:
    def ours(k: int, bound: bool = False, **options: float) -> Contender:
        return Contender("lowdist", lowdist_means, {"k": k, "bound": bound, **options})

    def sklearn(k: int) -> tuple[Contender]:
        return (Contender("scikit-learn", sklearn_means, {"k": k}),)

    def faiss(k: int) -> tuple[Contender]:
        variables = environment.best_openblas_kernels()
        return (
            Contender("faiss-cpu", faiss_means, {"k": k}, dtype="float32", variables=variables),
        )

    yield Case("means", FASHION, "k=100 faiss", ours(100), faiss(100), faster(2), as_good)
    yield Case("means", FASHION, "k=100", ours(100), sklearn(100), faster(10), as_good)
    yield Case("means", FASHION, "k=10 faiss", ours(10), faiss(10), check=as_good)
    hasty = ours(10, eps=0.05)
    yield Case("means", FASHION, "k=10 eps=0.05 faiss", hasty, faiss(10), check=nearly_as_good)
    yield Case("means", "glosses-30000x384", "k=500 faiss", ours(500), faiss(500), check=as_good)
    for dataset, k in [
        ("gaussian-1000x2", 10),
        ("clustered-1000000x2", 10),
        ("gaussian-1000000x32", 10),
        ("clustered-100000x2", 1000),
        ("cauchy-50000x8", 30),
        ("outlier-20000x100", 30),
    ]:
        yield Case("means", dataset, f"k={k}", ours(k), sklearn(k), check=as_good)
    for dataset, k in [
        (FASHION, 10),
        (FASHION, 100),
        ("clustered-2000x10", 40),
        ("clustered-1000000x2", 10),
    ]:
        unbounded = Contender("lowdist", lowdist_means, {"k": k, "bound": False}, "no bound")
        yield Case("means_bound", dataset, f"k={k}", ours(k, True), (unbounded,), check=as_good)


def max_cut() -> Iterator[Case]:
    peer = Contender("numpy", numpy_cut, {}, "matrix and single moves, no bound")
    for dataset in ("fashion-3000x784", "clustered-3000x2", "gaussian-10000x50"):
        for variant, bound in (("", True), ("no bound", False)):
            ours = Contender("lowdist", lowdist_cut, {"bound": bound})
            yield Case("cut", dataset, variant, ours, (peer,), check=as_good)


def partition() -> Iterator[Case]:
    for dataset, cost, bound in [
        ("clustered-100000x2", 20.0, True),
        ("clustered-100000x2", 20.0, False),
        ("fashion-10000x784", 5000.0, False),
    ]:
        default = Contender("lowdist", lowdist_facilities, {"opening_cost": cost}, "default method")
        ours = Contender("lowdist", lowdist_facilities, {"opening_cost": cost, "bound": bound})
        variant = "" if bound else "no bound"
        yield Case("partition", dataset, variant, ours, (default,), check=nearly_as_good)


def cases() -> list[Case]:
    return [*k_means(), *max_cut(), *partition()]
