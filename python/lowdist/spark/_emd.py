"""Earth mover's distance on Spark."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from lowdist import _core
from lowdist._run import DEFAULT_MEMORY, as_integer, as_real, run_options
from lowdist.spark._vectors import Features, Vectors, number_column


@dataclass(frozen=True)
class TransportInterval:
    """Proved bounds on an earth mover's distance."""

    lower_bound: float
    #: Some plan costs no more than this.
    cost: float
    ratio: float
    exact: bool
    #: How many rows stood for A and for B.
    landmarks: tuple[int, int]
    metric: str

    def __str__(self) -> str:
        return (
            f"The earth mover's distance ({self.metric}) is from {self.lower_bound:.10g} to "
            f"{self.cost:.10g} (ratio {self.ratio:.7g})."
        )


def emd(
    A: DataFrame,
    B: DataFrame,
    features: Features = "features",
    id: str = "id",
    *,
    mass: str | None = None,
    normalize: bool = False,
    eps: float = 0.01,
    metric: str = "euclidean",
    max_landmarks: int = 16_000,
    seed: int = 0,
    threads: int | None = None,
) -> TransportInterval:
    """Bound the earth mover's distance between two DataFrames from both sides, with certainty.

    Each row's mass goes to the nearest of some sampled landmarks, and the driver solves the problem
    between those. The sample grows until the ratio of the bounds is within 1 + `eps`, or it has
    `max_landmarks` rows a side; the result says how far it got. `mass` names a column of both
    frames, and `normalize` is as for `lowdist.emd`.
    """
    first, second = (Vectors(df, features, id, metric) for df in (A, B))
    masses = [None if mass is None else number_column(df, mass, "mass") for df in (A, B)]
    goal = as_real(eps, "eps"), as_integer(max_landmarks, "max_landmarks", 0)
    run = run_options("auto", seed, threads, DEFAULT_MEMORY, None)
    with first.on_cluster(run, masses[0]) as (cluster, data):
        other = cluster.load(second.packed(masses[1]), keep=True)
        found = _core.distributed_emd(
            cluster, data, other, first.metric, *goal, mass is not None, bool(normalize), run
        )
        cluster.release()
    return TransportInterval(*found, first.metric)
