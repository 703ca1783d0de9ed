"""Spanning trees and single linkage on Spark."""

import warnings
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._run import (
    DEFAULT_MEMORY,
    Progress,
    as_count,
    as_integer,
    as_name,
    as_real,
    run_options,
)
from lowdist._tree import check_cut, describe_tree, tied_cut
from lowdist.spark._cluster import Cached, SparkCluster
from lowdist.spark._vectors import Features, Vectors


class SpanningTree(Cached):
    """A spanning tree whose edges stay on the executors until `release`, or the end of a `with`."""

    def __init__(self, cluster: SparkCluster, tree: Any, metric: str, min_samples: int) -> None:
        super().__init__(cluster)
        self._tree = tree
        self.metric, self.min_samples = metric, min_samples
        self.method: str = tree.method
        self.n_rows: int = tree.rows
        self.cost: float = tree.cost
        """The sum of the weights."""
        self.lower_bound: float = tree.lower_bound
        """No spanning tree costs less."""
        self.ratio: float = tree.ratio
        """Every pair of rows merges at no more than this many times its distance."""
        self.exact: bool = tree.exact
        self.largest_merges: Floats = np.array(tree.largest_merges)
        """Up to 1,024 heights, the highest first."""
        self.largest_task: int = tree.largest_task
        """The most points that one task held."""
        self.guests: int = tree.guests
        """How many times a row went on from its own cell to another."""

    @property
    def edges(self) -> DataFrame:
        """The columns `src` (the lower id), `dst` and `weight`, in no particular order."""
        data = _core.distributed_edges(self._cluster, self._tree)
        return self._frame(data, "src long, dst long, weight double")

    def cut(self, n_clusters: int | None = None, *, distance: float | None = None) -> DataFrame:
        """Return the columns `id` and `cluster`. The arguments are those of a local tree's `cut`.

        Clusters are numbered from 0, and up to 2^22 of them in the order of their lowest ids.
        """
        return self._cut(n_clusters, distance)[0]

    def _cut(self, n_clusters: int | None, distance: float | None) -> tuple[DataFrame, Any]:
        check_cut(n_clusters, distance)
        if distance is not None:
            cut = _core.distributed_cut_at(self._cluster, self._tree, as_real(distance, "distance"))
        else:
            count = as_count(n_clusters, "n_clusters", self.n_rows)
            cut = _core.distributed_cut_into(self._cluster, self._tree, count)
        if cut.tied:
            warnings.warn(tied_cut(cut.clusters, cut.height), stacklevel=3)
        return self._frame(cut.labels, "id long, cluster long"), cut

    def linkage(self) -> Floats:
        """Collect the tree, and return SciPy's linkage matrix for the rows in order of id."""
        src, dst, weights = (column.to_numpy() for column in self.edges.toArrow().columns)
        rows: Integers = np.unique(np.append(src, dst), return_inverse=True)[1].reshape(2, -1).T
        order = np.lexsort((dst, src, weights))
        return _core.linkage(np.ascontiguousarray(rows[order]), weights[order])

    def __repr__(self) -> str:
        return describe_tree(self)


def spanning_tree(
    df: DataFrame,
    features: Features = "features",
    id: str = "id",
    metric: str = "euclidean",
    eps: float = 0,
    min_samples: int = 1,
    *,
    method: str = "auto",
    partitions: int | None = None,
    net_size: int | None = None,
    search: str = "auto",
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> SpanningTree:
    """Connect the rows of `df` by a minimum spanning tree, with no task holding all of them.

    Parameters
    ----------
    features
        An array column, an ML vector column, or a list of numeric columns.
    id
        A column of distinct integers, which must not change if Spark computes `df` again.
    metric, eps, min_samples, search
        As for `lowdist.spanning_tree`.
    method
        "guests" (the default up to five columns), "pairs" (the default above that, and for Hamming
        distance) or "quadtree" (Yaroslavtsev and Vadapalli 2018; approximate, except for Hamming).
    partitions
        A task holds about one row in this many. The default follows the rows, cores and `memory`.
    net_size
        For "quadtree": the most points that a cell passes up. `ratio` is the bound that it earns.
    threads, memory
        For each task, and for the driver. `threads` defaults to `spark.task.cpus`.
    """
    vectors = Vectors(df, features, id, metric)
    arguments = (
        vectors.metric,
        as_real(eps, "eps"),
        as_integer(min_samples, "min_samples"),
        as_name(method, "method"),
        0 if partitions is None else as_integer(partitions, "partitions", 1),
        0 if net_size is None else as_integer(net_size, "net_size", 1),
    )
    run = run_options(search, seed, threads, memory, progress)
    with vectors.on_cluster(run) as (cluster, rows):
        tree = _core.distributed_tree(cluster, rows, *arguments, run)
        cluster.drop(rows)
    return SpanningTree(cluster, tree, vectors.metric, min_samples)
