"""Times `device="cuda"` against PyTorch and against the processor, for docs/benchmarks.md."""

import argparse
import functools
import re
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import lowdist as ld
import numpy as np
import torch

from benchmarks import datasets, environment, page
from benchmarks.outcome import duration, number

COLUMNS = ("case", "lowdist", "peers", "target", "result", "answers")
BLOCK = 4096
CHECKED_ROWS = 1000

Job = Callable[[], Any]


class Row(NamedTuple):
    seconds: float
    peers: dict[str, float]
    answers: str
    is_right: bool


def timed(job: Job) -> tuple[float, Any]:
    """The best of up to three runs; one, if it takes over three seconds."""
    best = float("inf")
    for _ in range(3):
        torch.cuda.synchronize()
        start = time.perf_counter()
        answer = job()
        torch.cuda.synchronize()
        best = min(best, time.perf_counter() - start)
        if best > 3:
            break
    torch.cuda.empty_cache()
    return best, answer


@functools.lru_cache(2)
def floats(dataset: str) -> Any:
    return datasets.load(dataset).astype(np.float32)


def torch_knn(points: Any, k: int, dtype: Any, count: int | None = None) -> Any:
    """The nearest rows of the first `count`, by blocked matrix products."""
    rows = torch.from_numpy(points).cuda().to(dtype)
    norms = rows.square().sum(1)
    found = []
    for index, block in enumerate(rows[:count].split(BLOCK)):
        keys = torch.addmm(norms, block, rows.T, alpha=-2)
        keys.diagonal(index * BLOCK).fill_(float("inf"))
        found.append(keys.argmin(1, keepdim=True) if k == 1 else keys.topk(k, largest=False)[1])
    return torch.cat(found).cpu().numpy()


def torch_farthest_first(points: Any, k: int) -> Any:
    norms = points.square().sum(1)
    keys = torch.full_like(norms, float("inf"))
    picks = [torch.zeros(1, dtype=torch.int64, device="cuda")]
    for _ in range(k - 1):
        pick = picks[-1]
        torch.minimum(
            keys, torch.addmv(norms + norms[pick], points, points[pick][0], alpha=-2), out=keys
        )
        picks.append(keys.argmax(0, keepdim=True))
    return torch.cat(picks).cpu().numpy()


def knn_row(dataset: str) -> Row:
    points = floats(dataset)
    seconds, (_, rows) = timed(lambda: ld.knn(points, 10, device="cuda"))
    half, rough = timed(lambda: torch_knn(points, 10, torch.float16))
    single, _ = timed(lambda: torch_knn(points, 10, torch.float32))
    right = torch_knn(points, 10, torch.float64, CHECKED_ROWS)
    wrong = (np.sort(rough[:CHECKED_ROWS]) != np.sort(right)).any(1).mean()
    return Row(
        seconds,
        {"PyTorch float16": half, "PyTorch float32": single},
        f"{CHECKED_ROWS:,} lists equal float64's; float16 gets {wrong:.0%} of them wrong",
        np.array_equal(rows[:CHECKED_ROWS], right),
    )


def tree_row(dataset: str) -> Row:
    points = floats(dataset)
    seconds, tree = timed(lambda: ld.spanning_tree(points, device="cuda"))
    one_pass, _ = timed(lambda: torch_knn(points, 1, torch.float32))
    nearest = torch_knn(points, 1, torch.float64, CHECKED_ROWS)[:, 0]
    edges = set(map(frozenset, tree.edges[tree.edges.min(1) < CHECKED_ROWS].tolist()))
    return Row(
        seconds,
        {"PyTorch float32, nearest rows only": one_pass},
        f"has the least edge of {CHECKED_ROWS:,} rows",
        all(frozenset(pair) in edges for pair in enumerate(nearest.tolist())),
    )


def picking_row(dataset: str) -> Row:
    points = torch.from_numpy(floats(dataset)).cuda()
    seconds, order = timed(lambda: ld.farthest_first(points, 2000, device="cuda"))
    peer, _ = timed(lambda: torch_farthest_first(points, 2000))
    right = torch_farthest_first(points.double(), 2000)
    return Row(
        seconds,
        {"PyTorch float32": peer},
        "picks equal float64's",
        np.array_equal(order.rows, right),
    )


def against_processor(answer: Callable[..., Any]) -> Callable[[str], Row]:
    def row(dataset: str) -> Row:
        points = floats(dataset)
        seconds, found = timed(lambda: answer(points, device="cuda"))
        peer, right = timed(lambda: answer(points))
        peers = {f"lowdist on {environment.cores()} cores": peer}
        return Row(seconds, peers, "equal", np.array_equal(found, right))

    return row


