"""Times the public calls beside their peers, and writes their table in docs/benchmarks.md.

python -m benchmarks.sweep ['PATTERN' ...]     # each run's figures go to standard error
"""

import multiprocessing
import os
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial

import numpy as np

from benchmarks import datasets, environment, page
from benchmarks.outcome import number
from benchmarks.sweep.calls import CALLS, Call
from benchmarks.sweep.inputs import AWKWARD, WIDTHS, Family
from benchmarks.sweep.timing import Run, time_apart

COLUMNS = (
    "call", "usual size", "ms: 100 rows, usual", "in C++", "growth", "MiB: usual, ten times",
    "slowest input", "fastest peer", "100 rows", "usual", "ten times", "worst input", "worst width",
)  # fmt: skip
LIMIT = 1.5  # Seconds for a run of the usual size.
LARGE_LIMIT = 5.0
FAR_BEHIND = 3  # A peer is stopped at this multiple of lowdist's time.


@dataclass(frozen=True)
class Race:
    label: str
    ours: Run
    peer: Run | None = None  # The fastest.
    peer_name: str = ""

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds if self.peer else np.inf

    def __str__(self) -> str:
        if self.peer is None or (self.peer.stopped and self.ours.stopped):
            return ""
        text = (
            "> " * self.peer.stopped + "< " * self.ours.stopped + f"{float(f'{self.ratio:.2g}'):g}"
        )
        return f"**{text}**" if self.ratio < 1 else text


def race(name: str, label: str, family: Family, rows: int, columns: int, limit: float) -> Race:
    call = CALLS[name]
    arguments = call.arguments(family(np.random.default_rng(0), rows, columns))
    is_usual = not label and rows == call.rows
    best = Race(label, time_apart(lambda: partial(call.run, *arguments), limit, is_usual))
    for peer_name, peer in () if best.ours.refusal else call.peers.items():
        patience = best.peer.seconds if best.peer else min(FAR_BEHIND * best.ours.seconds, limit)
        run = time_apart(partial(peer, *arguments), patience)
        if not run.refusal and (best.peer is None or (run.seconds < patience and not run.stopped)):
            best = Race(label, best.ours, run, peer_name)
    shape = f"{family.__name__}-{rows}x{columns}"
    sys.stderr.write(f"{name}: {shape} {best.ours} {best.peer_name} {best.peer or ''} {best}\n")
    return best


def warm_up(call: Call) -> None:
    """Forked runs then find their imports done."""
    warnings.simplefilter("ignore")
    arguments = call.arguments(datasets.gaussian(np.random.default_rng(0), 100, call.columns))
    call.run(*arguments)
    for peer in call.peers.values():
        peer(*arguments)()


def other_widths(name: str, call: Call) -> list[Race]:
    """Wider inputs have fewer rows."""
    return [
        race(name, f"d = {columns}", datasets.gaussian, rows // 2 * 2, columns, LIMIT)
        for columns in WIDTHS
        if call.widths and columns != call.columns
        for rows in [max(int(call.rows / max(columns / call.columns, 1) ** 0.75), 100)]
    ]


def worst(races: list[Race]) -> str:
    loser = min((each for each in races if str(each)), key=lambda each: each.ratio, default=None)
    return f"{loser}, {loser.label}" if loser else ""


def survey(name: str) -> list[str]:
    call = CALLS[name]
    warm_up(call)
    small, usual, large = (
        race(name, "", datasets.gaussian, rows, call.columns, limit)
        for rows, limit in ((100, LIMIT), (call.rows, LIMIT), (10 * call.rows, LARGE_LIMIT))
    )
    awkward = [race(name, *kind, call.rows, call.columns, LIMIT) for kind in AWKWARD.items()]
    slowest = max(awkward, key=lambda each: each.ours.seconds)

    def over_usual(run: Run) -> str:
        return f"{'> ' * run.stopped}{run.seconds / usual.ours.seconds:.1f}"

    return [
        name,
        f"{call.rows:,} x {call.columns}",
        ", ".join(number(1000 * each.ours.seconds) for each in (small, usual)),
        f"{usual.ours.core:.0%}",
        over_usual(large.ours),
        ", ".join(f"{each.ours.mebibytes:.0f}" for each in (usual, large) if not each.ours.stopped),
        f"{over_usual(slowest.ours)}, {slowest.label}",
        usual.peer_name,
        *map(str, (small, usual, large)),
        worst(awkward),
        worst(other_widths(name, call)),
    ]


def main(patterns: list[str]) -> None:
    names = [name for name in CALLS if any(fnmatch(name, pattern) for pattern in patterns)]
    sys.path.insert(0, str(environment.native_folder("quitefastmst")))
    sys.path += map(str, environment.peer_python().parent.parent.glob("lib/*/site-packages"))
    context = multiprocessing.get_context("fork")
    cores = context.SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    with ProcessPoolExecutor(
        environment.cores(), context, lambda: os.sched_setaffinity(0, {cores.get()})
    ) as pool:
        for row in pool.map(survey, names):
            print(*row, sep=" | ", flush=True)
            page.record_rows(environment.PAGE, "sweep", COLUMNS, [row], list(CALLS))


if __name__ == "__main__":
    serial = environment.best_openblas_kernels() | {
        f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "RAYON")
    }
    if serial.items() <= os.environ.items():
        main(sys.argv[1:] or ["*"])
    else:  # The libraries read these when they are loaded.
        sys.exit(
            subprocess.run([sys.executable, *sys.orig_argv[1:]], env=os.environ | serial).returncode
        )
