# mypy: disable-error-code="import-not-found, import-untyped"
"""Adapters that build an index once, and then time its searches at many settings."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from benchmarks import environment
from benchmarks.datasets import Array
from benchmarks.job import Answer, Job

K = 10
LEAST_RECALL, ENOUGH_RECALL = 0.7, 0.994
REPEAT_SECONDS = 0.4
SINGLE_QUERIES, SINGLE_SECONDS = 1000, 0.1

Search = Callable[[Array], Array]  # From queries to the rows found.
Setting = tuple[str, Callable[[], Search]]  # Its name, and what puts it into effect.
Ladders = Iterable[Iterable[Setting]]  # Each from the least recall up.
Build = Callable[[Array], Ladders]


def clock(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def recall_of(found: Array, truth: Array) -> float:
    return float((found[:, :, None] == truth[:, None, :]).any(axis=1).mean())


def seconds_for_one(search: Search, queries: Array) -> float:
    start, count = time.perf_counter(), 0
    while (
        count < min(SINGLE_QUERIES, len(queries)) and time.perf_counter() < start + SINGLE_SECONDS
    ):
        search(queries[count : count + 1])
        count += 1
    return (time.perf_counter() - start) / count


def climb(ladders: Ladders, queries: Array, truth: Array) -> list[tuple[float, float, Setting]]:
    """Each setting's recall and time. A ladder ends once it has enough recall, or gains little."""
    points = []
    for ladder in ladders:
        missed = 1.0
        for setting in ladder:
            seconds, found = clock(partial(setting[1](), queries))
            recall = recall_of(found, truth)
            points.append((recall, seconds, setting))
            if recall >= ENOUGH_RECALL or 1 - recall > 0.9 * missed:
                break
            missed = 1 - recall
    return points


def sweep(X: Array, truth_file: str, build: Build, keep_all: bool = False) -> Job:
    """The last rows are the queries. Settings that no other clearly beats are timed again."""
    truth = np.load(truth_file)
    base, queries = X[: -len(truth)], X[-len(truth) :]

    def timed() -> Answer:
        build_seconds, ladders = clock(partial(build, base))
        front, fastest = [], math.inf
        for recall, seconds, (name, apply) in sorted(
            climb(ladders, queries, truth), key=lambda point: (-point[0], point[1])
        ):
            if (seconds > 1.1 * fastest or recall < LEAST_RECALL) and not keep_all:
                continue
            search = apply()
            repeats = min(int(REPEAT_SECONDS / seconds), 8) or int(seconds < 1.5)
            best = min([seconds] + [clock(partial(search, queries))[0] for _ in range(repeats)])
            front.append((name, recall, best, seconds_for_one(search, queries)))
            fastest = min(fastest, best)
        columns = map(np.array, zip(*reversed(front), strict=True))
        answer = dict(zip(("setting", "recall", "batch", "single"), columns, strict=True))
        return answer | {"build": np.array(build_seconds)}

    return Job(timed, lambda answer: answer)


def only(search: Search) -> Ladders:
    return [[("", lambda: search)]]


def rising(first: int, last: int) -> list[int]:
    """Whole numbers, each about 1.5 times the one before."""
    values = (round(first * 1.5**step) for step in itertools.count())
    return list(dict.fromkeys(itertools.takewhile(lambda value: value <= last, values)))


def lowdist_sweep(X: Array, truth: str, recalls: Sequence[float]) -> Job:
    """The build includes the calibration for recall 0.99, if that is among the settings."""
    import lowdist

    def build(base: Array) -> Ladders:
        index = lowdist.Index(base)
        if 0.99 in recalls:
            index.calibrate(K, 0.99)

        def at(recall: float) -> Search:
            index.calibrate(K, recall)
            return lambda queries: index.search(queries, K, recall)[1]

        return [[(f"recall={recall}", partial(at, recall))] for recall in recalls]

    return sweep(X, truth, build, keep_all=True)


def _faiss_search(index: Any) -> Search:
    import faiss

    cores = environment.cores()

    def search(queries: Array) -> Array:
        faiss.omp_set_num_threads(1 if len(queries) == 1 else cores)
        rows: Array = index.search(queries, K)[1]
        return rows

    return search


def _faiss_index(factory: str, base: Array, training_rows: int) -> Any:
    import faiss

    index = faiss.index_factory(base.shape[1], factory)
    index.train(base[:: max(len(base) // training_rows, 1)])
    index.add(base)
    return index


def faiss_exact(X: Array, truth: str, factory: str) -> Job:
    return sweep(X, truth, lambda base: only(_faiss_search(_faiss_index(factory, base, 15_000))))


def faiss_cells(X: Array, truth: str, factory: str, cells: int, factors: Sequence[float]) -> Job:
    """An inverted file, whose best `factor` times k rows are ranked again by better codes."""
    import faiss

    def build(base: Array) -> Ladders:
        index = _faiss_index(factory, base, 50 * cells)

        def at(setting: str) -> Search:
            faiss.ParameterSpace().set_index_parameters(index, setting)
            return _faiss_search(index)

        ladders = [
            [f"nprobe={probes},k_factor_rf={factor}" for probes in rising(2, cells)]
            for factor in factors
        ]
        return [[(name, partial(at, name)) for name in ladder] for ladder in ladders]

    return sweep(X, truth, build)


def scann_sweep(
    X: Array, truth: str, cells: int, checks: Sequence[int], measure: str, block: int
) -> Job:
    """Each four-bit code stands for `block` columns."""
    from scann import scann_ops_pybind

    def build(base: Array) -> Ladders:
        builder = scann_ops_pybind.builder(base, K, measure)
        builder = builder.tree(cells, cells // 16, training_sample_size=50 * cells)
        threshold = 0.2 if measure == "dot_product" else math.nan
        builder = builder.score_ah(block, threshold, training_sample_size=20_000)
        searcher = builder.reorder(max(checks)).build()
        searcher.set_num_threads(environment.cores())

        def search(checked: int, leaves: int, queries: Array) -> Array:
            if len(queries) == 1:
                rows: Array = searcher.search(queries[0], K, checked, leaves)[0]
            else:
                rows = searcher.search_batched_parallel(queries, K, checked, leaves)[0]
            return rows

        return [
            [
                (f"leaves={leaves},reorder={checked}", partial(partial, search, checked, leaves))
                for leaves in rising(2, cells)
            ]
            for checked in checks
        ]

    return sweep(X, truth, build)


def hnswlib_sweep(X: Array, truth: str, construction: int) -> Job:
    import hnswlib

    def build(base: Array) -> Ladders:
        index = hnswlib.Index("l2", base.shape[1])
        index.init_index(len(base), M=16, ef_construction=construction)
        index.add_items(base)

        def at(ef: int) -> Search:
            index.set_ef(ef)
            return lambda queries: index.knn_query(queries, K)[0]

        return [[(f"ef={ef}", partial(at, ef)) for ef in rising(K, 600)]]

    return sweep(X, truth, build)


def scipy_tree(X: Array, truth: str) -> Job:
    from scipy.spatial import cKDTree

    def build(base: Array) -> Ladders:
        tree = cKDTree(base)
        return only(
            lambda queries: tree.query(queries, K, workers=-1 if len(queries) > 1 else 1)[1]
        )

    return sweep(X, truth, build)
