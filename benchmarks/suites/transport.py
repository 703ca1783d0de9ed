# mypy: disable-error-code="import-untyped, import-not-found"
"""Earth mover's distance, and the nearest of many sets under it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks import checks, datasets
from benchmarks.case import Case, Check, faster
from benchmarks.datasets import Array
from benchmarks.job import Answer, Job
from benchmarks.measure import Contender, Measurement

# POT's default limit gives a wrong cost with only a warning.
NO_LIMIT = 10**9
SET_SIZE = 64


def halves(points: Array) -> tuple[Array, Array]:
    return points[: len(points) // 2], points[len(points) // 2 :]


def total(cost: float) -> Answer:
    return {"cost": np.array([cost])}


def lowdist_emd(points: Array, metric: str = "euclidean", eps: float = 0.0) -> Job:
    import lowdist

    A, B = halves(points)
    return Job(
        lambda: lowdist.emd(A, B, eps=eps, metric=metric),
        lambda result: total(result.cost * len(A)) | {"ratio": np.array([result.ratio])},
    )


def pot_emd(points: Array, metric: str = "euclidean") -> Job:
    import ot

    A, B = halves(points.astype(np.float64))
    ones = np.ones(len(A))
    return Job(lambda: ot.emd2(ones, ones, ot.dist(A, B, metric), numItermax=NO_LIMIT), total)


def pot_lazy_emd(points: Array, metric: str = "euclidean") -> Job:
    from ot.lp import emd2_lazy

    A, B = halves(points.astype(np.float64))
    ones = np.ones(len(A))
    return Job(
        lambda: emd2_lazy(A, B, ones, ones, metric, numItermax=NO_LIMIT, return_matrix=False), total
    )


def scipy_matching(points: Array, metric: str = "euclidean") -> Job:
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    def solve() -> Any:
        costs = cdist(*halves(points), metric)
        return costs[linear_sum_assignment(costs)].sum()

    return Job(solve, total)


def ink(images: Array) -> tuple[Array, Array]:
    """Each image as places drawn in proportion to its brightness. The last is the query."""
    rng = np.random.default_rng(0)
    levels = np.cumsum(images, axis=1, dtype=np.float64)
    draws = (np.arange(SET_SIZE) + rng.random((len(images), SET_SIZE))) / SET_SIZE * levels[:, -1:]
    pixels = np.array([np.searchsorted(*pair) for pair in zip(levels, draws, strict=True)])
    sets = np.stack(np.divmod(pixels, 28), axis=2) + rng.random((*pixels.shape, 2))
    return sets[:-1], sets[-1]


def clouds(points: Array) -> tuple[Array, Array]:
    """Samples of one distribution, which bounds can hardly tell apart."""
    sets = points[: len(points) // SET_SIZE * SET_SIZE].reshape(-1, SET_SIZE, points.shape[1])
    return sets[:-1], sets[-1]


def as_sets(points: Array) -> tuple[Array, Array]:
    return ink(points) if points.shape[1] == 784 else clouds(points)


def lowdist_nearest(points: Array, k: int) -> Job:
    import lowdist

    sets, query = as_sets(points)
    return Job(
        lambda: lowdist.nearest_sets(sets, k, [query], "emd"),
        lambda found: {"distances": found[0][0]},
    )


def pot_nearest(points: Array, k: int) -> Job:
    import ot

    sets, query = as_sets(points)
    masses = np.full(SET_SIZE, 1 / SET_SIZE)
    return Job(
        lambda: np.sort([ot.emd2(masses, masses, ot.dist(query, x, "euclidean")) for x in sets])[
            :k
        ],
        lambda distances: {"distances": distances},
    )


def costs(known: float | None) -> Check:
    """The answers agree, lowdist proves its ratio, and the cost is the known one, if any."""

    def check(ours: Measurement, peers: list[Measurement]) -> str:
        ratio, eps = ours.answer["ratio"][0], ours.contender.options.get("eps", 0.0)
        if ratio > 1 + max(eps, checks.ROUNDING):
            raise checks.Disagreement(f"ratio {ratio}")
        if known is not None:
            checks.compare(ours.answer, total(known), checks.ROUNDING)
        remarks = [checks.same_answers(ours, peers), "known optimum" * (known is not None)]
        return ", ".join(filter(None, remarks)) or f"proved ratio {ratio:.4f}"

    return check


def exact(dataset: str, times: float | None, known: float | None = None, **options: Any) -> Case:
    pot = Contender("pot", pot_emd, options, "emd2")
    lazy = Contender("pot", pot_lazy_emd, options, "emd2_lazy")
    scipy = Contender("scipy", scipy_matching, options, "linear_sum_assignment")
    _, rows, columns = datasets.parse(dataset)
    # The lazy solver computes each distance many times, which wide rows make hopeless.
    peers = (pot, scipy, lazy)[: 3 if columns <= 3 else 2]
    if dataset == "mixture-20000x2":
        peers = (pot,)  # The others are far behind on a fifth as many rows.
    variant = " ".join([f"n={rows // 2}", *options.values()])
    ours = Contender("lowdist", lowdist_emd, options)
    return Case(
        "emd", dataset, variant, ours, peers, faster(times) if times else None, costs(known)
    )


def cases() -> Iterator[Case]:
    yield exact("uniform-200x2", 1)
    yield exact("uniform-2000x2", 5)
    yield exact("uniform-20000x2", 30, 129.307236995)
    yield exact("mixture-20000x2", 15, 23168.796477)
    yield exact("mixture-4000x2", None)
    yield exact("mixture-4000x2", None, 13041.471578023, metric="sqeuclidean")
    yield exact("fashion-8000x784", 3, 4787502.0388)
    for dataset in ("cauchy-4000x2", "spiral-4000x2", "gaussian-4000x10"):
        yield exact(dataset, None)

    pot = Contender("pot", pot_emd, remark="emd2, n=10000", dataset="uniform-20000x2")
    approximate = Contender("lowdist", lowdist_emd, {"eps": 0.01})
    large = Case(
        "emd", "uniform-200000x2", "n=100000 eps=0.01", approximate, (pot,), faster(2), costs(None)
    )
    yield large
    yield replace(large, dataset="mixture-200000x2")

    search = Contender("lowdist", lowdist_nearest, {"k": 10})
    each = (Contender("pot", pot_nearest, {"k": 10}, "emd2 on each"),)
    yield Case("emd_sets", "fashion-10001x784", "10000 sets", search, each, faster(50))
    yield Case("emd_sets", "uniform-128064x2", "2000 sets", search, each)
