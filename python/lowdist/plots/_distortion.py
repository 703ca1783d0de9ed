"""A histogram of what a map did to the distances."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lowdist._distortion import Distortion
from lowdist.plots._style import PALETTE, axes_or_new


def distortion(report: Distortion, ax: Axes | None = None) -> Axes:
    """Draw the pairs' ratios, with the band 1 +- eps and the extremes."""
    ax = axes_or_new(ax)
    low, high = report.min_ratio, report.max_ratio
    ax.axvspan(1 - report.eps, 1 + report.eps, color="0.9", label=f"1 ± {report.eps:g}")
    bins = np.linspace(low * 0.999 - 1e-9, high * 1.001 + 1e-9, 81).tolist()
    ax.hist(report.ratios, bins, color=PALETTE[0], label=f"{report.ratios.size:,} pairs")
    scope = "of all pairs" if report.exact else "seen"
    ax.axvline(low, color=PALETTE[1], label=f"extremes {scope}: {low:.3g}, {high:.3g}")
    ax.axvline(high, color=PALETTE[1])
    ax.set(xlabel="distance after / distance before", ylabel="pairs")
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    return ax


def distortion_figure(report: Distortion) -> Figure:
    """Draw `distortion` in a figure that is not known to pyplot, so it needs no display."""
    figure = Figure(figsize=(8, 5), dpi=110, layout="constrained")
    distortion(report, figure.subplots())
    return figure
