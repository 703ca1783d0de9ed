"""Prints what each part of `lowdist.lsh` costs and finds, beside the exact search."""

import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import lowdist
import numpy as np
from lowdist import lsh

from benchmarks import datasets
from benchmarks.datasets import Array
from benchmarks.suites.pairs import word_sets

QUERIES = 200
RECALL = 0.9

T = TypeVar("T")


def timed(call: Callable[..., T], *arguments: Any, **options: Any) -> tuple[T, float]:
    start = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - start


def held_out(name: str) -> tuple[Array, Array]:
    X = datasets.load(name).astype(np.float32)
    return X[:-QUERIES], X[-QUERIES:]


def planted(name: str, noise: float) -> tuple[Array, Array]:
    """Each query is a row with noise of this relative length, so its neighbour stands out."""
    X = datasets.load(name).astype(np.float32)
    return X, X[:QUERIES] + noise * np.random.default_rng(1).standard_normal(X[:QUERIES].shape, "f")


def each(seconds: float) -> str:
    return f"{1e6 * seconds / QUERIES:,.0f} us"


def index_rows(
    name: str, X: Any, queries: Any, k: int, metric: str, *methods: str
) -> Iterator[str]:
    truth: Any = None
    exact = ""
    if metric != "jaccard":
        (truth, _), seconds = timed(lowdist.Index(X, metric).search, queries, k)
        exact = each(seconds)
    for method in methods:
        index, build = timed(lsh.Index, X, metric, method=method)
        (distances, _), seconds = timed(index.search, queries, k, RECALL)
        if truth is None:
            (truth, _), scan = timed(index.search, queries, k, 1)
            exact = each(scan)
        recall = np.mean(distances <= truth[:, -1:] * (1 + 1e-9))
        work = index.work(queries, k, RECALL).mean()
        yield (
            f"{name}, k={k} | {metric} | {method} | {build:.1f} s | {work:,.0f} | {recall:.3f} | "
            f"{each(seconds)} | {exact}"
        )


def indexes() -> Iterator[str]:
    yield "data | metric | method | build | rows checked | recall | query | exact query"
    name = "fashion-30000x784"
    X, queries = held_out(name)
    yield from index_rows(name, X, queries, 10, "euclidean", "standard", "recentred")
    yield from index_rows(name, X, queries, 10, "manhattan", "standard")
    yield from index_rows(f"{name} > 127", X > 127, queries > 127, 10, "hamming", "standard")
    angular = "cosine", "standard", "cross_polytope", "recentred"
    yield from index_rows("glosses-30000x384", *held_out("glosses-30000x384"), 10, *angular)
    name = "gaussian-300000x128"
    yield from index_rows(f"{name}, planted", *planted(name, 0.4), 1, *angular)
    sets = word_sets(datasets.load("documents-100000x60"))
    edits = sets[2 : 3 * QUERIES : 3]
    del sets[2 : 3 * QUERIES : 3]
    yield from index_rows("documents-100000x60", sets, edits, 1, "jaccard", "standard")


def sketches() -> Iterator[str]:
    yield "data | metric | bits | of the float32 size | median error | true 10 in best 100 | query"
    for name, metric in (("glosses-30000x384", "cosine"), ("fashion-30000x784", "euclidean")):
        X, queries = held_out(name)
        truth, rows = lowdist.knn(X, 10, queries, metric)
        for bits in (256, 1024):
            sketcher = lsh.BitSketch(X.shape[1], bits, metric, scale=2 * np.median(truth))
            base, asked = sketcher.sketch(X), sketcher.sketch(queries)
            estimates = sketcher.estimate(asked, base[rows[:, -1]]).distances
            (_, best), seconds = timed(sketcher.nearest, base, asked, 100)
            kept = (rows[:, :, None] == best[:, None, :]).any(axis=2).mean()
            yield (
                f"{name} | {metric} | {bits} | {base.nbytes / X.nbytes:.1%} | "
                f"{np.median(np.abs(estimates / truth[:, -1] - 1)):.1%} | {kept:.3f} | "
                f"{each(seconds)}"
            )


def tables() -> Iterator[str]:
    yield "data | table | size | guaranteed | build | matched | query | exact query"
    trials: list[tuple[str, float, Any, dict[str, int]]] = [
        ("gaussian-100000x3", 0.01, lsh.GridTable, {}),
        ("gaussian-30000x128", 0.1, lsh.GridTable, {}),
        ("gaussian-30000x128", 0.1, lsh.GridTable, {"dim": 4}),
        ("gaussian-30000x128", 0.1, lsh.DecisionTable, {}),
        ("gaussian-30000x128", 0.1, lsh.DecisionTable, {"bits": 26}),
    ]
    for name, noise, kind, size in trials:
        X, queries = planted(name, noise)
        radius = np.linalg.norm(queries - X[:QUERIES], axis=1).max()
        label = " ".join([kind.__name__, *(f"{key}={value}" for key, value in size.items())])
        try:
            table, build = timed(kind, X, radius, **size)
        except ValueError as refusal:
            yield f"{name} | {label} | refused: {str(refusal).split(',')[0]} | | | | | "
            continue
        many = np.tile(queries, (50, 1))
        (_, rows), seconds = timed(table.query, many)
        _, exact = timed(lowdist.Index(X).search, many, 1)
        yield (
            f"{name} | {label} | {table.nbytes / 2**20:,.0f} MiB | {table.guaranteed} | "
            f"{build:.1f} s | {np.mean(rows >= 0):.2f} | {1e6 * seconds / len(many):.2f} us | "
            f"{1e6 * exact / len(many):.2f} us"
        )


if __name__ == "__main__":
    for table in (indexes(), sketches(), tables()):
        header = next(table)
        print(f"\n| {header} |\n|{' --- |' * (header.count('|') + 1)}")
        for row in table:
            print(f"| {row} |", flush=True)
