"""What every sketch shares: updates, sums, differences and files."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lowdist import _core
from lowdist._arrays import Integers
from lowdist._run import DEFAULT_MEMORY, Progress, RunOptions, as_integer, as_real, run_options
from lowdist.stream._inputs import Ids, Texts, as_counts, as_keys, count_of

AnySketch = TypeVar("AnySketch", bound="Sketch")


class Estimate(NamedTuple):
    """With the sketch's confidence, the true value is from `lower` to `upper`."""

    value: float
    lower: float
    upper: float

    def __str__(self) -> str:
        return f"{self.value:.6g} (from {self.lower:.6g} to {self.upper:.6g})"


def query_options(threads: int | None = None, progress: Progress | None = None) -> RunOptions:
    return run_options("auto", 0, threads, DEFAULT_MEMORY, progress)


class Sketch:
    """A linear summary of a vector x of counts, which `update` changes.

    Every kind is made with these settings, and only sketches with equal settings combine.

    Args:
        eps: The relative error that the sketch is sized for.
        confidence: The share of seeds for which an interval holds.
        seed: Fixes the hash functions.
        resolution: Lets counts be real numbers, which are rounded to multiples of it.

    `a + b` and `a - b` are new sketches, and `a == b` compares their bytes. Sketches can be
    pickled, and threads may share one.
    """

    def __init__(
        self, eps: float, confidence: float, seed: int, resolution: float | None, *shape: Any
    ) -> None:
        options = (
            as_real(eps, "eps"),
            as_real(confidence, "confidence"),
            as_integer(seed, "seed", 0, 2**64 - 1),
            0.0 if resolution is None else as_real(resolution, "resolution"),
        )
        self._adopt(getattr(_core.stream, self._kind().__name__)(options, *shape))

    @classmethod
    def _kind(cls) -> type[Sketch]:
        """The library's own class, of which `cls` may be a user's subclass."""
        return next(kind for kind in cls.__mro__ if Sketch in kind.__bases__)

    def _adopt(self, core: Any) -> None:
        self._core = core
        self._lock = threading.RLock()

    @classmethod
    def _around(cls: type[AnySketch], core: Any) -> AnySketch:
        name = type(core).__name__
        if cls is not Sketch and cls._kind().__name__ != name:
            raise ValueError(f"this is a {name} sketch, not a {cls.__name__} sketch")
        kinds: dict[str, Any] = {kind.__name__: kind for kind in Sketch.__subclasses__()}
        sketch: AnySketch = object.__new__(kinds[name] if cls is Sketch else cls)
        sketch._adopt(core)
        return sketch

    def _call(self, method: str, *arguments: Any) -> Any:
        """The core runs without the GIL, so one call at a time may use a sketch."""
        with self._lock:
            return getattr(self._core, method)(*arguments)

    def _call_with(self, other: Sketch, method: str, *arguments: Any) -> Any:
        if not isinstance(other, Sketch):
            raise ValueError(f"other must be a sketch, but it is {type(other).__name__}")
        first, second = sorted((self, other), key=id)
        with first._lock, second._lock:
            return self._call(method, other._core, *arguments)

    @property
    def settings(self) -> dict[str, Any]:
        """Everything that two sketches must share to be combined."""
        eps, confidence, seed, resolution = self._core.options()
        shape = {name: int(x) if x.is_integer() else x for name, x in self._core.shape()}
        common = {"eps": eps, "confidence": confidence, "seed": seed}
        return shape | common | {"resolution": resolution or None}

    @property
    def nbytes(self) -> int:
        """The memory of the counters, which never grows."""
        return int(self._core.bytes())

    @property
    def total(self) -> float:
        """The sum of all counts, which is not an estimate."""
        return float(self._call("total"))

    def update(
        self,
        keys: Any,
        counts: ArrayLike = 1,
        *,
        threads: int | None = None,
        memory: int = DEFAULT_MEMORY,
        progress: Progress | None = None,
    ) -> None:
        """Add `counts`, which may be negative, to `keys`: integers of 64 bits, or strings.

        After an error or Ctrl-C, the sketch is as it was before the call.
        """
        run = run_options("auto", 0, threads, memory, progress)
        converted, rows = self._converted(keys)
        self._call("update", converted, as_counts(counts, rows), run)

    def _converted(self, keys: Any) -> tuple[Any, int]:
        converted = as_keys(keys)
        return converted, count_of(converted)

    def merge(self, other: Sketch) -> None:
        """Add the stream of `other`, in place."""
        self._call_with(other, "merge")

    def subtract(self, other: Sketch) -> None:
        """Take away the stream of `other`, in place."""
        self._call_with(other, "subtract")

    def copy(self: AnySketch) -> AnySketch:
        """A sketch of the same stream, which can be updated apart."""
        return self._around(self._call("copy"))

    def ids(self, keys: Any) -> Integers:
        """The integers that stand for `keys` in this sketch. A string's depends on the seed."""
        found: Ids = self._core.ids(as_keys(keys), query_options())
        return found.view(np.int64)

    def _named(self, ids: Ids, candidates: Any) -> NDArray[Any]:
        """The ids as int64, or as objects if the strings behind any of them are known."""
        signed = ids.view(np.int64)
        texts = {
            int(id): self._call("text_of", bits)
            for id, bits in zip(signed, ids.tolist(), strict=True)
        }
        if candidates is not None:
            texts |= self._texts_among(signed, as_keys(candidates))
        if all(text is None for text in texts.values()):
            return signed
        keys = [
            id if text is None else text.decode(errors="surrogateescape")
            for id, text in texts.items()
        ]
        return np.array(keys, object)

    def _texts_among(self, ids: Integers, candidates: Ids | Texts) -> dict[int, bytes]:
        if not isinstance(candidates, Texts):
            return {}
        theirs = self.ids(candidates)
        rows = np.flatnonzero(np.isin(theirs, ids))
        found, first = np.unique(theirs[rows], return_index=True)
        return dict(zip(found.tolist(), map(candidates.at, rows[first]), strict=True))

    def to_bytes(self) -> bytes:
        """The same settings and net counts give the same bytes, however they came about."""
        return bytes(self._call("to_bytes"))

    @classmethod
    def from_bytes(cls: type[AnySketch], data: bytes | bytearray | memoryview) -> AnySketch:
        """Read what `to_bytes` gave. Damaged data, or another class's, raise `ValueError`."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise ValueError(f"data must be bytes, but it is {type(data).__name__}")
        return cls._around(_core.stream.sketch_from_bytes(bytes(data)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_bytes()` to a file, which appears whole or not at all."""
        self._call("save", path)

    @classmethod
    def load(cls: type[AnySketch], path: str | os.PathLike[str]) -> AnySketch:
        """Read the sketch that `save` wrote."""
        return cls._around(_core.stream.load_sketch(path))

    def __add__(self: AnySketch, other: Sketch) -> AnySketch:
        result = self.copy()
        result.merge(other)
        return result

    def __sub__(self: AnySketch, other: Sketch) -> AnySketch:
        result = self.copy()
        result.subtract(other)
        return result

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sketch) and self.to_bytes() == other.to_bytes()

    def __copy__(self: AnySketch) -> AnySketch:
        return self.copy()

    def __deepcopy__(self: AnySketch, _: object) -> AnySketch:
        return self.copy()

    def __reduce__(self) -> tuple[Callable[[bytes], Sketch], tuple[bytes]]:
        return type(self).from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        shown = (f"{name}={value}" for name, value in self.settings.items() if value is not None)
        return f"{type(self).__name__}({', '.join(shown)})"
