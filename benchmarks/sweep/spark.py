"""Times each call of `lowdist.spark` at three sizes, and writes their table in docs/benchmarks.md.

python -m benchmarks.sweep.spark
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import lowdist as ld
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.functions import array_to_vector
from pyspark.ml.regression import LinearRegression
from pyspark.sql import DataFrame, functions

from benchmarks import datasets, environment, page
from benchmarks.local_spark import local_cluster
from benchmarks.outcome import number
from benchmarks.sweep import inputs

COLUMNS = ("call", "usual size", "s: 100 rows, usual, ten times", "Spark's own", "its s")


class Call(NamedTuple):
    run: Callable[[DataFrame], Any]
    rows: int
    columns: int
    peer_name: str = ""
    peer: Callable[[DataFrame], Any] | None = None


def mllib_fit(df: DataFrame) -> Any:
    vectors = df.withColumn("features", array_to_vector(df.features))
    return LinearRegression(fitIntercept=False).fit(vectors).coefficients


CALLS = {
    "spanning_tree, cut": Call(lambda df: ld.spark.spanning_tree(df).cut(10).count(), 200_000, 3),
    "k_center": Call(lambda df: ld.spark.k_center(df, 20), 200_000, 7),
    "k_median": Call(lambda df: ld.spark.k_median(df, 10), 50_000, 2),
    "facility_location": Call(lambda df: ld.spark.facility_location(df, 30.0), 10_000, 2),
    "emd": Call(
        lambda df: ld.spark.emd(df.where("id % 2 = 0"), df.where("id % 2 = 1"), eps=0.5), 20_000, 2
    ),
    "project": Call(
        lambda df: ld.spark.project(df, 10).write.format("noop").mode("append").save(), 100_000, 50
    ),
    "least_squares": Call(
        ld.spark.least_squares, 100_000, 50, "MLlib's LinearRegression", mllib_fit
    ),
    "aggregate": Call(
        lambda df: ld.spark.aggregate(df, ld.stream.Distinct(), "key"),
        1_000_000,
        1,
        "approx_count_distinct",
        lambda df: df.select(functions.approx_count_distinct("key", 0.01)).collect(),
    ),
}


def write_rows(path: Path, rows: int, columns: int) -> None:
    points, label = inputs.target(datasets.gaussian(np.random.default_rng(0), rows, columns))
    vectors = pa.ListArray.from_arrays(np.arange(rows + 1) * columns, points.ravel())
    cells = {
        "id": np.arange(rows),
        "features": vectors,
        "label": label,
        "key": inputs.keys(points)[0],
    }
    pq.write_table(pa.table(cells), path, rows // 8, use_dictionary=False)


def best_seconds(function: Callable[[DataFrame], Any], df: DataFrame) -> float:
    """The better of two runs, unless one is long."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < 8:
        start = time.perf_counter()
        function(df)
        times.append(time.perf_counter() - start)
    return min(times)


def main(names: list[str]) -> None:
    with tempfile.TemporaryDirectory(prefix="lowdist-bench-") as folder, local_cluster(2) as spark:
        for name in names:
            call = CALLS[name]
            ours, theirs = [], []
            for rows in (100, call.rows, 10 * call.rows):
                path = Path(folder, f"{rows}x{call.columns}.parquet")
                write_rows(path, rows, call.columns)
                df = spark.read.parquet(str(path))
                ours.append(number(best_seconds(call.run, df)))
                theirs += [number(best_seconds(call.peer, df))] if call.peer else []
            row = [
                name,
                f"{call.rows:,} x {call.columns}",
                ", ".join(ours),
                call.peer_name,
                ", ".join(theirs),
            ]
            print(*row, sep=" | ", flush=True)
            page.record_rows(environment.PAGE, "spark calls", COLUMNS, [row], list(CALLS))


if __name__ == "__main__":
    main(sys.argv[1:] or list(CALLS))
