"""A histogram of how near each row's nearest neighbour is."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from lowdist.plots._style import PALETTE, axes_or_new

_MOST_BARS = 80


def nearest_distances(
    distances: ArrayLike, radius: float | None = None, *, metric: str = "euclidean"
) -> Figure:
    """Draw a histogram of each row's distance to its nearest, in which near-duplicates stand apart.

    `distances` has one for each row, as from `knn(X, 1)`. The figure needs no display.
    """
    values = np.ravel(np.asarray(distances))
    figure = Figure(figsize=(8, 5), dpi=110, layout="constrained")
    ax = axes_or_new(figure.subplots())
    # A far outlier would squeeze the rest into one bar.
    reach = max(3 * np.quantile(np.abs(values), 0.99), 2 * (radius or 0)) or np.inf
    near = values[np.abs(values) <= reach]
    low, high = min(near.min(), 0), max(near.max(), radius or 0) or 1
    if values.dtype.kind in "iu" and high < _MOST_BARS:
        edges = np.arange(high + 2) - 0.5
    else:
        edges = np.linspace(low, high, int(np.clip(len(near) ** 0.5, 10, _MOST_BARS)) + 1)
    ax.hist(near, edges.tolist(), color=PALETTE[0], log=True)
    if radius is not None:
        within = np.count_nonzero(values <= radius)
        ax.axvline(radius, color=PALETTE[1], label=f"{within:,} within {radius:.6g}")
        ax.legend(frameon=False)
    unit = "km" if metric == "haversine" else metric
    beyond = len(values) - len(near)
    label = f"distance to the nearest row ({unit})" + f"; {beyond:,} beyond {reach:.3g}" * (
        beyond > 0
    )
    ax.set_xlabel(label, parse_math=False, usetex=False)
    ax.set_ylabel("rows")
    return figure
