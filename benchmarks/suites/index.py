"""Queries against an index. Each index is built once, and its rows are read off its curve."""

import functools
import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import checks, datasets, environment
from benchmarks.case import Case, Target, faster
from benchmarks.job import Job
from benchmarks.measure import Contender, Measurement, measure
from benchmarks.suites import _index_sweeps as sweeps

CURVES = environment.ROOT / "docs" / "images" / "recall-curves.json"
RECALLS = (0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 1)
# float32 products put a few near ties in the other order.
LEAST_EXACT_RECALL = 0.999


@dataclass(frozen=True)
class Split:
    """A dataset whose last rows are the queries."""

    dataset: str
    queries: int
    dtype: str = "float32"
    title: str = ""  # Of its plot, if it has one.


FASHION = Split("fashion-70000x784", 10_000, title="Fashion-MNIST, 60,000 x 784")
GLOSSES = Split("glosses-30000x384", 5_000, title="Text embeddings, 25,000 x 384")
MILLION = Split("sheets-1010000x128", 10_000, title="Generated sheets, 1,000,000 x 128")
FLAT = Split("gaussian-63000x784", 3_000)
LOW = Split("gaussian-2000000x3", 1_000_000, "float64")
LOW_FEW = Split("gaussian-1010000x3", 10_000, "float64")


def contender(package: str, adapter: Callable[..., Job], remark: str, **options: Any) -> Contender:
    variables = environment.best_openblas_kernels() if package == "faiss-cpu" else {}
    return Contender(package, adapter, options, remark, variables=variables, once=True)


def ours(split: Split) -> Contender:
    return contender("lowdist", sweeps.lowdist_sweep, "", recalls=RECALLS if split.title else [1])


def faiss_exact(factory: str) -> Contender:
    return contender("faiss-cpu", sweeps.faiss_exact, factory, factory=factory)


def faiss_cells(factory: str, cells: int, *factors: float) -> Contender:
    factory = factory.format(cells)
    return contender(
        "faiss-cpu", sweeps.faiss_cells, factory, factory=factory, cells=cells, factors=factors
    )


def scann(cells: int, *counts: int, measure: str = "squared_l2", block: int = 2) -> Contender:
    remark = f"{cells} leaves, blocks of {block}"
    return contender(
        "scann", sweeps.scann_sweep, remark,
        cells=cells, checks=counts, measure=measure, block=block,
    )  # fmt: skip


def hnswlib(construction: int) -> Contender:
    remark = f"M=16, ef_construction={construction}"
    return contender("hnswlib", sweeps.hnswlib_sweep, remark, construction=construction)


APPROXIMATE_PEERS = {
    FASHION: (
        faiss_cells("PCAR128,IVF{},PQ128x4fs,RFlat", 256, 2, 3, 5),
        faiss_cells("PCAR256,IVF{},PQ256x4fs,RFlat", 256, 1.5, 3),
        scann(512, 30, 60, block=4),
        hnswlib(200),
    ),
    GLOSSES: (
        faiss_cells("IVF{},PQ192x4fs,RFlat", 512, 2, 3),
        scann(512, 20, 35, measure="dot_product"),
        hnswlib(200),
    ),
    MILLION: (
        faiss_cells("IVF{},PQ128x4fs,RFlat", 2048, 3),
        hnswlib(64),
    ),
}


@functools.cache
def true_rows(split: Split) -> datasets.Array:
    """By lowdist's `knn`. The exact peers' rows check it."""
    import lowdist

    X = datasets.load(split.dataset).astype(split.dtype, copy=False)
    return lowdist.knn(X[: -split.queries], sweeps.K, X[-split.queries :])[1]


_swept: dict[str, Measurement] = {}


def swept(split: Split, who: Contender) -> Measurement:
    key = repr((split, who))
    if key not in _swept:
        with tempfile.TemporaryDirectory(prefix="lowdist-bench-") as folder:
            truth = Path(folder, "truth.npy")
            np.save(truth, true_rows(split))
            options = who.options | {"truth": str(truth)}
            _swept[key] = measure(replace(who, options=options, dtype=split.dtype), split.dataset)
    return _swept[key]


