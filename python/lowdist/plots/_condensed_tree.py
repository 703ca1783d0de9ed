"""HDBSCAN's condensed tree, as icicles whose width is a number of rows."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import MaxNLocator, StrMethodFormatter
from numpy.typing import NDArray

from lowdist._hdbscan import CondensedTree, Hdbscan
from lowdist.plots._style import NOISE, PALETTE, Colouring, axes_or_new, set_height_axis

_MAX_DRAWN = 2000  # Smaller clusters than these are seldom a pixel wide.
_LEVELS = 400


def condensed_tree(result: Hdbscan, ax: Axes | None = None) -> Axes:
    """Draw how clusters narrow and split as the distance falls. Chosen ones are in colour."""
    tree = result.condensed_tree
    rows = len(result.labels)
    # A parent is larger than its children, so it comes first.
    drawn = np.argsort(-tree.sizes, kind="stable")[:_MAX_DRAWN]

    ax = axes_or_new(ax)
    # The first rows to leave would stretch the axis to no purpose.
    most_rows = np.quantile(tree.row_heights, 0.999, method="higher")
    set_height_axis(ax, result.tree, np.append(tree.deaths[drawn], most_rows))
    floor, ceiling = ax.get_ylim()
    levels = (np.geomspace if floor > 0 else np.linspace)(floor, ceiling, _LEVELS)

    passed_on = np.bincount(tree.parents[1:], tree.sizes[1:], len(tree.sizes))
    widths = passed_on[drawn, None] + _rows_staying(tree, drawn, levels)
    shades = _shades_of_chosen(result)
    free: dict[int, float] = {-1: 0.0}  # Where each cluster's next child starts.
    outlines = []
    for cluster, width in zip(drawn.tolist(), widths, strict=True):
        parent, size = int(tree.parents[cluster]), int(tree.sizes[cluster])
        centre = free[parent] + size / 2
        free[parent] += size
        free[cluster] = centre - passed_on[cluster] / 2
        shades.setdefault(cluster, shades.get(parent, NOISE))

        death, birth = np.clip([tree.deaths[cluster], tree.births[cluster]], floor, ceiling)
        first, last = np.searchsorted(levels, [death, birth])
        y = np.concatenate([[death], levels[first:last], [birth]])
        half = np.concatenate([width[[first]], width[first:last], width[[last]]]) / 2
        outlines.append(np.c_[np.r_[centre - half, centre + half[::-1]], np.r_[y, y[::-1]]])

    colours = PALETTE[[shades[cluster] for cluster in drawn.tolist()]]
    ax.add_collection(PolyCollection(outlines, color=colours, linewidths=0.4), autolim=False)
    # White sides part siblings of one colour, but would hide a thin cluster.
    wide = outlines[: np.count_nonzero(tree.sizes > rows / 200)]
    sides = [side for outline in wide for side in np.split(outline, 2)]
    ax.add_collection(LineCollection(sides, colors="white", linewidths=0.7), autolim=False)
    ax.set_xlim(0, rows)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set_xlabel("rows")
    ax.set_title("Condensed tree, with the chosen clusters in colour")
    return ax


def _rows_staying(
    tree: CondensedTree, drawn: NDArray[np.intp], levels: NDArray[np.float64]
) -> NDArray[np.intp]:
    """For each drawn cluster and level, its rows that pass to no child and have not yet left."""
    position = np.full(len(tree.sizes), len(drawn))
    position[drawn] = np.arange(len(drawn))
    shape = (len(drawn) + 1, len(levels) + 1)
    cells = position[tree.row_clusters] * shape[1] + np.searchsorted(levels, tree.row_heights)
    leaving = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    return leaving[:-1, :-1].cumsum(axis=1)


def _shades_of_chosen(result: Hdbscan) -> dict[int, int]:
    members = result.labels >= 0
    shades = np.empty(result.n_clusters, dtype=int)
    shades[result.labels[members]] = Colouring(result.labels, len(members)).shades[members]
    return dict(zip(result.selected.tolist(), shades.tolist(), strict=True))
