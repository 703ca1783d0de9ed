"""A row of a table: lowdist, its peers, the target and the check of their answers."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks import checks
from benchmarks.measure import Contender, Measurement

# Takes lowdist's run and those of the peers that finished on the same input, fastest first. Returns
# a short remark, or raises checks.Disagreement.
Check = Callable[[Measurement, list[Measurement]], str]
# Takes lowdist and the peers. Returns lowdist's run, and then the peers', fastest first.
Timer = Callable[[Contender, tuple[Contender, ...]], list[Measurement]]


@dataclass(frozen=True)
class Target:
    """A bound on a figure that comes from lowdist's measurement and the fastest peer's."""

    text: str
    figure: Callable[[Measurement, Measurement], float]
    bound: float
    at_most: bool = True

    def met(self, figure: float) -> bool:
        return figure <= self.bound if self.at_most else figure >= self.bound


def speedup(ours: Measurement, peer: Measurement) -> float:
    return peer.seconds / ours.seconds


def faster(times: float) -> Target:
    return Target(f"{times:g}x", speedup, times, at_most=False)


def growth(times: float) -> Target:
    """For a case whose peer is lowdist itself, on fewer rows or an easier job."""
    return Target(f"at most {times:g} times as long", lambda us, peer: 1 / speedup(us, peer), times)


@dataclass(frozen=True)
class Case:
    table: str
    dataset: str
    variant: str  # Tells apart the table's cases on one dataset.
    lowdist: Contender
    peers: tuple[Contender, ...]
    target: Target | None = None
    check: Check = checks.same_answers
    timer: Timer | None = None  # For rows that share their runs.

    @property
    def label(self) -> str:
        return " ".join(filter(None, (self.dataset, self.variant)))

    @property
    def name(self) -> str:
        return f"{self.table}/{self.label.replace(' ', '/')}"
