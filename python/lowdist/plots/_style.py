"""What the pictures share, so that a cluster has one colour in all of them."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike, NDArray

from lowdist._tree import SpanningTree

# Matplotlib's twenty categorical colours, the strong ones first and without the two greys.
_HUES = colormaps["tab20"]([i for i in (*range(0, 20, 2), *range(1, 20, 2)) if i not in (14, 15)])
# The last entry, which index -1 picks, is for noise.
PALETTE = np.vstack([_HUES, (0.76, 0.76, 0.76, 1.0)])
NOISE = -1


class Colouring:
    """Deals the palette to clusters from the largest down, so that the largest ones differ."""

    def __init__(self, labels: ArrayLike, rows: int) -> None:
        self.labels = np.asarray(labels)
        if self.labels.shape != (rows,) or self.labels.dtype.kind not in "iu":
            raise ValueError(
                f"labels must be {rows} integers, one for each row, but has shape "
                f"{self.labels.shape} and type {self.labels.dtype}"
            )
        clustered = self.labels >= 0
        names, index, sizes = np.unique(
            self.labels[clustered], return_inverse=True, return_counts=True
        )
        order = np.argsort(-sizes, kind="stable")
        self.clusters, self.sizes = names[order], sizes[order]
        self.noise = rows - len(index)
        # An index into PALETTE for each row.
        self.shades = np.full(rows, NOISE)
        self.shades[clustered] = (np.argsort(order) % len(_HUES))[index]


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # Only here, since it looks for a display.

        _, ax = pyplot.subplots(figsize=(8, 5.5), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def set_height_axis(ax: Axes, tree: SpanningTree, heights: NDArray[np.float64]) -> None:
    """Fit the vertical axis to `heights`; it is logarithmic if they span a wide range."""
    positive = heights[heights > 0]
    low, high = (positive.min(), positive.max()) if positive.size else (1.0, 1.0)
    if high / 20 > low:
        ax.set_yscale("log")
        ax.set_ylim(low / 1.3, high * 1.3)
        if high / 1000 < low:
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        ax.yaxis.set_minor_formatter(NullFormatter())
    else:
        ax.set_ylim(0, high * 1.08)
    name = "great-circle" if tree.metric == "haversine" else tree.metric
    unit = " (km)" if tree.metric == "haversine" else ""
    reach = ", mutual reachability" if tree.min_samples > 1 else ""
    ax.set_ylabel(f"{name} distance{unit}{reach}")
