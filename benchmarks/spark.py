"""Times `lowdist.spark` against lowdist on one machine, for its table in docs/benchmarks.md.

Starting Spark takes longer than most runs, so the runs share a session, in a process of its own
that never sees the points.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import lowdist as ld
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import datasets, environment, page
from benchmarks.outcome import duration, number
from benchmarks.worker import proc_bytes

COLUMNS = (
    "case", "Spark", "one machine", "shuffles", "shuffled", "rows moved again", "largest task",
    "driver's Python", "worst height, bound",
)  # fmt: skip
ROWS_PER_GROUP = 2**19


class Run(NamedTuple):
    dataset: str
    method: str = "auto"
    cores: int = 2
    repeats: int = 2
    partitions: int | None = None

    @property
    def label(self) -> str:
        remarks = [self.method] * (self.method != "auto") + ["one core"] * (self.cores == 1)
        remarks += [f"partitions={self.partitions}"] * bool(self.partitions)
        return " ".join([self.dataset, *remarks])


RUNS = (
    Run("clustered-1100000x2", repeats=3),
    Run("clustered-1100000x3"),
    Run("clustered-1100000x2", "quadtree", repeats=1),
    Run("clustered-1100000x3", "quadtree", repeats=1),
    Run("clustered-200000x128", repeats=3),
    Run("gaussian-200000x128", repeats=1),
    Run("gaussian-200000x128", repeats=1, partitions=3),
    Run("clustered-11000000x3", repeats=1),
    Run("clustered-1100000x3", cores=1, repeats=5),
)


def prepare(dataset: str, folder: Path) -> float:
    """Writes the input and its exact heights, and returns the time that one machine takes."""
    points = datasets.load(dataset)
    rows, columns = points.shape
    vectors = pa.ListArray.from_arrays(np.arange(rows + 1) * columns, points.ravel())
    table = pa.table({"id": np.arange(rows), "features": vectors})
    group = min(ROWS_PER_GROUP // columns, rows // 8)
    pq.write_table(table, folder / f"{dataset}.parquet", group, use_dictionary=False)
    start = time.perf_counter()
    tree = ld.spanning_tree(points)
    seconds = time.perf_counter() - start
    np.save(folder / f"{dataset}.npy", tree.weights)
    return seconds


def drive(runs: list[Run], folder: Path) -> None:
    """Runs in the driver's process. Leaves each run's figures and heights in `folder`."""
    from benchmarks.local_spark import local_cluster

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: runs[0].cores])
    with local_cluster(runs[0].cores) as spark:
        for run in runs:
            df = spark.read.parquet(str(folder / f"{run.dataset}.parquet"))
            times = []
            for _ in range(run.repeats):
                start = time.perf_counter()
                tree = ld.spark.spanning_tree(df, method=run.method, partitions=run.partitions)
                times.append(time.perf_counter() - start)
            names = ("n_rows", "ratio", "shuffles", "shuffled_bytes", "guests", "largest_task")
            figures = {name: getattr(tree, name) for name in (*names, "method")}
            figures |= {"times": times, "peak": proc_bytes("self/status", "VmHWM")}
            (folder / f"{run.label}.json").write_text(json.dumps(figures))
            print(run.label, figures, file=sys.stderr, flush=True)
            tree.edges.select("weight").write.parquet(str(folder / run.label))
            tree.release()


def cells(run: Run, folder: Path, one_machine: float) -> list[str]:
    figures: dict[str, Any] = json.loads((folder / f"{run.label}.json").read_text())
    heights = np.sort(pq.read_table(folder / run.label)["weight"])
    exact = np.load(folder / f"{run.dataset}.npy")
    worst = np.max(heights / exact)
    quality = "all equal" if np.array_equal(heights, exact) else f"{worst:.4f}"
    if np.any(heights < exact) or worst > figures["ratio"]:
        quality = f"**WRONG: {worst}**"
    return [
        run.label,
        duration(min(figures["times"])),
        duration(one_machine),
        str(figures["shuffles"]),
        f"{number(figures['shuffled_bytes'] / 1e6)} MB",
        f"{figures['guests'] / figures['n_rows']:.1%}" * (figures["method"] == "guests"),
        f"{figures['largest_task'] / figures['n_rows']:.1%}",
        f"{figures['peak'] / 2**20:,.0f} MiB",
        f"{quality}, {number(figures['ratio'])}",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.spark", description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    parser.add_argument("--drive", nargs=2, metavar=("CORES", "FOLDER"), help=argparse.SUPPRESS)
    options = parser.parse_args()
    runs = [run for run in RUNS if re.search(options.only, run.label)]
    if options.drive:
        drive([run for run in runs if run.cores == int(options.drive[0])], Path(options.drive[1]))
        return 0
    with tempfile.TemporaryDirectory(prefix="lowdist-bench-") as name:
        local = {dataset: prepare(dataset, Path(name)) for dataset in {r.dataset for r in runs}}
        for cores in {run.cores for run in runs}:
            arguments = ["--only", options.only, "--drive", str(cores), name]
            subprocess.run([sys.executable, "-m", "benchmarks.spark", *arguments], check=True)
        rows = [cells(run, Path(name), local[run.dataset]) for run in runs]
    page.record_rows(environment.PAGE, "spark", COLUMNS, rows, [run.label for run in RUNS])
    print(*(" | ".join(row) for row in rows), sep="\n")
    return int(any("WRONG" in row[-1] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
