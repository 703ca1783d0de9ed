# mypy: disable-error-code="import-not-found, import-untyped"
"""The adapters of the linkage suite.

`min_samples` always counts the point itself, as it does in lowdist and scikit-learn. An answer has
any of "heights" (ascending), "distances" (to each row's nearest other rows) and "labels".
"""

from typing import Any

import numpy as np

from benchmarks.datasets import Array
from benchmarks.job import LOWDIST_COMMAND, Answer, Job, run_python

EARTH_RADIUS_KM = 6371.0088


def _tree_answer(tree: Any) -> Answer:
    # A row's shortest edge in the minimum tree leads to its nearest neighbour.
    nearest = np.full(tree.n_rows, np.inf)
    for ends in tree.edges.T:
        np.minimum.at(nearest, ends, tree.weights)
    return {"heights": tree.weights, "distances": nearest[:, None]}


def _linkage_answer(matrix: Array) -> Answer:
    return {"heights": np.sort(matrix[:, 2])}


def lowdist_tree(X: Array, **options: Any) -> Job:
    import lowdist as ld

    return Job(lambda: ld.spanning_tree(X, **options), _tree_answer)


def lowdist_linkage(X: Array) -> Job:
    import lowdist as ld

    return Job(lambda: ld.linkage(X), _linkage_answer)


def lowdist_verify(X: Array) -> Job:
    import lowdist as ld

    tree = ld.spanning_tree(X)
    return Job(lambda: ld.verify(tree, X), lambda _: _tree_answer(tree))


def lowdist_knn(X: Array, k: int) -> Job:
    import lowdist as ld

    return Job(lambda: ld.knn(X, k), lambda found: {"distances": found[0]})


def lowdist_hdbscan(X: Array, **options: Any) -> Job:
    import lowdist as ld

    return Job(
        lambda: ld.hdbscan(X, **options),
        lambda found: {"heights": found.tree.weights, "labels": found.labels},
    )


