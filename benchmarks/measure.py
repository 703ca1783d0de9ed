"""Runs contenders, each in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import datasets, environment
from benchmarks.job import Answer, Job

# A peer gets this multiple of the fastest peer's time, since a first run is often not its best.
GRACE = 1.25
# The share of one core that other processes may take. OpenMP peers lose far more than that share.
QUIET = 0.1


@dataclass(frozen=True)
class Contender:
    package: str
    adapter: Callable[..., Job]
    options: dict[str, Any] = field(default_factory=dict)
    remark: str = ""  # Shown after the package and its version.
    native: str = ""  # A package to compile for this processor, in place of its wheel.
    variables: dict[str, str] = field(default_factory=dict)  # For its environment.
    dtype: str = ""  # The input is converted, off the clock.
    dataset: str = ""  # In place of the case's.
    tolerance: float = 1e-9  # The relative error that its arithmetic explains.
    once: bool = False  # It keeps its own times, so it needs no warm-up and no repeats.


@dataclass(frozen=True)
class Measurement:
    contender: Contender
    version: str
    seconds: float  # The best run, or the limit if it was stopped.
    peak_bytes: int = 0
    kernels: str = ""
    answer: Answer = field(default_factory=dict)
    stopped: bool = False
    disturbed: bool = False  # Other processes were using the cores.


class ContenderError(RuntimeError):
    pass


def _command(contender: Contender) -> tuple[list[str], dict[str, str]]:
    """The worker's command line and environment."""
    variables = environment.fair_environment() | contender.variables
    paths = [environment.ROOT]
    if contender.package == "lowdist":
        python = sys.executable
        paths += [Path(p).resolve() for p in variables.get("PYTHONPATH", "").split(os.pathsep) if p]
    else:
        python = str(environment.peer_python())
    if contender.native:
        paths.append(environment.native_folder(contender.native))
    variables["PYTHONPATH"] = os.pathsep.join(map(str, paths))
    return [python, "-m", "benchmarks.worker"], variables


def measure(contender: Contender, dataset: str, limit: float = 0) -> Measurement:
    """Times `contender`, and stops it if its first run passes a positive `limit` in seconds."""
    command, variables = _command(contender)
    request = {
        "adapter": f"{contender.adapter.__module__}:{contender.adapter.__name__}",
        "options": contender.options,
        "package": contender.package,
        "limit": limit,
        "once": contender.once,
    }
    with tempfile.TemporaryDirectory(prefix="lowdist-bench-") as name:
        folder = Path(name)
        points = datasets.load(contender.dataset or dataset) if dataset else np.empty((0, 0))
        np.save(folder / "points.npy", points.astype(contender.dtype or points.dtype, copy=False))
        (folder / "request.json").write_text(json.dumps(request))
        start, foreign = time.monotonic(), environment.foreign_cpu_seconds()
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
        load = (environment.foreign_cpu_seconds() - foreign) / (time.monotonic() - start)
        stopped = done.returncode == -signal.SIGALRM
        if done.returncode != 0 and not stopped:
            raise ContenderError(
                f"{request['adapter']} ended with status {done.returncode}\n{done.stderr}"
            )
        about = json.loads((folder / "about.json").read_text()) | {"disturbed": load > QUIET}
        if stopped:
            return Measurement(contender, seconds=limit, stopped=True, **about)
        figures = json.loads((folder / "figures.json").read_text())
        with np.load(folder / "answer.npz") as answer:
            return Measurement(contender, answer=dict(answer), **about, **figures)


def race(peers: Sequence[Contender], dataset: str) -> list[Measurement]:
    """The peers, fastest first. List the likely winner first, so that the others stop early."""
    results: list[Measurement] = []
    for peer in peers:
        limit = GRACE * results[0].seconds if results else 0
        results.append(measure(peer, dataset, limit))
        results.sort(key=lambda result: result.seconds)
    return results
