"""A Spark cluster of real executor processes, which listens on loopback only."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

_LOOPBACK = "127.0.0.1"


@contextmanager
def local_cluster(executors: int, java_options: str = "") -> Iterator[SparkSession]:
    """Each executor has one core, and like the driver, a heap of 1 GB."""
    os.environ.update(
        SPARK_LOCAL_IP=_LOOPBACK, SPARK_LOCAL_HOSTNAME=_LOOPBACK, PYSPARK_PYTHON=sys.executable
    )
    settings: dict[str, str | int | float | bool | None] = {
        "spark.master": f"local-cluster[{executors},1,1024]",
        "spark.default.parallelism": executors,
        "spark.scheduler.minRegisteredResourcesRatio": 1,
        "spark.cores.max": executors,
        "spark.driver.memory": "1g",
        "spark.driver.host": _LOOPBACK,
        "spark.driver.bindAddress": _LOOPBACK,
        "spark.driver.extraJavaOptions": java_options,
        "spark.executor.extraJavaOptions": java_options,
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": executors,
        "spark.sql.execution.arrow.pyspark.enabled": True,
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        yield spark
