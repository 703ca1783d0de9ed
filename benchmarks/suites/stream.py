# mypy: disable-error-code="import-not-found, import-untyped"
"""Stream sketches against DuckDB's exact and approximate aggregates, and DataSketches."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.case import Case, Check, Target, faster
from benchmarks.checks import Disagreement
from benchmarks.datasets import Array, load
from benchmarks.job import Answer, Job
from benchmarks.measure import Contender, Measurement

TOP = 100
SUMS = "SELECT sum(w) AS x FROM updates GROUP BY k HAVING x <> 0"
QUERIES = {
    "l2": f"SELECT sqrt(sum(x * x)) FROM ({SUMS})",
    "l1": f"SELECT sum(abs(x)) FROM ({SUMS})",
    "distinct": f"SELECT count(*) FROM ({SUMS})",
    "insertions": "SELECT approx_count_distinct(k) FROM updates",
}


def columns(updates: Array) -> tuple[Array, Array]:
    return np.ascontiguousarray(updates[:, 0]), np.ascontiguousarray(updates[:, 1])


def lowdist_number(updates: Array, question: str) -> Job:
    from lowdist import stream

    keys, counts = columns(updates)

    def run() -> list[float]:
        sketch = stream.Norm(int(question[1])) if question[0] == "l" else stream.Distinct()
        sketch.update(keys, 1 if question == "insertions" else counts)
        return [sketch.estimate(), *sketch.interval(), sketch.nbytes]

    return Job(run, lambda found: {"found": np.array(found)})


def duckdb_number(updates: Array, question: str, stored: bool) -> Job:
    """If `stored`, the rows are copied into DuckDB's own table, off the clock."""
    import duckdb
    import pandas as pd

    connection = duckdb.connect(config={"threads": os.environ["OMP_NUM_THREADS"]})
    connection.register("frame", pd.DataFrame(dict(zip("kw", columns(updates), strict=True))))
    connection.execute(f"CREATE {'TABLE' if stored else 'VIEW'} updates AS SELECT * FROM frame")
    return Job(
        lambda: connection.execute(QUERIES[question]).fetchone(),
        lambda row: {"found": np.array(row, float)},
    )


def holds_the_truth(dataset: str, question: str) -> Check:
    def check(ours: Measurement, peers: list[Measurement]) -> str:
        keys, counts = columns(load(dataset))
        x = np.bincount(keys, None if question == "insertions" else counts)
        truth = np.linalg.norm(x, int(question[1]) if question[0] == "l" else 0)
        _, lower, upper, size = ours.answer["found"]
        errors = [abs(run.answer["found"][0] / truth - 1) for run in (ours, *peers[:1])]
        remark = f"{size / 1000:.0f} kB; off by " + " against ".join(f"{e:.1%}" for e in errors)
        if not lower <= truth <= upper:
            raise Disagreement(f"{truth} is not from {lower} to {upper}")
        return remark

    return check


def listing(pairs: Any) -> Answer:
    keys, counts = zip(*pairs, strict=True)
    return {"keys": np.array([int(key) for key in keys]), "counts": np.array(counts, float)}


def lowdist_top(updates: Array, texts: bool) -> Job:
    from lowdist import stream

    keys: Any = [str(key) for key in updates[:, 0]] if texts else columns(updates)[0]

    def run() -> Any:
        sketch = stream.HeavyHitters(TOP)
        sketch.update(keys)
        return sketch.top()

    return Job(run, lambda top: listing(top.to_dict().items()))


def datasketches_top(updates: Array, texts: bool) -> Job:
    """Its table of 2^12 keys is the smallest that is as accurate."""
    import datasketches

    keys = [str(key) for key in updates[:, 0]] if texts else updates[:, 0].tolist()
    kind = datasketches.frequent_strings_sketch if texts else datasketches.frequent_items_sketch

    def run() -> Any:
        sketch = kind(12)
        update = sketch.update
        for key in keys:
            update(key)
        return sketch.get_frequent_items(datasketches.frequent_items_error_type.NO_FALSE_NEGATIVES)

    return Job(run, lambda rows: listing(row[:2] for row in rows[:TOP]))


def leaves_little(dataset: str) -> Check:
    def check(ours: Measurement, peers: list[Measurement]) -> str:
        keys, counts = np.unique(load(dataset)[:, 0], return_counts=True)
        ratios = []
        for run in (ours, *peers[:1]):
            rest = counts.astype(float)
            rest[np.searchsorted(keys, run.answer["keys"])] -= run.answer["counts"]
            ratios.append(np.linalg.norm(rest) / np.linalg.norm(np.sort(counts)[:-TOP]))
        remark = " against ".join(f"{ratio:.4f}" for ratio in ratios) + " times the least error"
        if not ratios[0] <= 1.1:
            raise Disagreement(remark)
        return remark

    return check


def number(dataset: str, question: str, target: Target | None = None) -> Case:
    ours = Contender("lowdist", lowdist_number, {"question": question})
    peers = tuple(
        Contender("duckdb", duckdb_number, {"question": question, "stored": stored}, remark)
        for stored, remark in ((False, "DataFrame"), (True, "own table"))
    )
    return Case(
        "stream", dataset, question, ours, peers, target, holds_the_truth(dataset, question)
    )


def top(dataset: str, texts: bool, target: Target | None = None) -> Case:
    ours = Contender("lowdist", lowdist_top, {"texts": texts})
    peer = Contender("datasketches", datasketches_top, {"texts": texts})
    variant = f"top={TOP}" + " strings" * texts
    return Case("stream", dataset, variant, ours, (peer,), target, leaves_little(dataset))


def cases() -> Iterator[Case]:
    yield number("updates-10000000x2", "l2", faster(15))
    yield number("updates-10000000x2", "distinct", faster(15))
    yield number("updates-10000000x2", "insertions", faster(2))
    yield top("zipf-10000000x2", False, faster(5))
    yield top("zipf-1000000x2", False)
    yield top("zipf-1000000x2", True)
    yield number("updates-10000x2", "distinct")
    yield number("updates-1000000x2", "l1")
