"""Runs the public calls on inputs that nothing was tuned to, and prints each one's worst cases.

python -m benchmarks.sweep ['PATTERN' ...]     # each run's figures go to standard error
"""

import inspect
import multiprocessing
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
from lowdist import _core
from numpy.random import Generator

from benchmarks import datasets
from benchmarks.datasets import Array
from benchmarks.sweep_calls import CALLS, Call

LIMIT = 1.5  # Seconds of processor time for a run of the usual size.
LARGE_LIMIT = 4.0
WIDTHS = (1, 7, 17, 50, 300, 3000)

Family = Callable[[Generator, int, int], Array]


def sorted_rows(rng: Generator, rows: int, columns: int) -> Array:
    points = datasets.gaussian(rng, rows, columns)
    points[:, 0].sort()  # The other columns are independent of it.
    return points


def constant(rng: Generator, rows: int, columns: int) -> Array:
    return np.column_stack([datasets.gaussian(rng, rows, columns - 1), np.ones(rows)])


def integers(rng: Generator, rows: int, columns: int) -> Array:
    return (datasets.grid if columns <= 50 else datasets.bits)(rng, rows, columns)


def float32(rng: Generator, rows: int, columns: int) -> Array:
    return rng.standard_normal((rows, columns), np.float32)


AWKWARD: dict[str, Family] = {
    "cauchy": datasets.cauchy,
    "outlier": datasets.outlier,
    "duplicates": datasets.duplicates,
    "sorted": sorted_rows,
    "constant": constant,
    "grid": integers,
    "float32": float32,
}


@dataclass(frozen=True)
class Run:
    seconds: float
    mebibytes: float = 0  # That the call added to the peak.
    core: float = 0  # The share of the time that was spent in the extension.
    failure: str = ""  # "stopped", or the error.

    def over(self, seconds: float) -> str:
        return f"{'> ' if self.failure == 'stopped' else ''}{self.seconds / seconds:.1f}"


def _clock_the_core(spent: list[float]) -> None:
    """From now on, each call into the extension appends its time."""

    def clocked(function: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            start = time.thread_time()
            result = function(*args, **kwargs)
            spent.append(time.thread_time() - start)
            return result

        return call

    def clock_members(owner: Any) -> None:
        for name, member in list(vars(owner).items()):
            if type(member).__name__ in ("nb_func", "nb_method") and name != "__init__":
                setattr(owner, name, clocked(member))
            elif inspect.ismodule(member):
                clock_members(member)
            elif type(member).__name__.startswith("nb_type"):
                clock_members(member)
                # nanobind calls a class's own constructor directly, but not a subclass's.
                setattr(owner, name, type(name, (member,), {"__init__": clocked(member.__init__)}))

    clock_members(_core)


def _status(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _measure_here(call: Call, points: Callable[[], Array], limit: float) -> Run:
    """The timer's signal ends the process."""
    warnings.simplefilter("ignore")
    arguments = call.arguments(points())
    spent: list[float] = []
    _clock_the_core(spent)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before, start = _status("VmRSS"), time.thread_time()
    signal.setitimer(signal.ITIMER_PROF, limit)
    try:
        call.run(*arguments, threads=1)
    except ValueError as error:
        return Run(time.thread_time() - start, failure=str(error))
    seconds = time.thread_time() - start
    return Run(seconds, _status("VmHWM") - before, sum(spent) / seconds)


def measure(name: str, family: Family, rows: int, columns: int, limit: float = LIMIT) -> Run:
    def points() -> Array:
        return family(np.random.default_rng(0), rows, columns)

    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: writer.send(_measure_here(CALLS[name], points, limit))
    )
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGPROF):
        raise RuntimeError(f"{name} on {rows} x {columns} ended with status {child.exitcode}")
    run: Run = reader.recv() if child.exitcode == 0 else Run(limit, failure="stopped")
    sys.stderr.write(f"{name}: {family.__name__}-{rows}x{columns} {run}\n")
    return run


def command_seconds(call: Call) -> float:
    """For the whole process, from a CSV file."""
    points = datasets.gaussian(np.random.default_rng(0), call.rows, call.columns)
    header = ",".join([*(f"x{column}" for column in range(1, call.columns)), "y"])
    words = [sys.executable, "-m", "lowdist", *call.command.format("in.csv").split(), "--threads=1"]
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "in.csv"), points, "%.6g", ",", header=header, comments="")
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def worst_width(name: str, call: Call, plain: Run) -> str:
    """Wider inputs have fewer rows, and their times are divided by their excess of values."""
    slowdowns = []
    for columns in set(WIDTHS) - {call.columns}:
        excess = max(columns / call.columns, 1) ** 0.5
        run = measure(name, datasets.gaussian, int(call.rows / excess) // 2 * 2, columns)
        slowdowns.append(
            (run.seconds / excess, f"{run.over(plain.seconds * excess)}, d = {columns}")
        )
    return max(slowdowns)[1]


def survey(name: str, call: Call) -> list[str]:
    small, plain = (measure(name, datasets.gaussian, n, call.columns) for n in (100, call.rows))
    large = measure(name, datasets.gaussian, 10 * call.rows, call.columns, LARGE_LIMIT)
    awkward = {kind: measure(name, make, call.rows, call.columns) for kind, make in AWKWARD.items()}
    worst = max(awkward, key=lambda kind: awkward[kind].seconds)
    return [
        name,
        f"{call.rows:,} x {call.columns}",
        f"{1000 * small.seconds:.1f}",
        f"{'> ' if plain.failure else ''}{1000 * plain.seconds:.0f}",
        f"{plain.core:.0%}",
        f"{awkward[worst].over(plain.seconds)}, {worst}",
        worst_width(name, call, plain) if call.widths else "",
        large.over(plain.seconds),
        "" if large.failure else f"{plain.mebibytes:.0f}, {large.mebibytes:.0f}",
        f"{1000 * command_seconds(call):.0f}" if call.command else "",
    ]


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Idle threads would add to a command's time.
    print("| call | usual size | 100 rows, ms | usual, ms | in C++ | worst input ", end="")
    print("| worst width | ten times the rows | MiB: usual, ten times | command, ms |")
    print("| --- " * 10 + "|")
    for name, call in CALLS.items():
        if any(fnmatch(name, pattern) for pattern in sys.argv[1:] or ["*"]):
            print("|", " | ".join(survey(name, call)), "|", flush=True)
