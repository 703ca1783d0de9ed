"""Tables that answer "is any row near this query?" with one look-up."""

from typing import Any

from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._arrays import Floats, Integers
from lowdist._run import DEFAULT_MEMORY, Progress, as_integer, as_real, run_options
from lowdist.lsh._inputs import Searchable, running


class _OneProbeTable(Searchable):
    _table: _core.OneProbeTable

    @property
    def guaranteed(self) -> bool:
        """Whether a query with a row within the radius gets a match with the given confidence."""
        return self._table.guaranteed

    @property
    def nbytes(self) -> int:
        return self._table.bytes

    def query(
        self, queries: Any, *, threads: int | None = None, progress: Progress | None = None
    ) -> tuple[Floats, Integers]:
        """Return `(distances, rows)`: a row within `(1 + eps) * radius`, or infinity and -1."""
        return self._table.query(self._queries(queries), running(threads, progress))


def _promise(radius: float, eps: float, confidence: float) -> tuple[float, float, float]:
    return as_real(radius, "radius"), as_real(eps, "eps"), as_real(confidence, "confidence")


class GridTable(_OneProbeTable):
    """Stores a row for each cell of a grid that is near one, under Euclidean distance.

    With few columns nothing is projected, and the guarantee always holds. Otherwise the table is
    refused if it does not fit in `memory`. `dim` then projects to fewer dimensions than the
    guarantee needs.
    """

    def __init__(
        self,
        X: ArrayLike,
        radius: float,
        eps: float = 1.0,
        *,
        confidence: float = 0.9,
        dim: int | None = None,
        seed: int = 0,
        threads: int | None = None,
        memory: int = DEFAULT_MEMORY,
        progress: Progress | None = None,
    ) -> None:
        super().__init__(X, "euclidean")
        size = 0 if dim is None else as_integer(dim, "dim", 1)
        run = run_options("auto", seed, threads, memory, progress)
        promise = _promise(radius, eps, confidence)
        self._table = _core.OneProbeTable(self._items, True, self.metric, *promise, size, run)


class DecisionTable(_OneProbeTable):
    """Stores a row for every possible bit sketch of a query. The metrics are `BitSketch`'s.

    The guarantee nearly always needs more bits than fit in `memory`, and the table is then
    refused. `bits` builds a smaller one without the guarantee.
    """

    def __init__(
        self,
        X: Any,
        radius: float,
        eps: float = 1.0,
        metric: str = "euclidean",
        *,
        confidence: float = 0.9,
        bits: int | None = None,
        seed: int = 0,
        threads: int | None = None,
        memory: int = DEFAULT_MEMORY,
        progress: Progress | None = None,
    ) -> None:
        super().__init__(X, metric)
        size = 0 if bits is None else as_integer(bits, "bits", 1)
        run = run_options("auto", seed, threads, memory, progress)
        promise = _promise(radius, eps, confidence)
        self._table = _core.OneProbeTable(self._items, False, metric, *promise, size, run)