class Case(NamedTuple):
    job: str
    dataset: str
    row: Callable[[str], Row]
    most_seconds: float | None = None
    least_ratio: float | None = None

    @property
    def label(self) -> str:
        return f"{self.job} {self.dataset}"


def _edges(metric: str) -> Callable[[str], Row]:
    return against_processor(lambda X, **run: ld.spanning_tree(X, metric, **run).edges)


CASES = (
    Case("knn", "gaussian-1000000x128", knn_row, 1.5, 5),
    Case("spanning_tree", "gaussian-1000000x128", tree_row, 3),
    Case("spanning_tree", "clustered-1000000x128", tree_row, 3),
    Case("farthest_first", "gaussian-1000000x768", picking_row, 0.2),
    Case("farthest_first", "clustered-1000000x768", picking_row),
    Case("spanning_tree", "gaussian-1000x128", _edges("euclidean")),
    Case("spanning_tree", "clustered-300000x128", _edges("euclidean")),
    Case("spanning_tree", "cauchy-100000x50", _edges("euclidean")),
    Case("spanning_tree cosine", "gaussian-100000x768", _edges("cosine")),
    Case("spanning_tree manhattan", "gaussian-100000x128", _edges("manhattan")),
    Case("spanning_tree hamming", "bits-200000x256", _edges("hamming")),
    Case(
        "hdbscan",
        "clustered-300000x128",
        against_processor(lambda X, **run: ld.hdbscan(X, 15, **run).labels),
    ),
    Case(
        "similar_pairs",
        "gaussian-300000x128",
        against_processor(lambda X, **run: ld.similar_pairs(X, 11.5, **run)[0]),
    ),
    Case(
        "k_center",
        "gaussian-300000x128",
        against_processor(lambda X, **run: ld.k_center(X, 100, **run).labels),
    ),
)


def cells(case: Case) -> list[str]:
    row = case.row(case.dataset)
    ratios = {name: seconds / row.seconds for name, seconds in row.peers.items()}
    peers = [f"{name}: {duration(row.peers[name])} ({number(ratios[name])}x)" for name in ratios]
    targets = {}
    if case.most_seconds:
        targets[f"{case.most_seconds:g} s"] = row.seconds <= case.most_seconds
    if case.least_ratio:
        targets[f"{case.least_ratio:g}x"] = min(ratios.values()) >= case.least_ratio
    result = "loss" if min(ratios.values()) < 1 else ""
    if targets:
        result = "met" if all(targets.values()) else "**missed**"
    answers = row.answers if row.is_right else "**WRONG**"
    return [
        case.label,
        duration(row.seconds),
        "; ".join(peers),
        " and ".join(targets),
        result,
        answers,
    ]


def kernel_rates() -> str:
    """Multiply-adds a second in the fused kernel, and in cuBLAS's plain int8 product."""
    size = 16384
    codes = torch.randint(-127, 128, (size, size), dtype=torch.int8, device="cuda")
    ceiling = size**3 / timed(lambda: torch._int_mm(codes, codes.T))[0]
    rates = [f"cuBLAS int8: {ceiling / 1e12:.0f} T multiply-adds a second"]
    for dataset in ("gaussian-1000000x128", "gaussian-300000x768"):
        points = floats(dataset)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            ld.knn(points, 10, device="cuda")
        events = [event for event in profile.key_averages() if "sift_kernel" in event.key]
        rate = len(points) * points.size / sum(event.device_time_total for event in events) * 1e6
        rates.append(f"knn {dataset}: {rate / 1e12:.0f} T, {rate / ceiling:.0%}")
    return "\n".join(rates)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the cases' names")
    only = parser.parse_args().only
    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    for dtype in (torch.float16, torch.float32):  # Loads PyTorch's kernels before any timing.
        torch_knn(floats("gaussian-20000x128"), 10, dtype)
    if re.search(only, "kernel"):
        print(kernel_rates())
    is_wrong = False
    for case in CASES:
        if re.search(only, case.label):
            row = cells(case)
            print(" | ".join(row))
            page.record_rows(
                environment.PAGE, "gpu", COLUMNS, [row], [each.label for each in CASES]
            )
            is_wrong |= "WRONG" in row[-1]
    return int(is_wrong)


if __name__ == "__main__":
    sys.exit(main())
