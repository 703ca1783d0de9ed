"""Runs a command on Spark, from Parquet to Parquet."""

from __future__ import annotations

import argparse
import importlib.util
import json
import math
import os
import re
import sys
import time
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lowdist._names import words_of
from lowdist._tree import TiedCutWarning
from lowdist.cli._terminal import printable, tell
from lowdist.tables import counted, listed
from lowdist.tables._choose import find_columns, latitude_and_longitude

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_ROW = "_lowdist_row"
_COMMON_OPTIONS = {"file", "spark", "metric", "columns", "exclude", "json", "seed", "threads"}
_NUMBER = r"(tinyint|smallint|int|bigint|float|double|decimal\(.*\))"
_VECTOR = rf"(array<{_NUMBER}>|vector)"


def _check(args: argparse.Namespace, options: Collection[str], outputs: Sequence[str]) -> None:
    for name, value in vars(args).items():
        is_taken = name in {*_COMMON_OPTIONS, *options, *outputs}
        if not is_taken and value != args.default_of(name):
            raise ValueError(f"--{name.replace('_', '-')} does not work with --spark.")
    paths = [path for name in outputs if (path := getattr(args, name)) is not None]
    for path in paths:
        if not path.rstrip("/").lower().endswith(".parquet"):
            raise ValueError(f"{path}: --spark writes Parquet, so the name must end in .parquet.")
        if Path(path).exists() or paths.count(path) > 1:
            raise ValueError(f"{path}: --spark writes a new folder, so choose an unused name.")
    if importlib.util.find_spec("pyspark") is None:
        raise ValueError("--spark needs PySpark and Java. Install lowdist with its spark extra.")


@contextmanager
def _session(master: str) -> Iterator[SparkSession]:
    """A session that is running already is used as it is, and left running."""
    from pyspark.sql import SparkSession

    if (running := SparkSession.getActiveSession()) is not None:
        yield running
        return
    settings: dict[str, Any] = {"spark.master": master, "spark.log.level": "OFF"}
    settings["spark.ui.showConsoleProgress"] = sys.stderr.isatty()
    if master.startswith("local"):  # Nothing needs to reach it from another machine.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        for name in ("SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME"):
            os.environ.setdefault(name, "127.0.0.1")
        settings["spark.ui.enabled"] = False
    with SparkSession.builder.appName("lowdist").config(map=settings).getOrCreate() as spark:
        yield spark


@contextmanager
def spark_job(
    args: argparse.Namespace,
    *,
    options: Collection[str],
    outputs: Sequence[str],
    answers: Collection[str],
    exclude: Sequence[str | None] = (),
) -> Iterator[SparkJob]:
    """`options` and `outputs` are those of the command's own that work on Spark."""
    _check(args, options, outputs)
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # PySpark's own say nothing about the user's data.
            warnings.simplefilter("always", TiedCutWarning)
            with _session(args.spark) as spark:
                job = SparkJob(args, spark, answers, [name for name in exclude if name])
                warnings.showwarning = lambda message, *_, **__: job.notice(f"{message}.")
                yield job
    except ValueError as error:
        message = re.sub(r"^id (?=\d)", lambda _: f"{args.file}, row ", str(error))
        message = re.sub(r"\bid (?=\d)", "row ", message).replace("n_clusters", "-k")
        raise ValueError(message + "." * (not message.endswith((".", "?")))) from None
    except (PySparkException, Py4JError) as error:
        lines = str(getattr(error, "java_exception", error)).strip().splitlines()
        raise ValueError(f"Spark: {lines[0]}") from None


