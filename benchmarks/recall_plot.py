"""Draws recall against speed, from the curves that the index's benchmarks record."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

COLOURS = {"lowdist": "#0072b2", "faiss-cpu": "#e69f00", "scann": "#009e73", "hnswlib": "#cc79a7"}
MARKERS = {"lowdist": "o", "faiss-cpu": "s", "scann": "^", "hnswlib": "D"}
TICKS = (0.8, 0.9, 0.95, 0.99, 0.998)
MODES = {"batch": "Queries a second, in one batch", "single": "Queries a second, one at a time"}


def draw_panel(ax: Axes, curves: list[dict[str, Any]], mode: str) -> None:
    """Each package's best over its indexes. lowdist's exact search is a level line."""
    for package, colour in COLOURS.items():
        own = [curve for curve in curves if curve["package"] == package]
        if not own:
            continue
        points = [point for c in own for point in zip(c["recall"], c[mode], strict=True)]
        recall, rate = np.array(sorted(points, reverse=True)).T
        if package == "lowdist":
            ax.axhline(rate[0], color=colour, linestyle=":", label="lowdist, exact")
        best = (rate >= np.maximum.accumulate(rate)) & (recall < 1)
        ax.plot(recall[best], rate[best], MARKERS[package] + "-", color=colour, ms=4, label=package)
    ax.set_xscale("logit")
    ax.set_yscale("log")
    ax.set_xticks(TICKS, map(str, TICKS))
    ax.set_xticks([], minor=True)
    ax.set_xlim(0.78, 0.9985)
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.yaxis.set_minor_formatter(NullFormatter())
    ax.grid(color="0.92")
    ax.spines[["top", "right"]].set_visible(False)


def draw(curves: dict[str, list[dict[str, Any]]], path: Path) -> None:
    figure = Figure(figsize=(4 * len(curves), 7), layout="constrained")
    grid = figure.subplots(len(MODES), len(curves), squeeze=False)
    for row, (mode, label) in zip(grid, MODES.items(), strict=True):
        row[0].set_ylabel(label)
        for ax, (title, runs) in zip(row, curves.items(), strict=True):
            draw_panel(ax, runs, mode)
            ax.set_title(title, fontsize=10)
            ax.set_xlabel("Recall of the 10 nearest")
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
    )
    figure.savefig(path, dpi=100)
