"""Least squares on Spark, in one pass."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import partial, reduce

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from lowdist import _core
from lowdist._arrays import Floats
from lowdist._least_squares import LeastSquares, to_result
from lowdist._matrix import as_matrix
from lowdist._run import DEFAULT_MEMORY, run_options
from lowdist.spark._vectors import Features, arrays_of, check_frame, feature_columns, number_column

_SCHEMA = "summary binary, error string"
_ONE_THREAD = run_options("auto", 0, 1, DEFAULT_MEMORY, None)


def least_squares(
    df: DataFrame,
    features: Features = "features",
    target: str = "label",
    *,
    intercept: bool = False,
) -> LeastSquares:
    """Fit `target` to `features` as `lowdist.least_squares` would, reading `df` once.

    Each task reduces its rows to a triangle by QR, and the triangles are merged, so the answer is
    backward stable at any conditioning. Its last digits depend on how `df` is partitioned.
    """
    check_frame(df)
    columns = [*feature_columns(df, features), number_column(df, target, "target")]
    names = [*([] if isinstance(features, str) else features), target]
    rows = df.select([column.alias(f"c{index}") for index, column in enumerate(columns)])
    summarize = partial(_summarize, names=names, intercept=bool(intercept))
    parts = rows.mapInArrow(lambda batches: _merged(map(summarize, filter(len, batches))), _SCHEMA)
    mergers = math.isqrt(rows.rdd.getNumPartitions())
    if mergers > 2:
        parts = parts.repartition(mergers).mapInArrow(lambda all: _merged(_unpack(all)), _SCHEMA)
    for summary in _unpack(_merged(_unpack(parts.toArrow().to_batches()))):
        return to_result(_core.solve_row_summary(summary, _ONE_THREAD), True, bool(intercept))
    raise ValueError("df has no rows")


def _summarize(batch: pa.RecordBatch, names: list[str], intercept: bool) -> Floats:
    positions = np.arange(len(batch))
    labels = names[:-1]
    try:
        values, lengths = arrays_of(positions, batch.columns[:-1])
        if lengths.min() != lengths.max() or lengths[0] < 0:
            raise ValueError("the rows' features differ in length, or some are null")
        matrix = as_matrix(values.reshape(len(batch), -1), intercept=intercept)
        labels = names[-1:]
        target = as_matrix(arrays_of(positions, batch.columns[-1:])[0])
        labels = names[:-1]
        return _core.summarize_rows(matrix, target, _ONE_THREAD)
    except ValueError as error:
        # A position in a batch would tell the user nothing, and a column's name does.
        place = re.match(r"(?:id|A, row|(b), row) \d+, column (\d+)(.*)", str(error))
        if place is None:
            raise
        name = names[-1] if place[1] else labels[int(place[2])] if labels else None
        where = f"features, element {place[2]}" if name is None else f"column {name!r}"
        raise ValueError(where + place[3]) from None


def _merged(summaries: Iterable[Floats]) -> Iterator[pa.RecordBatch]:
    """Bad input becomes a message, since Spark would answer an exception with retries."""
    data = message = None
    try:
        rest = iter(summaries)
        if (first := next(rest, None)) is None:
            return
        total = reduce(
            lambda one, two: _core.merge_row_summaries(one, two, _ONE_THREAD), rest, first
        )
        data = total.tobytes()
    except ValueError as error:
        message = str(error)
    arrays = [pa.array([data], pa.binary()), pa.array([message], pa.string())]
    yield pa.record_batch(arrays, ["summary", "error"])


def _unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[Floats]:
    for batch in batches:
        for row in batch.to_pylist():
            if row["error"] is not None:
                raise ValueError(row["error"])
            yield np.frombuffer(row["summary"])
