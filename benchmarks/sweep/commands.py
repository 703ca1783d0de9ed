"""Times each command as a whole process, and writes their table in docs/benchmarks.md.

python -m benchmarks.sweep.commands
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks import datasets, environment, page
from benchmarks.datasets import Array
from benchmarks.outcome import number
from benchmarks.sweep import inputs

COLUMNS = (
    "command", "usual size", "s: 100 rows, usual, ten times", "pandas reading the file, s",
    "MiB: usual, ten times", "slowest input",
)  # fmt: skip


class Command(NamedTuple):
    arguments: str
    rows: int
    columns: int
    table: Callable[[Array], Array] = np.asarray


COMMANDS = {
    "cluster": Command("in.csv -k 10 -o out.csv", 200_000, 3),
    "summarize": Command("in.csv -k 20 -o out.csv", 50_000, 7),
    "facilities": Command("in.csv -k 10 -o out.csv", 10_000, 2),
    "reduce": Command("in.csv --dim 10 -o out.csv", 20_000, 50),
    "search": Command("in.csv -k 10 -o out.csv", 100_000, 3),
    "compare": Command("in.csv other.csv", 2000, 2),
    "graph": Command("in.csv", 500_000, 2, lambda X: inputs.edges(X)[0]),
    "stream": Command("in.csv --key x0", 500_000, 2, lambda X: inputs.keys(X)[0][:, None]),
    "regress": Command("in.csv --target x0 --quantile 0.5", 50_000, 17),
}


def write_table(path: Path, values: Array) -> None:
    csv.write_csv(pa.table({f"x{index}": cells for index, cells in enumerate(values.T)}), path)


def run(words: list[str], folder: str) -> tuple[float, float]:
    """Returns the seconds and the peak MiB."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *words], cwd=folder, stdout=subprocess.DEVNULL) as child:
        peak = 0
        while child.poll() is None:
            peak = max(peak, peak_bytes(child.pid))
            time.sleep(0.002)
    if child.returncode != 0:
        raise RuntimeError(f"{' '.join(words)} ended with status {child.returncode}")
    return time.perf_counter() - start, peak / 2**20


def peak_bytes(process: int) -> int:
    """Zero once it has ended. The peak that `wait` reports would count this process's memory."""
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))


def survey(name: str, folder: str) -> list[str]:
    command = COMMANDS[name]

    def timed(family: inputs.Family, rows: int) -> tuple[float, float]:
        values = family(np.random.default_rng(0), 2 * rows, command.columns)
        for file, half in zip(("in.csv", "other.csv"), inputs.halves(values), strict=True):
            if file in command.arguments:
                write_table(Path(folder, file), command.table(half))
        return run(["-m", "lowdist", name, *command.arguments.split()], folder)

    ours, reading = [], []
    for rows in (100, command.rows, 10 * command.rows):
        ours.append(min(timed(datasets.gaussian, rows) for _ in range(2)))
        reading.append(
            run(["-c", "import pandas; pandas.read_csv('in.csv', engine='pyarrow')"], folder)[0]
        )
    seconds, label = max(
        (timed(kind, command.rows)[0], label) for label, kind in inputs.AWKWARD.items()
    )
    return [
        name,
        f"{command.rows:,} x {command.columns}",
        ", ".join(number(each) for each, _ in ours),
        ", ".join(map(number, reading)),
        ", ".join(f"{peak:.0f}" for _, peak in ours[1:]),
        f"{seconds / ours[1][0]:.1f}, {label}",
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="lowdist-bench-") as scratch:
        for chosen in sys.argv[1:] or COMMANDS:
            row = survey(chosen, scratch)
            print(*row, sep=" | ", flush=True)
            page.record_rows(environment.PAGE, "commands", COLUMNS, [row], list(COMMANDS))
