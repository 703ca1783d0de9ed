"""A linear model against its data."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from lowdist._arrays import as_points
from lowdist._matrix import as_target
from lowdist.plots._style import PALETTE, axes_or_new


def regression(
    A: ArrayLike,
    b: ArrayLike,
    fitted: ArrayLike,
    *,
    columns: Sequence[object] | None = None,
    target: str = "b",
) -> Figure:
    """Draw `b` against the fit, or against A's only column, beside a histogram of the residuals.

    The figure is not known to pyplot, so it needs no display. Save it with its `savefig`.
    """
    points, observed, line = (
        as_points(A, "euclidean", "A"),
        as_target(b),
        as_target(fitted, "fitted"),
    )
    if not len(points) == len(observed) == len(line):
        raise ValueError(
            f"A, b and fitted have {len(points)}, {len(observed)} and {len(line)} rows"
        )
    figure = Figure(figsize=(12, 5), dpi=110, layout="constrained")
    left, right = map(axes_or_new, figure.subplots(1, 2, width_ratios=(3, 2)))

    across, name = line, f"fitted {target}"
    if points.shape[1] == 1:
        across, name = points[:, 0].astype(float), str(columns[0]) if columns else "A"
    size = float(np.clip(150 / len(line) ** 0.5, 0.7, 5))
    left.plot(
        across, observed, "o", ms=size, mew=0, color=PALETTE[0], rasterized=len(line) > 10_000
    )
    ends = [across.argmin(), across.argmax()]
    left.plot(across[ends], line[ends], color=PALETTE[1])

    # Far outliers are what a robust fit ignores, and they would squeeze the rest into one bar.
    residuals = observed - line
    reach = 8 * np.quantile(np.abs(residuals), 0.75) or np.inf
    near = residuals[np.abs(residuals) <= reach]
    right.hist(near, int(np.clip(len(near) ** 0.5, 10, 80)), color=PALETTE[0])
    right.axvline(0, color=PALETTE[1])
    beyond = len(residuals) - len(near)
    right.set(
        xlabel="residual" + f" ({beyond:,} beyond ±{reach:.3g})" * bool(beyond), ylabel="rows"
    )
    left.set_xlabel(name, parse_math=False, usetex=False)
    left.set_ylabel(target, parse_math=False, usetex=False)
    return figure
