# mypy: disable-error-code="import-not-found, import-untyped"
"""`farthest_first` and `k_center`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks import checks
from benchmarks.case import Case, Check, Target, faster, growth
from benchmarks.datasets import Array
from benchmarks.job import Job
from benchmarks.measure import Contender, Measurement


def lowdist_order(X: Array, k: int, labels: bool = False) -> Job:
    import lowdist as ld

    def timed() -> Any:
        order = ld.farthest_first(X, min(k, len(X)))
        return order.rows, labels and order.labels

    return Job(timed, lambda found: _radius(X, found[0]))


def _radius(X: Array, rows: Array) -> dict[str, Array]:
    from scipy.spatial import cKDTree

    if X.shape[1] <= 8:
        return {"radius": cKDTree(X[rows]).query(X, workers=-1)[0].max()}
    picks = X[rows].astype(float)
    blocks = (block.astype(float) for block in np.array_split(X, 16))
    squares = (((picks**2).sum(1) - 2 * B @ picks.T).min(1) + (B**2).sum(1) for B in blocks)
    return {"radius": np.sqrt(max(0.0, *(block.max() for block in squares)))}


def numpy_order(X: Array, k: int) -> Job:
    def timed() -> Array:
        norms = np.einsum("ij,ij->i", X, X)
        nearest, rows = np.full(len(X), np.inf, X.dtype), [0]
        while len(rows) < k:
            np.minimum(nearest, norms + norms[rows[-1]] - 2 * (X @ X[rows[-1]]), out=nearest)
            rows.append(int(nearest.argmax()))
        return np.array(rows)

    return Job(timed, lambda rows: _radius(X, rows))


def fpsample_order(X: Array, k: int, height: int) -> Job:
    from fpsample import bucket_fps_kdline_sampling

    height = min(height, len(X).bit_length() - 1)
    return Job(
        lambda: bucket_fps_kdline_sampling(X, min(k, len(X)), height, 0),
        lambda rows: _radius(X, rows),
    )


def _summary(X: Array, k: int, groups: Array | None, **options: Any) -> Job:
    import lowdist as ld

    if groups is not None:
        options |= {"groups": groups, "quotas": "proportional"}
        options["min_size"] = min(options.get("min_size", 0), len(X) // k)  # For the warm-up.

    def answer(result: Any) -> dict[str, Array]:
        ld.verify(result, X)
        return {"radius": result.cost, "ratio": result.ratio}

    return Job(lambda: ld.k_center(X, k, **options), answer)


def lowdist_summary(X: Array, k: int, groups: int = 0, **options: Any) -> Job:
    labels = np.random.default_rng(1).integers(groups, size=len(X)) if groups else None
    return _summary(X, k, labels, **options)


def lowdist_adult(X: Array, min_size: int) -> Job:
    return _summary(np.ascontiguousarray(X[:, :-1]), 50, X[:, -1].astype(int), min_size=min_size)


def similar_radius(ours: Measurement, peers: list[Measurement]) -> str:
    """fpsample starts from another row, so its sequence differs."""
    radius = float(ours.answer["radius"])
    remarks = [f"radius {radius:.6g}, peer {float(peer.answer['radius']):.6g}" for peer in peers]
    if any(radius > 1.03 * peer.answer["radius"] for peer in peers):
        raise checks.Disagreement(remarks[0])
    return "".join(remarks[:1])


def certified(radius: float = np.inf, ratio: float = np.inf) -> Check:
    def check(ours: Measurement, _: list[Measurement]) -> str:
        found = float(ours.answer["radius"]), float(ours.answer["ratio"])
        remark = "radius {:.5g}, ratio {:.4f}, verified".format(*found)
        if found[0] > radius or found[1] > ratio:
            raise checks.Disagreement(remark)
        return remark

    return check


def traversals() -> Iterator[Case]:
    for dataset, k, target in [
        ("fashion-60000x784", 1000, faster(20)),
        ("glosses-30000x384", 1000, None),
        ("gaussian-200000x20", 1000, None),
    ]:
        greedy = Contender("numpy", numpy_order, {"k": k}, "greedy", dtype="float32")
        lowdist = Contender("lowdist", lowdist_order, {"k": k})
        yield Case("traversal", dataset, f"k={k}", lowdist, (greedy,), target, similar_radius)
    for dataset, k, heights, target in [
        ("gaussian-1000000x3", 10000, (9, 11, 7), faster(3)),
        ("uniform-1000000x3", 10000, (9, 11, 7), faster(3)),
        ("bunny-35947x3", 1000, (5, 7, 3), faster(3)),
        ("bunny-35947x3", 10000, (7, 5, 9), faster(3)),
        ("cauchy-1000000x3", 10000, (9, 11, 7), None),
    ]:
        peers = tuple(
            Contender(
                "fpsample", fpsample_order, {"k": k, "height": h}, f"height {h}", dtype="float32"
            )
            for h in heights
        )
        lowdist = Contender("lowdist", lowdist_order, {"k": k}, dtype="float32")
        yield Case("traversal", dataset, f"k={k}", lowdist, peers, target, similar_radius)


def summaries() -> Iterator[Case]:
    million = "gaussian-1000000x8"
    labelled = Contender("lowdist", lowdist_order, {"k": 100, "labels": True}, "farthest_first")
    for variant, min_size, times in [("quotas", 0, 2), ("quotas min_size=1000", 1000, 10)]:
        options = {"k": 100, "groups": 10, "min_size": min_size, "effort": 0}
        lowdist = Contender("lowdist", lowdist_summary, options)
        yield Case("summary", million, variant, lowdist, (labelled,), growth(times), certified())
    polished = Contender("lowdist", lowdist_summary, {"k": 100, "groups": 10})
    for variant, options in [("effort=0", {"effort": 0}), ("polished", {})]:
        large = replace(polished, options=polished.options | options)
        tenth = replace(large, dataset="gaussian-100000x8", remark="100,000 rows")
        yield Case("summary", million, variant, large, (tenth,), growth(15), certified())

    prompt = Target("about 2 s", lambda us, _: us.seconds, 2.5)
    for size, radius, ratio in [
        (0, 2.65, 1.1),
        (20, 3.91, 1.01),
        (100, 4.5, 1.01),
        (500, 10.3, 1.2),
    ]:
        lowdist = Contender("lowdist", lowdist_adult, {"min_size": size})
        yield Case(
            "summary",
            "adult-32561x7",
            f"min_size={size}",
            lowdist,
            (),
            prompt,
            certified(radius, ratio),
        )
    tight = Target("ratio at most 1.45", lambda us, _: float(us.answer["ratio"]), 1.45)
    for variant, options in [("effort=0", {"effort": 0}), ("polished", {})]:
        lowdist = Contender("lowdist", lowdist_summary, {"k": 1000} | options)
        yield Case("summary", "fashion-60000x784", variant, lowdist, (), tight, certified())


def cases() -> Iterator[Case]:
    yield from traversals()
    yield from summaries()
