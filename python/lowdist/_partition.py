"""The options of facility location by partition."""

from typing import NamedTuple

from lowdist._run import as_integer, as_real


class Partition(NamedTuple):
    """Pass it as the `method` of `facility_location`, to change the defaults of "partition"."""

    threshold: float = 300.0
    """A cluster becomes a part once its estimated cost is this many opening costs."""
    repair: float = 0.0
    """At scales of this many times its distance to its rough centre, a row stays with it."""
    dim: int = 80
    """Wider Euclidean parts are projected to this many columns."""
    bound: bool = True
    """Without it, `.lower_bound` is 0."""


def as_partition(method: str | Partition) -> Partition | None:
    """None stands for the default method."""
    if isinstance(method, Partition):
        return Partition(
            as_real(method.threshold, "threshold"),
            as_real(method.repair, "repair"),
            as_integer(method.dim, "dim"),
            bool(method.bound),
        )
    if method not in ("auto", "partition"):
        raise ValueError(f'method must be "auto", "partition" or a Partition, but it is {method!r}')
    return Partition() if method == "partition" else None
