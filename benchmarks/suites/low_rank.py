"""Truncated decompositions against scikit-learn's solvers, and sampled products against NumPy's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.case import Case, Target, faster
from benchmarks.checks import Disagreement
from benchmarks.datasets import Array
from benchmarks.job import Answer, Job
from benchmarks.measure import Contender, Measurement
from benchmarks.suites.projection import as_input

RANK = 50
EQUAL_ERROR = 1e-4
PRODUCT_EPS = 0.05


def error_of(X: Any, Vt: Array, center: bool) -> Answer:
    """What is left outside the span of `Vt`, computed in float64 for every contender alike."""
    basis = np.linalg.qr(Vt.T.astype(np.float64))[0]
    mean = X.mean(axis=0, dtype=np.float64) if center else None
    left = 0.0
    for first in range(0, X.shape[0], 8192):
        rows = X[first : first + 8192].astype(np.float64)
        rows = rows if mean is None else rows - mean
        values = rows if isinstance(rows, np.ndarray) else rows.data
        left += np.vdot(values, values) - np.sum((rows @ basis) ** 2)
    return {"error": np.sqrt(left)}


def lowdist_low_rank(points: Array, center: bool, hashed: bool, eps: float) -> Job:
    import lowdist

    X = as_input(points, hashed)
    return Job(
        lambda: lowdist.low_rank(X, RANK, center=center, eps=eps),
        lambda result: error_of(X, result.Vt, center),
    )


def sklearn_covariance(points: Array) -> Job:
    from sklearn.decomposition import PCA

    model = PCA(RANK, svd_solver="covariance_eigh")
    return Job(
        lambda: model.fit_transform(points), lambda _: error_of(points, model.components_, True)
    )


def sklearn_randomized(points: Array, hashed: bool, steps: int, extra: int) -> Job:
    from sklearn.utils.extmath import randomized_svd

    X = as_input(points, hashed)
    return Job(
        lambda: randomized_svd(X, RANK, n_iter=steps, n_oversamples=extra, random_state=0),
        lambda factors: error_of(X, factors[2], False),
    )


def as_accurate(ours: Measurement, peers: list[Measurement]) -> str:
    error = float(ours.answer["error"])
    excesses = [float(peer.answer["error"]) / error - 1 for peer in peers[:1]]
    remark = f"error {error:.7g}" + "".join(f"; the peer's is {gap:+.4%}" for gap in excesses)
    if any(gap < -EQUAL_ERROR for gap in excesses):
        raise Disagreement(remark)
    return remark


def decomposition(
    dataset: str,
    dtype: str,
    tuning: tuple[int, int] | None,
    target: Target | None = None,
    hashed: bool = False,
    eps: float = 1e-4,
) -> Case:
    """`tuning` is the randomized solver's steps and extra vectors. None means centred PCA."""
    center = tuning is None
    options = {"center": center, "hashed": hashed, "eps": eps}
    ours = Contender("lowdist", lowdist_low_rank, options, dtype=dtype)
    peer = Contender("scikit-learn", sklearn_covariance, {}, "covariance_eigh", dtype=dtype)
    if tuning is not None:
        steps, extra = tuning
        settings = {"hashed": hashed, "steps": steps, "extra": extra}
        remark = f"randomized, n_iter={steps}, n_oversamples={extra}"
        peer = Contender("scikit-learn", sklearn_randomized, settings, remark, dtype=dtype)
    words = [dtype, *["centred"] * center, *["hashed"] * hashed, *["eps=0"] * (eps == 0)]
    return Case("lowrank", dataset, " ".join(words), ours, (peer,), target, as_accurate)


def product(points: Array, sampled: bool) -> Job:
    A, B = points, points[:, ::2].copy()

    def error(found: Any) -> Answer:
        norms = np.linalg.norm(A) * np.linalg.norm(B)
        return {"error": np.array(np.linalg.norm(found - A.T @ B) / norms)}

    if not sampled:
        return Job(lambda: A.T @ B, error)
    import lowdist

    return Job(lambda: lowdist.sketch_product(A, B, PRODUCT_EPS), error)


def within_eps(ours: Measurement, _: list[Measurement]) -> str:
    remark = f"errs by {float(ours.answer['error']):.2g} of the norms' product; the peer is exact"
    if not ours.answer["error"] <= PRODUCT_EPS:
        raise Disagreement(remark)
    return remark


def cases() -> Iterator[Case]:
    for dtype in ("float64", "float32"):
        yield decomposition("fashion-60000x784", dtype, None, faster(2))
        yield decomposition("decaying-20000x10000", dtype, (3, 46), faster(2))
    yield decomposition("fashion-60000x784", "float32", (3, 30))
    yield decomposition("fashion-60000x784", "float64", None, eps=0)
    yield decomposition("gaussian-30000x64", "float64", (7, 10), hashed=True)
    ours = Contender("lowdist", product, {"sampled": True}, dtype="float64")
    numpy = Contender("numpy", product, {"sampled": False}, dtype="float64")
    yield Case("lowrank", "fashion-60000x784", "product", ours, (numpy,), check=within_eps)
