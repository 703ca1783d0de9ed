"""Who is served from where."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from lowdist._arrays import as_points
from lowdist._facility import Facilities
from lowdist._result import counted
from lowdist.plots._scatter import dot_size, lay_out
from lowdist.plots._style import PALETTE, Colouring, axes_or_new

_MOST_SPOKES, _MOST_NUMBERS = 20_000, 60


def service_map(
    result: Facilities,
    X: ArrayLike,
    ax: Axes | None = None,
    *,
    columns: Sequence[object] | None = None,
) -> Axes:
    """Draw each row in its centre's colour, with a line to it. Centres grow with their loads.

    Existing centres are squares. The rows are placed as `scatter` places them.
    """
    metric, labels, count = result.problem.metric, result.labels, len(result.centers)
    points = as_points(X, metric)
    if (shape := (len(labels), result.centers.shape[1])) != points.shape:
        raise ValueError(f"X has shape {points.shape}, but the result is for shape {shape}")
    ax = axes_or_new(ax)
    everything = np.vstack([points, result.centers])
    places = np.column_stack(lay_out(everything, ax, metric, columns or result.columns))
    rows, centers = places[:-count], places[-count:]
    if points.shape[1] == 1:  # The height is a row number, which a centre does not have.
        centers[:, 1] = len(rows) / 2

    shades = Colouring(np.r_[labels, np.arange(count)], len(places)).shades
    spokes = np.stack([rows, centers[labels], np.full_like(rows, np.nan)], axis=1)
    # A line across the map's edge would run the wrong way round the world.
    drawn = (metric != "haversine") | (np.abs(spokes[:, 0, 0] - spokes[:, 1, 0]) < 180)
    for shade in np.unique(shades):
        own = shades[:-count] == shade
        style = {"color": PALETTE[shade], "rasterized": len(rows) > 10_000}
        if len(rows) <= _MOST_SPOKES:
            ax.plot(*spokes[own & drawn].reshape(-1, 2).T, lw=0.4, alpha=0.4, zorder=1, **style)
        ax.plot(*rows[own].T, "o", ms=0.7 * dot_size(len(rows)), mew=0, **style)

    existing = 0 if result.problem.existing is None else len(result.problem.existing)
    areas = (1 + 3 * result.loads / result.loads.max()) * min(50, 5000 / count)
    colours = PALETTE[shades[-count:]]
    for part, marker in ((slice(existing), "s"), (slice(existing, None), "o")):
        x, y = centers[part].T
        ax.scatter(x, y, areas[part], colours[part], marker=marker, ec="black", lw=0.8, zorder=3)
    for number, (x, y) in enumerate(centers if count <= _MOST_NUMBERS else []):
        ax.annotate(str(number), (x, y), (7, 6), textcoords="offset points", weight="bold")
    mean = np.average(result.distances, weights=result.problem.weights)
    ax.set_title(
        f"{counted(count, 'centre')} for {counted(len(rows), 'row')}, "
        f"mean distance {mean:.4g}{' km' * (metric == 'haversine')}"
    )
    return ax
