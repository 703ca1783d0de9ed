"""Random projection against scikit-learn's two maps, and the distortion report against SciPy."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.case import Case, Target, faster
from benchmarks.checks import Disagreement
from benchmarks.datasets import Array
from benchmarks.job import Answer, Job
from benchmarks.measure import Contender, Measurement

HASHED_COLUMNS = 2**18
PAIRS = 2000
DEFAULTS = ("auto", "float32")


def as_input(points: Array, hashed: bool) -> Any:
    """If `hashed`, each value becomes a word of a row of counts, with a few words very common."""
    if not hashed:
        return points
    from scipy import sparse

    words = np.exp(7 + 3 * points).astype(np.int64) % HASHED_COLUMNS
    rows = np.arange(points.size) // points.shape[1]
    shape = (len(points), HASHED_COLUMNS)
    return sparse.csr_matrix((np.ones(points.size, np.float32), (rows, words.ravel())), shape)


def ratios(X: Any, Y: Array) -> Answer:
    """Of the distances between the first rows and their successors."""
    head = X[: PAIRS + 1]
    gaps = head[1:] - head[:-1]
    squares = gaps.multiply(gaps) if hasattr(gaps, "multiply") else gaps * gaps
    before = np.sqrt(np.asarray(squares.sum(axis=1)).ravel())
    return {"ratios": np.linalg.norm(np.diff(Y[: PAIRS + 1], axis=0), axis=1) / before}


def lowdist_project(points: Array, dim: int, hashed: bool, method: str) -> Job:
    import lowdist

    X = as_input(points, hashed)
    return Job(lambda: lowdist.project(X, dim, method=method), lambda Y: ratios(X, Y))


def sklearn_project(points: Array, dim: int, hashed: bool, method: str) -> Job:
    from sklearn.random_projection import GaussianRandomProjection, SparseRandomProjection

    X = as_input(points, hashed)
    model = GaussianRandomProjection(dim, random_state=0)
    if method == "sparse":
        model = SparseRandomProjection(dim, dense_output=True, random_state=0)
    return Job(lambda: model.fit_transform(X), lambda Y: ratios(X, Y))


def as_faithful(ours: Measurement, peers: list[Measurement]) -> str:
    """The distances may err a quarter more than the fastest peer's, since each map is one draw."""
    errors = [np.sqrt(np.mean((run.answer["ratios"] - 1) ** 2)) for run in (ours, *peers[:1])]
    remark = "distances err by " + " against ".join(f"{error:.1%}" for error in errors)
    if not errors[0] <= 1.25 * errors[-1]:
        raise Disagreement(remark)
    return remark


def every_fourth_column(points: Array) -> Array:
    return np.ascontiguousarray(2 * points[:, ::4])


def lowdist_distortion(points: Array) -> Job:
    import lowdist

    images = every_fourth_column(points)
    return Job(
        lambda: lowdist.distortion(points, images),
        lambda report: {"extremes": np.array([report.min_ratio, report.max_ratio])},
    )


def scipy_distortion(points: Array) -> Job:
    from scipy.spatial.distance import pdist

    images = every_fourth_column(points)
    return Job(
        lambda: pdist(images) / pdist(points),
        lambda all_ratios: {"extremes": np.array([all_ratios.min(), all_ratios.max()])},
    )


def same_extremes(ours: Measurement, peers: list[Measurement]) -> str:
    for peer in peers:
        if not np.allclose(ours.answer["extremes"], peer.answer["extremes"], rtol=1e-12, atol=0):
            raise Disagreement(f"{ours.answer['extremes']} against {peer.answer['extremes']}")
    return "the same extreme ratios"


def projection(
    dataset: str,
    dim: int,
    target: Target | None = None,
    method: str = "auto",
    dtype: str = "float32",
    hashed: bool = False,
) -> Case:
    options = {"dim": dim, "hashed": hashed}
    ours = Contender("lowdist", lowdist_project, options | {"method": method}, dtype=dtype)
    maps = ("sparse", "gaussian") if hashed else ("gaussian", "sparse")
    peers = tuple(
        Contender("scikit-learn", sklearn_project, options | {"method": name}, name, dtype=dtype)
        for name in (maps if method == "auto" else (method,))
    )
    remarks = ["hashed"] * hashed + [word for word in (method, dtype) if word not in DEFAULTS]
    variant = " ".join([*remarks, f"dim={dim}"])
    return Case("project", dataset, variant, ours, peers, target, as_faithful)


def cases() -> Iterator[Case]:
    yield projection("fashion-60000x784", 256, faster(3))
    yield projection("gaussian-5000x16384", 1024, faster(15))
    yield projection("fashion-60000x784", 256, dtype="float64")
    yield projection("fashion-60000x784", 16)
    yield projection("gaussian-20000x1025", 256)
    yield projection("gaussian-1000x100", 20)
    yield projection("fashion-60000x784", 256, method="gaussian")
    yield projection("fashion-60000x784", 256, method="sparse")
    yield projection("gaussian-100000x64", 256, hashed=True)
    ours, scipy = Contender("lowdist", lowdist_distortion), Contender("scipy", scipy_distortion)
    yield Case("project", "fashion-3000x784", "distortion", ours, (scipy,), check=same_extremes)
