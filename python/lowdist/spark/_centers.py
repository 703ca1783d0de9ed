"""k-center, facility location and k-median on Spark."""

from collections.abc import Hashable, Sequence
from typing import Any

from numpy.typing import ArrayLike
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from lowdist import _core
from lowdist._arrays import Floats, Integers, as_points
from lowdist._groups import UNLIMITED, Quotas, as_quotas, group_text
from lowdist._result import counted
from lowdist._run import DEFAULT_MEMORY, Progress, RunOptions, as_integer, as_real, run_options
from lowdist.spark._cluster import Cached, SparkCluster
from lowdist.spark._vectors import Features, Vectors, number_column, typed_column

_MOST_GROUPS = 1000


class Centers(Cached):
    """Centres for the rows of a DataFrame. The cost and the bound are those of all its rows."""

    def __init__(self, cluster: SparkCluster, fields: dict[str, Any], metric: str) -> None:
        super().__init__(cluster)
        self._labels: int = fields["labels"]
        self.metric = metric
        self.n_rows: int = fields["n_rows"]
        self.centers: Floats = fields["centers"]
        self.rows: Integers | None = fields["rows"]
        """Each centre's id, or its row in `sites`, ascending. None for centres anywhere."""
        self.loads: Floats = fields["loads"]
        """The weight, or the number of rows, that each centre serves."""
        self.opening_cost: float = fields["opening_cost"]
        """The part of the cost that is paid for centres."""
        self.cost: float = fields["cost"]
        """For `k_center`, the radius."""
        self.lower_bound: float = fields["lower_bound"]
        """No solution costs less."""
        self.ratio: float = fields["ratio"]
        self.exact: bool = fields["exact"]
        self.group_counts: dict[Hashable, int] = {}
        """For `k_center` with groups, how many picks each supplies."""

    @property
    def labels(self) -> DataFrame:
        """The columns `id`, `center` (the nearest, as a position in `centers`) and `distance`."""
        return self._frame(self._labels, "id long, center long, distance double")

    def __repr__(self) -> str:
        what = (
            f"{counted(len(self.centers), 'centre')} for {counted(self.n_rows, 'row')} "
            f"({self.metric}) at a cost of {self.cost:.10g}"
        )
        if self.exact:
            return f"{what}, which is the least possible."
        bound = f"{self.lower_bound:.10g} (ratio {self.ratio:.7g})"
        return f"{what}; the least possible is at least {bound}."


def _number_groups(vectors: Vectors, names: Sequence[str]) -> tuple[list[Any], list[int], Column]:
    """The groups in order, their sizes, and each row's position among them."""
    typed = [typed_column(vectors.df, name, "groups") for name in names]
    key = F.struct(*(column.alias(f"g{index}") for index, (column, _) in enumerate(typed)))
    counts = vectors.df.groupBy(key).agg(F.count("*"), F.min(vectors.id)).take(_MOST_GROUPS + 1)
    if len(counts) > _MOST_GROUPS:
        raise ValueError(f"groups has more than {_MOST_GROUPS:,} labels, the limit on Spark")
    for labels, _, first_id in counts:
        if any(label is None or label != label for label in labels):
            raise ValueError(f"id {first_id}: the group is missing. Give such rows a label")
    counts.sort()
    known = [
        F.struct(*(F.lit(x).cast(typed[i][1]).alias(f"g{i}") for i, x in enumerate(labels)))
        for labels, _, _ in counts
    ]
    groups = [tuple(labels) if len(labels) > 1 else labels[0] for labels, _, _ in counts]
    return groups, [size for _, size, _ in counts], F.array_position(F.array(*known), key) - 1


def k_center(
    df: DataFrame,
    k: int,
    features: Features = "features",
    id: str = "id",
    groups: str | Sequence[str] | None = None,
    quotas: Quotas | None = None,
    metric: str = "euclidean",
    *,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Centers:
    """Pick at most `k` rows of `df` so that the farthest row is as near as possible to its pick.

    `groups` names one or more columns, and `quotas` is as for `lowdist.k_center`. The other
    arguments are those of `lowdist.spark.spanning_tree`.
    """
    vectors, k = Vectors(df, features, id, metric), as_integer(k, "k")
    run = run_options("auto", seed, threads, memory, progress)
    names: list[Hashable] = []
    limits, tag = [], None
    if groups:
        names, sizes, tag = _number_groups(vectors, [groups] if isinstance(groups, str) else groups)
        free = [(0, UNLIMITED)] * len(names)
        limits = free if quotas is None else as_quotas(quotas, names, sizes, k)
    elif quotas is not None:
        raise ValueError("quotas need groups: the columns that give each row's group")
    with vectors.on_cluster(run, tag) as (cluster, rows):
        texts = [group_text(name) for name in names]
        fields = _core.distributed_k_center(cluster, rows, k, vectors.metric, texts, limits, run)
    result = Centers(cluster, fields, vectors.metric)
    result.group_counts = {name: int(sum(fields["groups"] == i)) for i, name in enumerate(names)}
    return result


def _locate(
    vectors: Vectors,
    k: int | None,
    opening_cost: float,
    weights: str | None,
    sites: str | ArrayLike | None,
    eps: float,
    partitions: int | None,
    run: RunOptions,
) -> Centers:
    tag = None if weights is None else number_column(vectors.df, weights, "weights")
    is_named = sites is None or isinstance(sites, str)
    arguments = (
        vectors.metric,
        sites if isinstance(sites, str) else "auto",
        None if is_named else as_points(sites, vectors.metric, "sites"),  # type: ignore[arg-type]
        as_real(eps, "eps"),
        0 if partitions is None else as_integer(partitions, "partitions", 1),
    )
    with vectors.on_cluster(run, tag) as (cluster, rows):
        fields = _core.distributed_facilities(cluster, rows, k, opening_cost, *arguments, run)
    return Centers(cluster, fields, vectors.metric)


def facility_location(
    df: DataFrame,
    opening_cost: float,
    features: Features = "features",
    id: str = "id",
    weights: str | None = None,
    sites: str | ArrayLike | None = None,
    metric: str = "euclidean",
    eps: float = 0.005,
    *,
    partitions: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Centers:
    """Open centres so that their cost, plus each row's weighted distance to one, is nearly least.

    `weights` names a column. `sites` and `eps` are as for `lowdist.facility_location`, and the
    other arguments as for `lowdist.spark.spanning_tree`.
    """
    vectors, cost = Vectors(df, features, id, metric), as_real(opening_cost, "opening_cost")
    run = run_options("auto", seed, threads, memory, progress)
    return _locate(vectors, None, cost, weights, sites, eps, partitions, run)


def k_median(
    df: DataFrame,
    k: int,
    features: Features = "features",
    id: str = "id",
    weights: str | None = None,
    sites: str | ArrayLike | None = None,
    metric: str = "euclidean",
    eps: float = 0.005,
    *,
    partitions: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    memory: int = DEFAULT_MEMORY,
    progress: Progress | None = None,
) -> Centers:
    """Choose `k` centres so that the sum of each row's weighted distance to one is nearly least.

    The other arguments are those of `lowdist.spark.facility_location`.
    """
    vectors = Vectors(df, features, id, metric)
    run = run_options("auto", seed, threads, memory, progress)
    return _locate(vectors, as_integer(k, "k"), 0.0, weights, sites, eps, partitions, run)
