"""Runs the core's distributed algorithms on Spark, by moving their messages."""

import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, TypeVar

import pyarrow as pa
from pyspark import RDD, StorageLevel
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame, SparkSession

from lowdist import _core
from lowdist._run import RunOptions

Message = tuple[int, bytes]
_Self = TypeVar("_Self", bound="Cached")


class SparkCluster:
    """The core's `Cluster`. Its data are numbered RDDs of messages, each with its destination."""

    def __init__(self, spark: SparkSession, run: RunOptions) -> None:
        self.spark = spark
        self.context = spark.sparkContext
        self.task_cpus = int(self.context.getConf().get("spark.task.cpus", "1"))
        self.run = run._replace(threads=run.threads or self.task_cpus, progress=None)
        self.data: list[RDD[Message]] = []
        self.cached: dict[int, RDD[Any]] = {}
        self.shuffles = 0
        self.shuffled_bytes = self.context.accumulator(0)

    def _add(self, messages: "RDD[Message]") -> int:
        self.data.append(messages)
        return len(self.data) - 1

    def load(self, packed: DataFrame, keep: bool) -> int:
        """Make a frame of one binary column, which holds messages, an algorithm's input."""
        # `packed.rdd` would pickle each message in Java, as text, which is slow.
        binary = self.context._jvm.org.apache.spark.sql.Encoders.BINARY()  # type: ignore[union-attr]
        rows: RDD[bytes] = RDD(
            getattr(packed._jdf, "as")(binary).toJavaRDD(), self.context, NoOpSerializer()
        )
        if keep:
            self.cached[len(self.data)] = rows.persist(StorageLevel.DISK_ONLY)
        return self._add(rows.map(lambda message: (0, bytes(message))))

    def slots(self) -> int:
        return max(self.context.defaultParallelism // self.task_cpus, 1)

    def apply(self, task: bytes, inputs: Sequence[int]) -> int:
        run = self.run

        def step(part: int, messages: Iterable[Message]) -> list[Message]:
            return _core.run_task(task, part, 0, [message for _, message in messages], run)

        # Spark unites RDDs that have one partitioner part by part, without moving them.
        together = reduce(RDD.union, (self.data[data] for data in inputs))
        return self._add(together.mapPartitionsWithIndex(step, preservesPartitioning=True))

    def apply_to_each(self, task: bytes, data: int) -> int:
        run = self.run

        def step(part: int, messages: Iterable[Message]) -> Iterator[Message]:
            for index, (_, message) in enumerate(messages):
                yield from _core.run_task(task, part, index, [message], run)

        return self._add(self.data[data].mapPartitionsWithIndex(step))

    def shuffle(self, data: int, parts: int) -> int:
        total = self.shuffled_bytes

        def counted(message: Message) -> Message:
            total.add(len(message[1]))
            return message

        self.shuffles += 1
        # `map` also forgets the partitioner, with which Spark would skip the shuffle.
        return self._add(self.data[data].map(counted).partitionBy(parts, int))

    def keep(self, data: int) -> None:
        # Messages are only ever passed on, so the system's file cache serves as well as the heap.
        self.cached[data] = self.data[data].persist(StorageLevel.DISK_ONLY)

    def drop(self, data: int) -> None:
        self.cached.pop(data).unpersist()

    def collect(self, data: int) -> list[bytes]:
        return [message for _, message in self.data[data].collect()]

    def release(self) -> None:
        if self.context._jsc is not None:  # A stopped context has freed everything.
            for data in list(self.cached):
                self.drop(data)

    def frame(self, data: int, schema: str) -> DataFrame:
        """A result's table. `schema` names its two integer columns, and perhaps its real one."""
        names = [field.split()[0] for field in schema.split(",")]

        def unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                for message in batch.column(0).to_pylist():
                    yield pa.record_batch(list(_core.unpack_columns(message)[: len(names)]), names)

        rows = self.data[data].map(lambda message: (message[1],))
        packed = self.spark.createDataFrame(rows, "message binary", verifySchema=False)
        return packed.mapInArrow(unpack, schema)


def _release_as_garbage(cluster: SparkCluster) -> None:
    """Garbage may be collected in the middle of a call to Java, on that thread's connection."""
    if cluster.cached:
        thread = threading.Thread(target=cluster.release, daemon=True)
        thread.start()
        thread.join(timeout=10)


class Cached:
    """A result whose tables are computed from data that the executors keep."""

    def __init__(self, cluster: SparkCluster) -> None:
        self._cluster = cluster
        self.shuffles = cluster.shuffles
        """How many times data was exchanged between tasks."""
        self.shuffled_bytes: int = cluster.shuffled_bytes.value
        """The size of those exchanges before compression. A task that is run again counts again."""
        weakref.finalize(self, _release_as_garbage, cluster).atexit = False

    def _frame(self, data: int, schema: str) -> DataFrame:
        frame = self._cluster.frame(data, schema)
        frame.__dict__["_lowdist_result"] = self  # The cache lasts as long as the frame.
        return frame

    def release(self) -> None:
        """Free what the executors keep. The result's tables still work, by computing it again."""
        self._cluster.release()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
