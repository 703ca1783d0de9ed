"""Sketches as Spark aggregations."""

import math
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import (
    BinaryType,
    BooleanType,
    IntegralType,
    StringType,
    StructField,
    StructType,
)

from lowdist.stream import Points, Sketch

Update = Callable[..., object]
_OUTPUT = "sketch"
_KEY_TYPES = (IntegralType, BooleanType, StringType, BinaryType)


def aggregate(
    df: DataFrame,
    sketch: Any,
    columns: str | Sequence[str],
    *,
    counts: str | None = None,
    by: str | Sequence[str] | None = None,
    update: Update | None = None,
) -> Any:
    """Sketch the rows of `df`, with the bytes that one pass on one machine would give.

    Args:
        sketch: An empty sketch with the wanted settings, which is not changed. Any object serves
            that has `merge`, `to_bytes` and the class method `from_bytes`.
        columns: The column of keys. For `stream.Points`, the coordinates or one column of arrays.
            For `graph.Connectivity`, the two ends of each edge.
        counts: A column of signed counts. By default each row counts 1.
        by: Columns to group by.
        update: Replaces `sketch.update`. It gets a sketch, a NumPy array for each of `columns`, and
            one for `counts` if that is given.

    Returns:
        The sketch. With `by`, a DataFrame of those columns and `sketch`, each group's `to_bytes()`.

    As in SQL, rows with a null in `columns` or `counts` are left out, and null is a group.
    """
    groups = _listed(by or [])
    used = [*_listed(columns), *_listed(counts or [])]
    _check(df, sketch, [*groups, *used], groups)
    takes_keys = isinstance(sketch, Sketch) and not isinstance(sketch, Points)
    if update is None and takes_keys and len(_listed(columns)) != 1:
        raise ValueError(f"columns must be one column of keys, but it is {columns!r}")
    kind, empty = type(sketch), zlib.compress(sketch.to_bytes(), 1)

    def unpack(data: bytes) -> Any:
        return kind.from_bytes(zlib.decompress(data))

    def add_rows(own: Any, arrays: list[pa.Array]) -> Any:
        own = unpack(empty) if own is None else own
        if update is not None:
            update(own, *map(_as_numpy, arrays))
            return own
        weights = _as_numpy(arrays.pop()) if counts else 1
        keys = arrays[0] if takes_keys else np.column_stack(list(map(_as_numpy, arrays)))
        own.update(keys, weights, threads=1)
        return own

    def add_sketches(own: Any, arrays: list[pa.Array]) -> Any:
        for data in arrays[0]:
            if own is None:
                own = unpack(data.as_py())
            else:
                own.merge(unpack(data.as_py()))
        return own

    def packed(data: bytes) -> bytes:
        return zlib.compress(data, 1)

    # Plain names keep Spark from parsing the user's, and let one column serve twice.
    labels = [f"group{i}" for i in range(len(groups))]
    values = [f"value{i}" for i in range(len(used))]
    rows = df.select(
        *(
            _column(name).alias(alias)
            for name, alias in zip([*groups, *used], [*labels, *values], strict=True)
        )
    )
    key_type = rows.schema[values[0]].dataType
    if update is None and takes_keys and not isinstance(key_type, _KEY_TYPES):
        raise ValueError(
            f"the column {used[0]!r} holds {key_type.simpleString()}, but keys must be integers or "
            "strings. Cast it"
        )
    # Unlike dropna, this keeps a NaN, which the sketch then refuses.
    complete = rows.where(" AND ".join(f"{name} IS NOT NULL" for name in values))
    parts = _fold(complete, labels, add_rows, packed)
    if groups:
        return _fold(parts.repartition(*labels), labels, add_sketches, bytes).toDF(*groups, _OUTPUT)
    # The driver gets a few sketches, however many partitions there are.
    mergers = math.isqrt(df.sparkSession.sparkContext.defaultParallelism)
    parts = _fold(parts.repartition(mergers), [], add_sketches, packed)
    total = unpack(empty)
    for row in parts.collect():
        total.merge(unpack(row[0]))
    return total


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _column(name: str) -> Any:
    return F.col(f"`{name.replace('`', '``')}`")


def _check(df: DataFrame, sketch: Any, names: list[str], groups: list[str]) -> None:
    for name in names:
        if name not in df.columns:
            raise ValueError(f"df has no column {name!r}. It has {', '.join(df.columns)}")
    if _OUTPUT in map(str.lower, groups):
        raise ValueError(f"by cannot name a column {_OUTPUT!r}, which is the output. Rename it")
    if not all(hasattr(sketch, name) for name in ("merge", "to_bytes", "from_bytes")):
        raise ValueError(f"sketch must be a sketch, but it is {type(sketch).__name__}")
    # Every task starts from a copy, so what the sketch holds would be counted many times.
    doubled = type(sketch).from_bytes(sketch.to_bytes())
    doubled.merge(sketch)
    if doubled.to_bytes() != sketch.to_bytes():
        raise ValueError("sketch must be empty. Aggregate into a new one, and merge the result")


def _as_numpy(array: pa.Array) -> Any:
    """A column of arrays becomes a matrix."""
    if pa.types.is_list(array.type) or pa.types.is_large_list(array.type):
        return np.stack(array.to_numpy(zero_copy_only=False))
    return array.to_numpy(zero_copy_only=False)


def _fold(
    df: DataFrame,
    labels: list[str],
    add: Callable[[Any, list[pa.Array]], Any],
    encode: Callable[[bytes], bytes],
) -> DataFrame:
    """One sketch for each group in each partition. Sorting lets a task hold one at a time."""
    width = len(labels)

    def fold(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        def finished() -> pa.RecordBatch:
            data = pa.array([encode(own.to_bytes())], pa.binary())
            return pa.record_batch([*group, data], [*labels, _OUTPUT])

        own: Any = None
        group: list[pa.Array] = []
        for batch in filter(len, batches):
            changes = _differ(batch[1:].columns[:width], batch[:-1].columns[:width])
            for start, end in pairwise([0, *(np.flatnonzero(changes) + 1), len(batch)]):
                arrays = batch.slice(start, end - start).columns
                labelled = [array[:1] for array in arrays[:width]]
                if own is not None and np.any(_differ(group, labelled)):
                    yield finished()
                    own = None
                own, group = add(own, arrays[width:]), labelled
        if own is not None:
            yield finished()

    schema = StructType([*df.schema.fields[:width], StructField(_OUTPUT, BinaryType())])
    return (df.sortWithinPartitions(*labels) if labels else df).mapInArrow(fold, schema)


def _differ(first: list[pa.Array], second: list[pa.Array]) -> Any:
    """For each row, whether any column differs. A null or a NaN is equal to itself."""
    differ: Any = False
    for one, other in zip(first, second, strict=True):
        unequal = pc.fill_null(pc.not_equal(one, other), pc.xor(one.is_null(), other.is_null()))
        if pa.types.is_floating(one.type):
            unequal = pc.and_not(unequal, pc.and_(one.is_nan(), other.is_nan()).fill_null(False))
        differ = differ | np.asarray(unequal)
    return differ
