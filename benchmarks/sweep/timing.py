"""Times one function in a forked process."""

import ctypes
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

SECOND_RUN_WITHIN = 1.0  # Seconds. Page faults can take half of a first call.
REPEAT_WITHIN = 0.05
MOST_REPEATS = 30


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
            start = time.perf_counter()
            result = function(*args, **kwargs)
            spent.append(time.perf_counter() - start)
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


def _seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def _time_here(prepare: Callable[[], Callable[[], Any]], limit: float, clock_the_core: bool) -> Run:
    """The timer's signal ends the process."""
    warnings.simplefilter("ignore")
    function = prepare()
    ctypes.CDLL(None).malloc_trim(0)  # The call could otherwise reuse pages that count already.
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = proc_bytes("self/status", "VmRSS")
    signal.setitimer(signal.ITIMER_REAL, limit + REPEAT_WITHIN)
    try:
        times = [_seconds(function)]
    except (ValueError, MemoryError) as error:
        return Run(0, refusal=str(error))
    signal.setitimer(signal.ITIMER_REAL, 0)
    mebibytes = (proc_bytes("self/status", "VmHWM") - before) / 2**20
    while len(times) < MOST_REPEATS and sum(times) < (
        SECOND_RUN_WITHIN if len(times) == 1 else REPEAT_WITHIN
    ):
        times.append(_seconds(function))
    if not clock_the_core:
        return Run(min(times), mebibytes)
    spent: list[float] = []
    _clock_the_core(spent)
    whole = _seconds(function)
    return Run(min(times), mebibytes, sum(spent) / whole)


def time_apart(
    prepare: Callable[[], Callable[[], Any]], limit: float, clock_the_core: bool = False
) -> Run:
    """Times what `prepare` returns, and stops it soon after `limit` seconds."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: writer.send(_time_here(prepare, limit, clock_the_core))
    )
    child.start()
    child.join()
    if child.exitcode not in (0, -signal.SIGALRM):
        raise RuntimeError(f"a run ended with status {child.exitcode}")
    run: Run = reader.recv() if child.exitcode == 0 else Run(limit, stopped=True)
    return run
