"""Each limit that the docs state is refused in words, before the memory or the time is spent.

Run as a program, it makes the calls under a cap on both, and prints how each one ended.
"""

import json
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

import lowdist as ld
import numpy as np
import pytest
from lowdist import embed, graph, lsh, stream
from scipy import sparse

SMALL = np.random.default_rng(0).random((50, 20))
# Pages that are never touched take no memory.
UNTOUCHED = np.zeros(2**28 + 2**20, np.float32)


def zeros(rows, columns):
    return UNTOUCHED[: rows * columns].reshape(rows, columns)


def diagonal(size):
    return sparse.csr_array(sparse.identity(size))


def path(vertices):
    return np.column_stack([np.arange(vertices - 1), np.arange(1, vertices)])


def grid(side):
    line = sparse.diags([1.0], [1], (side, side))
    return sparse.csr_array(sparse.kronsum(line, line, "coo"))


# Each is just past its limit where that is cheap, and has a pattern for its message.
LIMITS = {
    "rows": (lambda: ld.spanning_tree(zeros(2**28 + 1, 1)), "268435456"),
    "columns": (lambda: ld.spanning_tree(zeros(250, 2**20 + 1)), "1048576"),
    "range of values": (lambda: ld.spanning_tree([[1e145], [1e-145], [0]]), "cannot hold"),
    "rows to convert": (lambda: ld.knn(np.broadcast_to(1, (2**28 + 1, 9)), 1), "268435456"),
    "rows of an index": (lambda: ld.Index(zeros(2**28 + 1, 1)), "268435456"),
    "rows of k_means": (lambda: ld.k_means(zeros(2**28 + 1, 1), 2), "268435456"),
    "rows of emd": (lambda: ld.emd(zeros(2**28 + 1, 1), SMALL[:, :1]), "268435456"),
    "squares of k_means": (lambda: ld.k_means(SMALL * 1e160, 2), "too large"),
    "assignment": (
        lambda: ld.k_center(np.arange(2000), 100, min_size=20, required=range(100), memory=1),
        "Raise memory",
    ),
    "hadamard columns": (lambda: ld.Projection(2**20 + 1, 5, method="hadamard"), "Use sparse"),
    "string length": (lambda: ld.similar_strings(["a" * 2**24, "b"], 1), "16777215"),
    "embedded values": (lambda: embed.hausdorff_grids([SMALL[:, :12]] * 2), "536870912"),
    "edit_l1 length": (lambda: embed.edit_l1(["a" * 65_537]), "65536"),
    "hashed values": (lambda: lsh.Index(SMALL * 1e141), "1e\\+?140"),
    "grid table": (lambda: lsh.GridTable(SMALL, 0.1), "but memory is"),
    "decision table": (lambda: lsh.DecisionTable(SMALL, 0.1, bits=36), "but memory is"),
    "factor": (lambda: ld.least_squares(diagonal(23_171), np.ones(23_171)), "536870912"),
    "column norm": (lambda: ld.least_squares(SMALL * 1e291, SMALL[:, 0]), "1e\\+?290"),
    "robust columns": (
        lambda: ld.quantile_regression(zeros(60_000, 4097), zeros(60_000, 1)),
        "4096",
    ),
    "gram side": (lambda: ld.low_rank(diagonal(16_385), 2, method="gram"), "16384"),
    "signal size": (lambda: ld.PartialFourier(2**24 + 1, [1]), "16777216"),
    "norm size": (lambda: stream.Norm(eps=1e-5), "1024 MiB"),
    "l1 norm size": (lambda: stream.Norm(1, 1e-5), "1024 MiB"),
    "stable norm size": (lambda: stream.Norm(1.5, 1e-5), "1024 MiB"),
    "distinct size": (lambda: stream.Distinct(1e-4), "1024 MiB"),
    "heavy hitters size": (lambda: stream.HeavyHitters(10**5), "1024 MiB"),
    "sampler size": (lambda: stream.Sampler(10**6), "1024 MiB"),
    "histogram size": (lambda: stream.Histogram(2**52, 1024, 0.01), "1024 MiB"),
    "points size": (lambda: stream.Points(eps=1e-3), "1024 MiB"),
    "points columns": (lambda: stream.Points(9), "1 to 8"),
    "stream count": (lambda: stream.Distinct().update([1], 2**60), "2\\^60"),
    "vertices": (lambda: graph.Connectivity(2**30 + 1), "1073741824"),
    "sketched vertices": (
        lambda: graph.Connectivity(2**22 + 1, capacity=0).insert((0, 1)),
        "4194304",
    ),
    "edge count": (lambda: graph.Connectivity(2).update((0, 1), 2**20 + 1), "1048576"),
    "edge weight": (lambda: graph.spanner([(0, 1, 2e100)]), "1e\\+100"),
    "exact labels": (lambda: graph.DistanceOracle(grid(100), 1, memory=2**20), "Raise memory"),
    "bunches": (lambda: graph.DistanceOracle(path(30_000), 1, method="thorup-zwick"), "11 GB"),
    "trees": (
        lambda: graph.DistanceOracle(path(8000), 3, method="mendel-naor", memory=2**26),
        "or memory",
    ),
    "coordinates": (lambda: graph.matousek(path(20_001)), "smaller dim"),
}


def ending_of(call):
    try:
        call()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return "accepted"


@pytest.fixture(scope="module")
def endings():
    # Each thread reserves address space, so their number must not depend on the machine.
    pinned = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    run = subprocess.run([sys.executable, __file__], capture_output=True, text=True, env=pinned)
    return dict(map(json.loads, run.stdout.splitlines())), run


@pytest.mark.parametrize("limit", LIMITS)
def test_a_limit_is_refused_within_a_cap(limit, endings):
    found, run = endings
    assert limit in found, f"The process ended with {run.returncode}. {run.stderr}"
    assert re.match(f"ValueError: .*(?:{LIMITS[limit][1]})", found[limit])


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + 2**29
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    for name, (call, _) in LIMITS.items():
        print(json.dumps([name, ending_of(call)]), flush=True)
