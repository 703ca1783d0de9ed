# mypy: disable-error-code="import-not-found, import-untyped"
"""Trees from the approximate neighbour graph."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import checks
from benchmarks.case import Case, faster
from benchmarks.datasets import Array
from benchmarks.job import Job
from benchmarks.measure import Contender, Measurement, measure


def lowdist_tree(X: Array, method: str, min_samples: int = 1) -> Job:
    import lowdist as ld

    return Job(
        lambda: ld.spanning_tree(X, min_samples=min_samples, method=method),
        lambda tree: {"heights": tree.weights, "exact_above": tree.exact_above},
    )


def hnswlib_build(X: Array) -> Job:
    from hnswlib import Index

    def timed() -> None:
        index = Index("l2", X.shape[1])
        index.init_index(len(X), M=16, ef_construction=100)
        index.add_items(X)

    return Job(timed, lambda _: {})


def proved_top(ours: Measurement, peers: list[Measurement]) -> str:
    heights, above = ours.answer["heights"], ours.answer["exact_above"]
    remark = f"top {(heights > above).sum():,} merges proved"
    for exact in (peer.answer["heights"] for peer in peers if "heights" in peer.answer):
        if (heights < exact).any() or (heights != exact)[heights > above].any():
            raise checks.Disagreement("a height is too low, or a proved one is wrong")
        remark += f", {np.mean(heights == exact):.1%} of heights equal"
        remark += f", weight {heights.sum() / exact.sum():.6f} times the least"
    return remark


def until_half_again(
    dataset: str, lowdist: Contender, peers: tuple[Contender, ...]
) -> list[Measurement]:
    """The peer takes minutes, so it is stopped once it has clearly lost."""
    ours = measure(lowdist, dataset)
    return [ours, *(measure(peer, dataset, 1.5 * ours.seconds) for peer in peers)]


def cases() -> Iterator[Case]:
    graph = Contender("lowdist", lowdist_tree, {"method": "graph"}, dtype="float32")
    hnswlib = Contender("hnswlib", hnswlib_build, {}, "build alone", dtype="float32")
    for dataset in ("clustered-1000000x128", "sheets-1000000x128"):
        timer = partial(until_half_again, dataset)
        yield Case("graph", dataset, "", graph, (hnswlib,), faster(1), proved_top, timer)
    for dataset, min_samples in [
        ("sheets-150000x128", 10),
        ("fashion-60000x784", 1),
    ]:
        graph, exact = (
            Contender(
                "lowdist",
                lowdist_tree,
                {"method": method, "min_samples": min_samples},
                f"{method} tree",
            )
            for method in ("graph", "exact")
        )
        yield Case(
            "graph", dataset, f"min_samples={min_samples}", graph, (exact,), None, proved_top
        )
