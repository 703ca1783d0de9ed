"""Times one function in a forked process, by the processor time that it takes."""

import inspect
import multiprocessing
import signal
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lowdist import _core

from benchmarks.worker import proc_bytes

REPEAT_WITHIN = 0.03  # Seconds. A first call in a new process is mostly page faults.


@dataclass(frozen=True)
class Run:
    seconds: float
    mebibytes: float = 0  # That the call added to the peak.
    core: float = 0  # The share of the time that was spent in the extension.
    stopped: bool = False
    refusal: str = ""


def _clock_the_core(spent: list[float]) -> None:
    """From now on, each call into the extension appends its time."""

    def clocked(function: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            start = time.process_time()
            result = function(*args, **kwargs)
            spent.append(time.process_time() - start)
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


def _time_here(prepare: Callable[[], Callable[[], Any]], limit: float) -> Run:
    """The timer's signal ends the process."""
    warnings.simplefilter("ignore")
    function = prepare()
    spent: list[float] = []
    _clock_the_core(spent)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = proc_bytes("self/status", "VmRSS")
    runs: list[tuple[float, float]] = []
    signal.setitimer(signal.ITIMER_REAL, limit + REPEAT_WITHIN)
    while len(runs) < 5 and sum(seconds for seconds, _ in runs) < REPEAT_WITHIN:
        spent.clear()
        start = time.process_time()
        try:
            function()
        except (ValueError, MemoryError) as error:
            return Run(time.process_time() - start, refusal=str(error))
        runs.append((time.process_time() - start, sum(spent)))
        signal.setitimer(signal.ITIMER_REAL, 0)
    seconds, inside = min(runs)
    return Run(seconds, (proc_bytes("self/status", "VmHWM") - before) / 2**20, inside / seconds)


def time_apart(prepare: Callable[[], Callable[[], Any]], limit: float) -> Run:
    """Times what `prepare` returns, and stops it soon after `limit` seconds."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: writer.send(_time_here(prepare, limit))
    )
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGALRM):
        raise RuntimeError(f"a run ended with status {child.exitcode}")
    run: Run = reader.recv() if child.exitcode == 0 else Run(limit, stopped=True)
    return run
