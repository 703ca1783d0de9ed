"""A summary's picks among the rows."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from lowdist._k_center import KCenter, without_columns
from lowdist._result import counted
from lowdist.plots._scatter import dot_size, lay_out
from lowdist.plots._style import NOISE, PALETTE, axes_or_new

_NAMED_GROUPS = 10


def picks(
    result: KCenter,
    X: ArrayLike,
    ax: Axes | None = None,
    *,
    columns: Sequence[object] | None = None,
) -> Axes:
    """Draw the picks over the rows, coloured by group, and larger if they stand for more rows.

    Outliers are crosses. The rows are placed as `scatter` places them.
    """
    ax = axes_or_new(ax)
    x, y = lay_out(without_columns(X, result.group_columns), ax, result.metric, columns)
    if len(x) != len(result.labels):
        raise ValueError(f"X has {len(x)} rows, but the result has {len(result.labels)}")
    ax.plot(x, y, "o", color=PALETTE[NOISE], ms=dot_size(len(x)), mew=0, rasterized=len(x) > 10_000)
    if (outliers := result.labels < 0).any():
        ax.plot(x[outliers], y[outliers], "x", color="0.2", ms=4)

    groups = result.constraints.groups
    of_pick = groups.of_row[result.rows] if groups.names else np.zeros(len(result.rows), int)
    counts = np.bincount(of_pick)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    parts = {f"{(groups.texts or ['picks'])[g]}: {counts[g]}": [g] for g in order[:_NAMED_GROUPS]}
    if len(order) > _NAMED_GROUPS:
        parts["other groups"] = list(order[_NAMED_GROUPS:])
    areas = (1 + 5 * np.sqrt(result.sizes / result.sizes.max())) * min(25, 6000 / len(result.rows))
    marks = []
    for shade, members in enumerate(parts.values()):
        shown = np.isin(of_pick, members)
        rows, colour = result.rows[shown], PALETTE[shade]
        marks.append(ax.scatter(x[rows], y[rows], areas[shown], [colour], ec="black", zorder=3))
    if groups.names:
        legend = ax.legend(
            marks, parts, title="group: picks", loc="upper left", bbox_to_anchor=(1, 1)
        )
        legend.set_frame_on(False)
        for text in legend.get_texts():
            text.set(parse_math=False, usetex=False)
    ax.set_title(
        f"{counted(len(result.rows), 'pick')} for {counted(len(x), 'row')}, "
        f"radius {result.cost:.4g}"
    )
    return ax
