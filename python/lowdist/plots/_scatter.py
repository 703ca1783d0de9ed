"""Rows as dots, coloured by cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter
from numpy.typing import ArrayLike, NDArray

from lowdist import _core
from lowdist._arrays import Points, as_points
from lowdist.plots._style import NOISE, PALETTE, Colouring, axes_or_new

_LEGEND_ENTRIES = 10
_FEW_ROWS = 50  # So few would be lost among many rows, unless their dots are larger.
_BLOCK_VALUES = 2**20


def scatter(
    X: ArrayLike,
    labels: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    metric: str = "euclidean",
    columns: Sequence[object] | None = None,
    legend: bool = True,
) -> Axes:
    """Draw every row in its cluster's colour. Negative labels are noise, in grey.

    Haversine rows make a map, and rows of more than two columns are drawn on their first two
    principal components. `columns` names the axes; a DataFrame's own names are the default.
    """
    ax = axes_or_new(ax)
    x, y = lay_out(X, ax, metric, columns)
    rows = len(x)
    colouring = Colouring(np.zeros(rows, int) if labels is None else labels, rows)
    usual = dot_size(rows)
    for shade in range(NOISE, len(PALETTE) - 1):
        # One line of markers for each colour draws many times faster than Axes.scatter.
        chosen = np.flatnonzero(colouring.shades == shade)
        if len(chosen):
            size = usual if len(chosen) > _FEW_ROWS else max(usual, 4)
            ax.plot(x[chosen], y[chosen], rasterized=rows > 10_000, **_dots(shade, size))

    count, title = len(colouring.clusters), f"{rows:,} row{'s' * (rows != 1)}"
    if labels is not None:
        noise = f", {colouring.noise / rows:.1%} noise" if colouring.noise else ""
        title = f"{count:,} cluster{'s' * (count != 1)} in {title}{noise}"
    ax.set_title(title)
    if legend and labels is not None:
        _add_legend(ax, colouring)
    return ax


def lay_out(
    X: ArrayLike, ax: Axes, metric: str, columns: Sequence[object] | None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Set up the axes for these rows, and return where each row goes on them."""
    points = as_points(X, metric)
    rows, width = points.shape
    if columns is None:
        columns = list(getattr(X, "columns", (f"column {j}" for j in range(width))))
    if len(columns) != width:
        raise ValueError(f"columns has {len(columns)} names, but X has {width} columns")
    metric = _core.metric_name(metric)

    x: NDArray[Any]
    y: NDArray[Any]
    if metric == "haversine":
        x, y = _set_up_map(ax, points)
        names = ["longitude", "latitude"]
    elif width == 1:
        x, y, names = points[:, 0], np.arange(rows), [str(columns[0]), "row"]
    elif width == 2:
        x, y, names = points[:, 0], points[:, 1], [str(name) for name in columns]
    else:
        (x, y), shares = _principal_components(points, unit_rows=metric == "cosine")
        names = [f"principal component {i} ({s:.0%} of variance)" for i, s in enumerate(shares, 1)]
        ax.set_aspect("equal", adjustable="datalim")
    # A dollar sign or a backslash in a column's name is not a formula.
    ax.set_xlabel(names[0], parse_math=False, usetex=False)
    ax.set_ylabel(names[1], parse_math=False, usetex=False)
    return x, y


def dot_size(rows: int) -> float:
    return float(np.clip(250 / np.sqrt(rows), 0.7, 6))


def _dots(shade: int, size: float) -> dict[str, Any]:
    return {"color": PALETTE[shade], "ls": "", "marker": "o", "ms": size, "markeredgewidth": 0}


def _add_legend(ax: Axes, colouring: Colouring) -> None:
    largest = zip(colouring.clusters[:_LEGEND_ENTRIES], colouring.sizes, strict=False)
    entries = [(shade, f"{name}: {size:,}") for shade, (name, size) in enumerate(largest)]
    if colouring.noise:
        entries.append((NOISE, f"noise: {colouring.noise:,}"))
    ax.legend(
        handles=[Line2D([], [], label=text, **_dots(shade, 7)) for shade, text in entries],
        title="largest: rows" if len(colouring.clusters) > _LEGEND_ENTRIES else "cluster: rows",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=9,
        handletextpad=0,
    )


def _set_up_map(ax: Axes, points: Points) -> tuple[Points, Points]:
    """Make `ax` an equirectangular map, and return the rows' longitudes and latitudes on it."""
    if points.shape[1] != 2:
        raise ValueError(f"a map needs latitude and longitude, but X has {points.shape[1]} columns")
    latitudes, eastward = points[:, 0], points[:, 1] % 360
    longitudes = np.where(eastward > 180, eastward - 360, eastward)
    if np.ptp(eastward) < min(180, np.ptp(longitudes) / 2):  # A region across the date line.
        longitudes = eastward
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x - 360 * (x > 180):g}"))
    middle = (latitudes.min() + latitudes.max()) / 2
    ax.set_aspect(1 / max(np.cos(np.radians(middle)), 0.2))
    ax.grid(color="0.93", linewidth=0.6)
    ax.set_axisbelow(True)
    return longitudes, latitudes


def _principal_components(points: Points, *, unit_rows: bool) -> tuple[Points, Points]:
    """The rows' two leading coordinates, and their shares of the variance, from a sample."""

    def prepare(block: Points) -> Points:
        block = block.astype(np.float64)
        if unit_rows:
            block /= _largest(block, axis=1)
            block /= np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1.0)
        return block

    rows, width = points.shape
    step = max(_BLOCK_VALUES // width, 16)
    chosen = np.random.default_rng(0).choice(rows, min(step, rows), replace=False)
    sample = prepare(points[chosen])
    centre = sample.mean(axis=0)
    sample -= centre
    sample /= _largest(sample, axis=None)
    # A row of zeros changes nothing, and gives even one row a second direction.
    _, spreads, directions = np.linalg.svd(np.vstack([sample, np.zeros(width)]), False)
    blocks = (prepare(points[start : start + step]) for start in range(0, rows, step))
    coordinates = np.vstack([(block - centre) @ directions[:2].T for block in blocks])
    return coordinates.T, spreads[:2] ** 2 / max(np.sum(spreads**2), 1.0)


def _largest(values: Points, axis: int | None) -> Points:
    """A divisor that keeps the squares of `values` in range."""
    largest = np.abs(values).max(axis=axis, keepdims=True)
    return np.where(largest > 0, largest, 1.0)
