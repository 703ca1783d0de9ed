"""Scalar arguments, and the options that every long call takes."""

import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

from lowdist import _core

Progress = Callable[[str, float], object]

DEFAULT_MEMORY = 2**30


class RunOptions(NamedTuple):
    search: str
    seed: int
    threads: int
    memory: int
    progress: Progress | None
    device: str = "cpu"


def as_integer(value: Any, name: str, least: int = -(2**63), most: int = 2**63 - 1) -> int:
    """Return `value` if it is a whole number that the core's type can hold."""
    if isinstance(value, bool) or not isinstance(value, int | numbers.Integral):
        raise ValueError(f"{name} must be a whole number, but it is {value!r}")
    if not least <= int(value) <= most:
        raise ValueError(f"{name} must be from {least} to {most}, but it is {value}")
    return int(value)


def as_count(value: Any, name: str, rows: int) -> int:
    """Like `as_integer`, for a number of rows or clusters, whose range the core checks."""
    try:
        return as_integer(value, name)
    except ValueError:
        raise ValueError(
            f"{name} must be a whole number, at most the {rows} rows, but it is {value!r}"
        ) from None


def as_real(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, float | int | numbers.Real):
        raise ValueError(f"{name} must be a number, but it is {value!r}")
    return float(value)


def as_name(value: Any, name: str) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{name} must be a name, but it is {value!r}")
    return value


def run_options(
    search: str,
    seed: int,
    threads: int | None,
    memory: int,
    progress: Progress | None,
    device: str = "cpu",
) -> RunOptions:
    if progress is not None and not callable(progress):
        raise ValueError(f"progress must be a function, but it is {progress!r}")
    return RunOptions(
        as_name(search, "search"),
        as_integer(seed, "seed", 0, 2**64 - 1),
        0 if threads is None or threads == -1 else as_integer(threads, "threads", 0, 4096),
        as_integer(memory, "memory", 0),
        progress,
        as_name(device, "device"),
    )


def build_info() -> dict[str, Any]:
    """Return the version, the kernels in use and on offer, and OpenBLAS's choice of kernels."""
    return {
        "version": _core.version,
        "kernels": _core.active_kernels(),
        "available_kernels": _core.available_kernels(),
        "blas": _core.blas_kernels(),
    }