def seconds_at(run: Measurement, column: str, recall: float) -> float:
    """A peer's time at just this recall, between its two settings around it, as if tuned to it."""
    recalls = run.answer["recall"]
    fastest = np.minimum.accumulate(run.answer[column][::-1])[::-1]
    if recalls[-1] < min(recall, LEAST_EXACT_RECALL):
        return np.inf
    misses, wanted = np.log(1.00001 - recalls), np.log(1.00001 - recall)
    return float(np.exp(np.interp(-wanted, -misses, np.log(fastest))))


def reading(split: Split, column: str, recall: float, who: Contender) -> Measurement:
    """One figure of a sweep. lowdist's is at the recall that it was asked for, with no tuning."""
    run = swept(split, who)
    if column == "build":
        return replace(run, seconds=float(run.answer["build"]))
    if who.package != "lowdist":
        return replace(run, seconds=seconds_at(run, column, recall))
    place = list(run.answer["setting"]).index(f"recall={recall}")
    answer = {"recall": run.answer["recall"][place : place + 1]}
    return replace(run, seconds=float(run.answer[column][place]), answer=answer)


def check_recall(recall: float, run: Measurement, peers: list[Measurement]) -> str:
    found = run.answer["recall"][-1]
    if found < recall:
        raise checks.Disagreement(f"recall {found:.4f}")
    if recall < 1:
        return f"recall {found:.4f}"
    agreed = min((peer.answer["recall"][-1] for peer in peers), default=1)
    if agreed < LEAST_EXACT_RECALL:
        raise checks.Disagreement(f"{agreed:.2%} of the rows agree")
    return f"{agreed:.3%} of the rows agree"


def case(
    table: str, split: Split, variant: str, peers: tuple[Contender, ...], column: str,
    recall: float, target: Target | None = None,
) -> Case:  # fmt: skip
    def read(ours: Contender, peers: tuple[Contender, ...]) -> list[Measurement]:
        runs = [reading(split, column, recall, who) for who in (ours, *peers)]
        if split.title and peers == APPROXIMATE_PEERS[split]:
            record_curves(split, [swept(split, who) for who in (ours, *peers)])
        reached = [run for run in runs[1:] if run.seconds < np.inf]
        return [runs[0], *sorted(reached, key=lambda run: run.seconds)]

    check = (lambda *_: "") if column == "build" else functools.partial(check_recall, recall)
    return Case(table, split.dataset, variant, ours(split), peers, target, check, read)


def record_curves(split: Split, runs: list[Measurement]) -> None:
    from benchmarks.recall_plot import draw

    curves = json.loads(CURVES.read_text()) if CURVES.exists() else {}
    curves[split.title] = [
        {
            "package": run.contender.package,
            "index": run.contender.remark,
            "setting": run.answer["setting"].tolist(),
            "recall": run.answer["recall"].round(5).tolist(),
            "batch": (split.queries / run.answer["batch"]).round().tolist(),
            "single": (1 / run.answer["single"]).round().tolist(),
        }
        for run in runs
    ]
    CURVES.write_text(json.dumps(curves) + "\n")
    draw(curves, CURVES.with_suffix(".png"))


def cases() -> Iterator[Case]:
    flat, tree = (faiss_exact("Flat"),), (contender("scipy", sweeps.scipy_tree, "cKDTree"),)
    for split, panorama in (
        (FASHION, "PCA784,FlatL2Panorama8_512"),
        (GLOSSES, "PCA384,FlatL2Panorama8_512"),
    ):
        pruned = (faiss_exact(panorama),)
        yield case("queries", split, "Flat", flat, "batch", 1, faster(6))
        yield case("queries", split, "Panorama", pruned, "batch", 1, faster(2))
        yield case("singly", split, "exact", flat + pruned, "single", 1)
    yield case("queries", FLAT, "Flat", flat, "batch", 1, faster(2))
    yield case("queries", LOW, "cKDTree", tree, "batch", 1, faster(3))
    yield case("queries", LOW_FEW, "cKDTree", tree, "batch", 1)
    yield case("singly", LOW_FEW, "exact", tree, "single", 1)
    for split, peers in APPROXIMATE_PEERS.items():
        targeted = split is not MILLION
        for recall in (0.9, 0.99):
            variant = f"recall={recall}"
            yield case(
                "recall", split, variant, peers, "batch", recall, faster(2) if targeted else None
            )
            yield case("singly", split, variant, peers, "single", recall)
        yield case(
            "recall", split, "build", peers[-1:], "build", 0.99, faster(5) if targeted else None
        )