class SparkJob:
    """The input, with its rows numbered from 0 through its files in the order of their names."""

    def __init__(
        self,
        args: argparse.Namespace,
        spark: SparkSession,
        answers: Collection[str],
        exclude: Sequence[str],
    ) -> None:
        self.args, self.spark, self.start = args, spark, time.perf_counter()
        self.notices: list[str] = []
        self.written: list[str] = []
        table = spark.read.parquet(args.file)
        self.names = table.columns
        self.sheet: Any = SimpleNamespace(names=self.names, file=args.file)
        self.columns = self._choose(dict(table.dtypes), answers, [*args.exclude, *exclude])
        self.rows = _numbered(table)
        features = self.columns[0] if len(self.columns) == 1 else self.columns
        self.arguments: dict[str, Any] = {"features": features, "id": _ROW, "metric": args.metric}
        self.arguments |= {"seed": args.seed, "threads": args.threads}

    def find(self, wanted: str) -> list[str]:
        return [self.names[position] for position in find_columns(self.sheet, wanted)]

    def _choose(
        self, types: Mapping[str, str], answers: Collection[str], exclude: Sequence[str]
    ) -> list[str]:
        def is_measurement(name: str) -> bool:
            is_id = "id" in words_of(name) or name.startswith("__index_level_")
            if re.sub("_[0-9]+$", "", name) in answers or (is_id and types[name].endswith("int")):
                return False
            return bool(re.fullmatch(f"{_NUMBER}|{_VECTOR}", types[name]))

        wanted = self.args.columns
        names = self.find(wanted) if wanted else list(filter(is_measurement, self.names))
        left_out = {name for text in exclude for name in self.find(text)}
        names = [name for name in names if name not in left_out]
        vectors = [name for name in names if re.fullmatch(_VECTOR, types[name])]
        if not names or (vectors and len(names) > 1):
            raise ValueError(
                f"{self.args.file}: --spark needs numeric columns, or one column of vectors. "
                f"Choose with --columns from {listed(self.names)}"
            )
        if self.args.metric.lower() != "haversine" or vectors:
            return names
        positions = [self.names.index(name) for name in names]
        pair = latitude_and_longitude(self.sheet, positions, in_order=bool(wanted))
        return [self.names[position] for position in pair]

    def read_points(self, path: str) -> NDArray[Any]:
        """Collects another Parquet file's rows, in the columns that the input is measured by."""
        table = self.spark.read.parquet(path)
        if missing := [name for name in self.columns if name not in table.columns]:
            raise ValueError(f"{path}: it needs the input's columns, but lacks {listed(missing)}")
        columns = table.toArrow().select(self.columns).columns
        return np.column_stack([np.stack(column.to_numpy()) for column in columns])

    def notice(self, text: str) -> None:
        self.notices.append(text)
        tell(f"note: {text[:1].upper()}{text[1:]}")

    def write(self, path: str | None, table: DataFrame) -> None:
        if path is not None:
            table.write.parquet(path)
            self.written.append(path)

    def write_rows(self, path: str | None, answers: DataFrame, names: Sequence[str]) -> None:
        """Writes the rows that the first column of `answers` names, with its others as `names`."""
        if path is None:
            return
        taken, free = {name.lower() for name in self.names}, []
        for name in names:
            numbered = (f"{name}_{number}" for number in range(2, len(taken) + 3))
            free.append(next(each for each in (name, *numbered) if each not in taken))
            if free[-1] != name:
                self.notice(f"The input has a column {name}, so the new one is {free[-1]}.")
        rows = self.rows.join(answers.toDF(_ROW, *free), _ROW)
        self.write(path, rows.orderBy(_ROW).drop(_ROW))

    def report(self, result: Any, lines: Sequence[str], facts: Mapping[str, Any]) -> None:
        seconds = time.perf_counter() - self.start
        if self.args.json:
            bounds = {name: getattr(result, name) for name in ("cost", "lower_bound", "ratio")}
            summary = {"rows": result.n_rows, "columns": self.columns, **facts}
            summary |= {name: x if math.isfinite(x) else None for name, x in bounds.items()}
            summary |= {"exact": result.exact, "seconds": {"total": round(seconds, 4)}}
            print(json.dumps(summary | {"notices": self.notices}, allow_nan=False))
            return
        left_out = [name for name in self.names if name not in self.columns]
        text = [
            f"{Path(self.args.file).name}: {counted(result.n_rows, 'row')}, on Spark",
            f"Used: {listed(self.columns, 12)}",
            left_out and f"Left out: {listed(left_out)}",
            *lines,
            f"Certificate: {result}",
            f"Time: {seconds:.2f} s",
            self.written and f"Wrote: {', '.join(self.written)}",
        ]
        print(*(printable(str(line)) for line in text if line), sep="\n")


def _numbered(table: DataFrame) -> DataFrame:
    """Row numbers that stay the same when Spark reads a file again."""
    from pyspark.sql import functions as F

    metadata = table.metadataColumn("_metadata")
    rows = table.withColumn(_ROW, metadata["row_index"])
    if len(table.inputFiles()) == 1:
        return rows
    sizes = table.groupBy(metadata["file_path"].alias("file")).count().toArrow().sort_by("file")
    counts = sizes["count"].to_numpy()
    starts = pa.table({"_lowdist_file": sizes["file"], "_lowdist_start": counts.cumsum() - counts})
    return (
        rows.withColumn("_lowdist_file", metadata["file_path"])
        .join(F.broadcast(table.sparkSession.createDataFrame(starts)), "_lowdist_file")
        .withColumn(_ROW, F.col(_ROW) + F.col("_lowdist_start"))
        .drop("_lowdist_file", "_lowdist_start")
    )
