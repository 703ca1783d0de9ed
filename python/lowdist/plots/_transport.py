"""A transport plan as lines between two sets of dots."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from lowdist import _core
from lowdist._transport import Transport, as_pair
from lowdist.plots._scatter import dot_size, lay_out
from lowdist.plots._style import PALETTE, axes_or_new


def transport(
    result: Transport,
    A: ArrayLike,
    B: ArrayLike,
    ax: Axes | None = None,
    *,
    columns: Sequence[object] | None = None,
    names: tuple[str, str] = ("A", "B"),
    farthest: tuple[int, int] | None = None,
    max_moves: int = 1500,
) -> Axes:
    """Draw both sets, and a line for each move, which is darker if it carries more mass.

    A larger plan shows `max_moves` of its moves, drawn in proportion to their mass. `farthest`
    marks a row of A and a row of B, such as the `rows` of `hausdorff_pair`.
    """
    metric = _core.ground_metric(result.metric)
    first, second = as_pair(A, B, result.metric)
    if result.plan.shape != (len(first), len(second)):
        raise ValueError(f"the plan has shape {result.plan.shape}, so it is not for these sets")
    if columns is None and hasattr(A, "columns"):
        columns = list(A.columns)
    ax = axes_or_new(ax)
    places = np.column_stack(lay_out(np.vstack([first, second]), ax, metric, columns))
    if first.shape[1] == 1:
        places[:, 1] = np.arange(len(places)) < len(first)
        ax.set(yticks=[], ylabel="")
    sides = places[: len(first)], places[len(first) :]

    moves = result.plan.tocoo()
    urgency = np.random.default_rng(0).exponential(size=moves.nnz) / (moves.data / moves.data.max())
    shown = np.argsort(urgency)[:max_moves]
    shades = np.full((len(shown), 4), 0.25)
    darkest = np.clip(12 / np.sqrt(len(shown) + 1), 0.3, 0.8)
    shades[:, 3] = darkest * np.sqrt(moves.data[shown] / moves.data.max())
    lines = np.stack([sides[0][moves.row[shown]], sides[1][moves.col[shown]]], axis=1)
    ax.add_collection(LineCollection(list(lines), colors=shades, linewidths=0.6, zorder=1))
    for side, name, colour in zip(sides, names, PALETTE, strict=False):
        ax.plot(
            *side.T, "o", color=colour, ms=dot_size(len(places)), markeredgewidth=0,
            rasterized=len(places) > 10_000, label=f"{name}: {len(side):,}",
        )  # fmt: skip
    if farthest is not None:
        ends = np.array([sides[0][farthest[0]], sides[1][farthest[1]]])
        ax.plot(*ends.T, "o--", color=PALETTE[3], mfc="none", ms=9, label="Hausdorff pair")
    # Labels that are passed outright may start with an underscore.
    labels = [str(line.get_label()) for line in ax.lines]
    legend = ax.legend(ax.lines, labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    for text, handle in zip(legend.get_texts(), legend.get_lines(), strict=True):
        text.set(parse_math=False, usetex=False)
        handle.set_markersize(7)
    count = f"{len(shown):,} of " * (len(shown) < moves.nnz) + f"{moves.nnz:,}"
    ax.set_title(f"Transport with cost {result.cost:.6g}: {count} moves")
    return ax