def quitefastmst_tree(
    X: Array, metric: str = "euclidean", min_samples: int = 1, algorithm: str = "auto"
) -> Job:
    from quitefastmst import mst_euclid

    def heights(points: Array) -> Any:
        return mst_euclid(points, M=min_samples - 1, algorithm=algorithm)[0]

    # It knows only Euclidean distance. The other two metrics grow with the chord on a sphere.
    def cosine() -> Any:
        return heights(X / np.linalg.norm(X, axis=1, keepdims=True)) ** 2 / 2

    def haversine() -> Any:
        latitude, longitude = np.radians(X).T
        ring = np.cos(latitude)
        unit = [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
        return 2 * EARTH_RADIUS_KM * np.arcsin(heights(np.column_stack(unit)) / 2)

    timed = {"euclidean": lambda: heights(X), "cosine": cosine, "haversine": haversine}
    return Job(timed[metric], lambda found: {"heights": found})


def gram_prim(X: Array) -> Job:
    """All squared distances from one matrix product, which rounds badly, then Prim's loop."""

    def timed() -> Array:
        centered = X - X.mean(axis=0)
        gram = centered @ centered.T
        half_norms = gram.diagonal() / 2
        outside = half_norms.copy()  # Infinite for the rows in the tree.
        best, halves = np.full_like(outside, np.inf), np.empty_like(outside)
        row = 0
        heights = np.empty(len(X) - 1)
        for step in range(len(heights)):
            outside[row] = best[row] = np.inf
            np.subtract(outside, gram[row], out=halves)
            halves += half_norms[row]
            np.minimum(best, halves, out=best)
            row = int(best.argmin())
            heights[step] = best[row]
        return np.sort(np.sqrt(2 * heights.clip(0)))

    return Job(timed, lambda found: {"heights": found})


def mlpack_tree(X: Array, leaf_size: int) -> Job:
    from mlpack import emst

    # The kd-tree reorders its input, which would help the next repeat.
    return Job(
        lambda: emst(input_=X, leaf_size=leaf_size, copy_all_inputs=True)["output"], _linkage_answer
    )


def fastcluster_vector(X: Array, metric: str = "euclidean") -> Job:
    from fastcluster import linkage_vector

    spelling = "chebychev" if metric == "chebyshev" else metric
    return Job(lambda: linkage_vector(X, "single", spelling), _linkage_answer)


def fastcluster_matrix(X: Array, metric: str = "euclidean") -> Job:
    from fastcluster import linkage

    return Job(lambda: linkage(X, "single", metric), _linkage_answer)


def sklearn_linkage(X: Array, metric: str) -> Job:
    from sklearn.cluster import AgglomerativeClustering

    model = AgglomerativeClustering(metric=metric, linkage="single", compute_distances=True)
    return Job(lambda: model.fit(X), lambda fitted: {"heights": fitted.distances_})


def scipy_linkage(X: Array) -> Job:
    from scipy.cluster.hierarchy import linkage

    return Job(lambda: linkage(X, "single"), _linkage_answer)


def scipy_knn(X: Array, k: int) -> Job:
    from scipy.spatial import cKDTree

    def timed() -> Any:
        # Queries in the tree's own order stay in the cache.
        tree = cKDTree(X, balanced_tree=False)
        distances = np.empty((len(X), k + 1))
        distances[tree.indices] = tree.query(X[tree.indices], k + 1, workers=-1)[0]
        return distances

    return Job(timed, lambda found: {"distances": found[:, 1:]})


def faiss_knn(X: Array, k: int) -> Job:
    from faiss import IndexFlatL2

    def timed() -> Any:
        index = IndexFlatL2(X.shape[1])
        index.add(X)
        return index.search(X, k + 1)[0]

    return Job(timed, lambda squares: {"distances": np.sqrt(squares[:, 1:])})


def fast_hdbscan_labels(X: Array, min_samples: int, min_cluster_size: int) -> Job:
    from fast_hdbscan import fast_hdbscan

    return Job(
        lambda: fast_hdbscan(
            X, min_samples=min_samples - 1, min_cluster_size=min_cluster_size, return_trees=True
        ),
        lambda found: {"labels": found[0]} | _linkage_answer(found[2]),
    )


def hdbscan_labels(X: Array, min_samples: int, **options: Any) -> Job:
    from hdbscan import HDBSCAN

    model = HDBSCAN(min_samples=min_samples - 1, algorithm="generic", **options)
    return Job(
        lambda: model.fit(X),
        lambda fitted: (
            {"labels": fitted.labels_} | _linkage_answer(fitted.single_linkage_tree_.to_numpy())
        ),
    )


def sklearn_hdbscan(X: Array, **options: Any) -> Job:
    from sklearn.cluster import HDBSCAN

    model = HDBSCAN(algorithm="brute", copy=False, **options)
    return Job(
        lambda: model.fit(X),
        lambda fitted: {"labels": fitted.labels_, "heights": fitted._single_linkage_tree_["value"]},
    )


def _csv_job(X: Array, *arguments: str) -> Job:
    """A whole process that reads in.csv and writes out.csv, with the labels as its last column."""
    header = ",".join(f"x{column}" for column in range(X.shape[1]))
    np.savetxt("in.csv", X, fmt="%.17g", delimiter=",", header=header, comments="")
    return Job(
        lambda: run_python(*arguments),
        lambda _: {"labels": np.loadtxt("out.csv", delimiter=",", skiprows=1, usecols=-1)},
    )


def lowdist_cluster_command(X: Array, clusters: int) -> Job:
    return _csv_job(X, *LOWDIST_COMMAND, "cluster", "in.csv", "-k", str(clusters), "-o", "out.csv")


def pandas_cluster_script(X: Array, clusters: int) -> Job:
    return _csv_job(X, "-m", "benchmarks.pandas_script", "in.csv", str(clusters), "out.csv")


def lowdist_help_command(X: Array) -> Job:
    return Job(lambda: run_python(*LOWDIST_COMMAND, "--help"), lambda _: {})
