"""Times one contender in this process. Its request, input and results are files in the cwd."""

import importlib.metadata
import json
import pkgutil
import re
import resource
import signal
import time
from pathlib import Path
from typing import Any

import numpy as np

WARM_UP_ROWS = 1000


def needs_another_run(times: list[float]) -> bool:
    """At least three runs and one second, but none starts after ten seconds."""
    return sum(times) < 1 or (len(times) < 3 and sum(times) < 10)


def proc_bytes(file: str, entry: str) -> int:
    return 1024 * int(re.findall(rf"{entry}:\s*(\d+) kB", Path("/proc", file).read_text())[0])


def peak_bytes() -> int:
    # ru_maxrss of this process would include its parent's, which survives exec.
    children = 1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return max(proc_bytes("self/status", "VmHWM"), children)


def describe(package: str) -> dict[str, str]:
    if package != "lowdist":
        return {"version": importlib.metadata.version(package)}
    info = importlib.import_module("lowdist").build_info()
    return {"version": info["version"], "kernels": info["kernels"]}


def main(adapter: str, options: dict[str, Any], package: str, limit: float, once: bool) -> None:
    # A peer whose n x n matrices do not fit should fail alone, not bring the machine down.
    available = proc_bytes("meminfo", "MemAvailable")
    resource.setrlimit(resource.RLIMIT_DATA, (available, available))
    points = np.load("points.npy")
    prepare = pkgutil.resolve_name(adapter)
    if not once:  # Imports, thread pools and JIT compilation.
        prepare(points[:WARM_UP_ROWS], **options).timed()
    job = prepare(points, **options)
    Path("about.json").write_text(json.dumps(describe(package)))

    # Unhandled, SIGALRM ends the process even inside compiled code. A limit of 0 sets no timer.
    signal.setitimer(signal.ITIMER_REAL, limit)
    start = time.perf_counter()
    result = job.timed()
    times = [time.perf_counter() - start]
    signal.setitimer(signal.ITIMER_REAL, 0)
    peak = peak_bytes()
    np.savez("answer.npz", **job.answer(result))

    while not once and needs_another_run(times):
        del result  # Freed off the clock.
        start = time.perf_counter()
        result = job.timed()
        times.append(time.perf_counter() - start)
    Path("figures.json").write_text(json.dumps({"seconds": min(times), "peak_bytes": peak}))


if __name__ == "__main__":
    main(**json.loads(Path("request.json").read_text()))
