"""Sketches of the counts of arbitrary keys."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lowdist._arrays import Floats
from lowdist._run import as_integer, as_real
from lowdist.stream._inputs import as_keys
from lowdist.stream._sketch import Estimate, Sketch, query_options


class _OneNumber:
    _call: Any

    def estimate(self) -> float:
        """The value, within 1 +- `eps` with the sketch's confidence."""
        return float(self._call("estimate")[0])

    def interval(self) -> tuple[float, float]:
        """Bounds that hold the true value with the sketch's confidence."""
        _, lower, upper = self._call("estimate")
        return lower, upper


class Norm(_OneNumber, Sketch):
    """The lp norm of the counts within 1 +- `eps`, for `p` from 0.25 to 2.

    For `p=2` an update takes constant time. Below that, each distinct key of a call takes time in
    1 / `eps`^2. See `Sketch` for the other settings.
    """

    def __init__(
        self,
        p: float = 2,
        eps: float = 0.02,
        *,
        confidence: float = 0.95,
        seed: int = 0,
        resolution: float | None = None,
    ) -> None:
        super().__init__(eps, confidence, seed, resolution, as_real(p, "p"))


class Distinct(_OneNumber, Sketch):
    """The number of keys whose count is not zero, within 1 +- `eps`. See `Sketch`."""

    def __init__(
        self,
        eps: float = 0.02,
        *,
        confidence: float = 0.95,
        seed: int = 0,
        resolution: float | None = None,
    ) -> None:
        super().__init__(eps, confidence, seed, resolution)


@dataclass(frozen=True, eq=False)
class _Listing:
    keys: NDArray[Any]
    counts: Floats

    def __len__(self) -> int:
        return len(self.keys)

    def to_dict(self) -> dict[Any, float]:
        """Each key with its count."""
        return dict(zip(self.keys.tolist(), self.counts.tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Top(_Listing):
    """Keys by falling magnitude of count: a sparse approximation of the stream.

    With the sketch's confidence, no count is wrong by more than `margin`. `error` is the l2 norm of
    what the counts leave.
    """

    margin: float
    error: Estimate


@dataclass(frozen=True, eq=False)
class Sample(_Listing):
    """Keys in random order with their exact counts. If `complete`, there are no others."""

    complete: bool


class HeavyHitters(Sketch):
    """The `k` counts of largest magnitude.

    What they leave is, in l2, within about 1 + `eps` of the least that `k` counts can leave. See
    `Sketch` for the other settings.
    """

    def __init__(
        self,
        k: int = 100,
        eps: float = 0.1,
        *,
        confidence: float = 0.95,
        seed: int = 0,
        resolution: float | None = None,
    ) -> None:
        super().__init__(eps, confidence, seed, resolution, as_integer(k, "k"))

    def top(self, k: int | None = None, *, candidates: Any = None) -> Top:
        """The largest counts, without those that do not stand out from the noise.

        A string comes back as its id, unless the sketch has seen it since it was made or loaded and
        found it large then, or it is among `candidates`.
        """
        count = self.settings["k"] if k is None else as_integer(k, "k")
        ids, counts, margin, error = self._call("top", count, query_options())
        return Top(self._named(ids, candidates), counts, margin, Estimate(*error))

    def estimate(self, keys: Any = None) -> Any:
        """The count of one key, or an array for many. Without `keys`, a dict of the top ones."""
        return self.top().to_dict() if keys is None else self._counts(keys)[0]

    def interval(self, keys: Any = None) -> Any:
        """Lower and upper bounds for `estimate(keys)`, which hold all together."""
        if keys is None:
            top = self.top()
            return {key: (x - top.margin, x + top.margin) for key, x in top.to_dict().items()}
        counts, margin = self._counts(keys)
        return counts - margin, counts + margin

    def _counts(self, keys: Any) -> tuple[Any, float]:
        _, counts, margin, _ = self._call("estimate", as_keys(keys), query_options())
        return float(counts[0]) if np.isscalar(keys) else counts, margin


class Sampler(Sketch):
    """A uniform sample of the keys whose count is not zero, or all of them if they are few.

    Without `size`, the sample is large enough to measure any one proportion within +- `eps`. See
    `Sketch` for the other settings, and `HeavyHitters.top` for `candidates`.
    """

    def __init__(
        self,
        size: int | None = None,
        eps: float = 0.05,
        *,
        confidence: float = 0.95,
        seed: int = 0,
        resolution: float | None = None,
    ) -> None:
        wanted = 0 if size is None else as_integer(size, "size", 1)
        super().__init__(eps, confidence, seed, resolution, wanted)

    def sample(self, *, candidates: Any = None) -> Sample:
        """With the sketch's confidence, the sample has `size` keys or is complete."""
        return self._sample(False, candidates)

    def recover(self, *, candidates: Any = None) -> Sample:
        """Every key and count. Raise `ValueError` if there are too many, which `size` are not."""
        return self._sample(True, candidates)

    def _sample(self, everything: bool, candidates: Any) -> Sample:
        ids, counts, complete = self._call("sample", everything, query_options())
        return Sample(self._named(ids, candidates), counts, complete)
