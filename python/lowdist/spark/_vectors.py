"""Reads the vectors of a DataFrame, for every algorithm on Spark."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from lowdist import _core
from lowdist._arrays import Integers, Points, as_points
from lowdist._names import longitude_comes_first
from lowdist._run import RunOptions, as_name
from lowdist.spark._cluster import SparkCluster

Features = str | Sequence[str]

_NUMBERS = (T.NumericType, T.BooleanType)
_INTEGERS = (T.ByteType, T.ShortType, T.IntegerType, T.LongType)


def check_frame(df: Any) -> None:
    if not isinstance(df, DataFrame):
        raise ValueError(f"df must be a Spark DataFrame, but it is {type(df).__name__}")


def typed_column(df: DataFrame, name: Any, argument: str) -> tuple[Column, T.DataType]:
    if as_name(name, argument) not in df.columns:
        known = ", ".join(df.columns[:20])
        raise ValueError(f"{argument} names the column {name!r}, but the columns are {known}")
    return F.col("`" + name.replace("`", "``") + "`"), df.schema[name].dataType


def number_column(df: DataFrame, name: Any, argument: str) -> Column:
    column, kind = typed_column(df, name, argument)
    if not isinstance(kind, _NUMBERS):
        raise ValueError(f"column {name!r} holds {kind.simpleString()}, but it needs numbers")
    return column.cast("double") if isinstance(kind, T.DecimalType) else column


def _vector_column(df: DataFrame, name: str) -> Column:
    column, kind = typed_column(df, name, "features")
    if type(kind).__name__ == "VectorUDT":
        from pyspark.ml.functions import vector_to_array

        return F.when(column.isNotNull(), vector_to_array(column))
    if isinstance(kind, T.ArrayType) and isinstance(kind.elementType, _NUMBERS):
        is_decimal = isinstance(kind.elementType, T.DecimalType)
        return column.cast("array<double>") if is_decimal else column
    return number_column(df, name, "features")


def feature_columns(df: DataFrame, features: Features) -> list[Column]:
    if isinstance(features, str):
        return [_vector_column(df, features)]
    if len(features) == 0:
        raise ValueError("features names no columns")
    return [number_column(df, name, "features") for name in features]


class Vectors:
    """Which columns of a DataFrame hold each row's id and vector.

    `features` is an array column, an ML vector column or a list of numeric columns.
    """

    def __init__(self, df: DataFrame, features: Features, id: str, metric: str) -> None:
        check_frame(df)
        self.df = df
        self.metric = _core.metric_name(as_name(metric, "metric"))
        id_column, kind = typed_column(df, id, "id")
        if not isinstance(kind, _INTEGERS):
            raise ValueError(
                f"the id column {id!r} holds {kind.simpleString()}, but it needs integers. "
                f"For text, pass a column of xxhash64({id!r})"
            )
        self.id = id_column.cast("long")
        self.names = [] if isinstance(features, str) else list(features)
        if self.metric == "haversine" and len(self.names) == 2:
            self.names = self.names[
                :: -1 if longitude_comes_first(self.names, in_order=True) else 1
            ]
        self.columns = feature_columns(df, features if isinstance(features, str) else self.names)

    def packed(self, tag: Column | None = None) -> DataFrame:
        """A frame of messages for the core. `tag` is each row's weight or group number."""
        tags = [] if tag is None else [tag.cast("double")]
        selected = [self.id, *self.columns, *tags]
        width = len(self.columns)

        def pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for table in _in_message_sizes(batches):
                yield pa.record_batch([pa.array([_pack(table, width)])], ["message"])

        named = [column.alias(f"c{index}") for index, column in enumerate(selected)]
        return self.df.select(named).mapInArrow(pack, "message binary")

    @contextmanager
    def on_cluster(
        self, run: RunOptions, tag: Column | None = None, *, keep: bool = True
    ) -> Iterator[tuple[SparkCluster, int]]:
        """Yields a cluster and its input, which `keep` stores. An error leaves nothing cached."""
        cluster = SparkCluster(self.df.sparkSession, run)
        try:
            yield cluster, cluster.load(self.packed(tag), keep)
        except BaseException as error:
            cluster.release()
            if self.names and isinstance(error, ValueError):
                raise ValueError(self._naming_columns(str(error))) from None
            raise

    def _naming_columns(self, message: str) -> str:
        pattern = r"^(id -?\d+, column )(\d+)"
        return re.sub(pattern, lambda place: place[1] + repr(self.names[int(place[2])]), message)


def _in_message_sizes(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    most_bytes = 8 * _core.values_per_message
    waiting: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        batch_bytes = batch.get_total_buffer_size()
        step = max(len(batch) * most_bytes // max(batch_bytes, most_bytes), 1)
        for first in range(0, len(batch), step):
            if waiting and size + batch_bytes > most_bytes:
                yield pa.Table.from_batches(waiting)
                waiting, size = [], 0
            waiting.append(batch.slice(first, step))
            size += batch_bytes
    if waiting:
        yield pa.Table.from_batches(waiting)


def arrays_of(ids: Integers, columns: Sequence[Any]) -> tuple[Points, Integers]:
    """The values of Arrow columns as one column, row after row, and each row's number of them.

    A null row has -1. A null value, or an integer that a float would round, is an error.
    """
    lengths = np.full(len(ids), len(columns))
    if not pa.types.is_primitive(columns[0].type):
        lengths = pc.list_value_length(columns[0]).fill_null(-1).to_numpy().astype(np.int64)
        columns = [pc.list_flatten(columns[0])]
    floats = []
    for index, column in enumerate(columns):
        try:
            if column.null_count:
                first = pc.index(column.is_null(), True).as_py()
                raise ValueError(f"row {first}: the value is null. Fill it in or remove the row")
            floats.append(as_points(column.to_numpy(zero_copy_only=False), "euclidean"))
        except ValueError as error:
            where, problem = str(error).split(": ", 1)
            place = int(re.findall(r"\d+", where)[0]) * len(columns) + index
            starts = np.cumsum(np.maximum(lengths, 0)) - np.maximum(lengths, 0)
            row = np.searchsorted(starts, place, side="right") - 1
            raise ValueError(f"id {ids[row]}, column {place - starts[row]}: {problem}") from None
    return (np.hstack(floats) if len(floats) > 1 else floats[0]).reshape(-1, 1), lengths


def _pack(table: pa.Table, width: int) -> bytes:
    """Bad input becomes a message, since Spark would answer an exception with retries."""
    id_column, *columns = table.columns
    if id_column.null_count:
        return _core.pack_error("an id is null, but each row needs an id of its own")
    ids = id_column.to_numpy()
    try:
        values, lengths = arrays_of(ids, columns[:width])
    except ValueError as error:
        return _core.pack_error(str(error))
    tags = columns[width].to_numpy() if len(columns) > width else np.empty(0)
    return _core.pack_rows(ids, lengths, values, tags)
