"""A dendrogram of the merges that matter."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from lowdist._arrays import Floats, Integers
from lowdist._tree import SpanningTree
from lowdist.plots._style import NOISE, PALETTE, Colouring, axes_or_new, set_height_axis

_TRUNK = np.array([0.25, 0.25, 0.25, 1.0])


def dendrogram(
    tree: SpanningTree,
    ax: Axes | None = None,
    *,
    labels: ArrayLike | None = None,
    max_leaves: int = 40,
) -> Axes:
    """Draw the tree with at most `max_leaves` leaves, coloured by the `labels` of a cut.

    A small tree is drawn whole. Of a large one, the highest merges alone would show little but
    stray rows, so most places go to merges that are both high and between large groups.
    """
    if max_leaves < 2:
        raise ValueError(f"max_leaves must be at least 2, but it is {max_leaves}")
    n = tree.n_rows
    colouring = None if labels is None else Colouring(labels, n)
    matrix = tree.linkage()
    # Nodes are numbered as in SciPy: rows, and then merges.
    children = matrix[:, :2].astype(np.int64)
    sizes = np.concatenate([np.ones(n), matrix[:, 3]]).astype(np.int64)
    cut_merges = 0 if colouring is None else len(colouring.clusters) - 1
    kept = _notable_merges(tree.weights, sizes[children].min(axis=1), max_leaves - 1, cut_merges)
    forks = _forks(children, kept)
    leaves = _leaves_in_order(forks, root=max(forks, default=0), sizes=sizes)

    def colour(node: int) -> Floats:
        if colouring is None:
            return _TRUNK
        a, b = (node, node) if node < n else tree.edges[node - n]
        shade = colouring.shades[a]
        within = shade != NOISE and colouring.labels[a] == colouring.labels[b]
        return PALETTE[shade] if within else _TRUNK

    ax = axes_or_new(ax)
    set_height_axis(ax, tree, tree.weights[kept])
    floor = ax.get_ylim()[0]
    places = {leaf: (float(x), floor) for x, leaf in enumerate(leaves)}
    lines, colours = [], []
    for node, pair in sorted(forks.items()):
        height = max(float(tree.weights[node - n]), floor)
        (left, _), (right, _) = places[pair[0]], places[pair[1]]
        places[node] = ((left + right) / 2, height)
        lines += [[places[child], (places[child][0], height)] for child in pair]
        lines.append([(left, height), (right, height)])
        colours += [colour(pair[0]), colour(pair[1]), colour(node)]
    ax.add_collection(
        LineCollection(lines, colors=np.reshape(colours, (-1, 4)), capstyle="round", clip_on=False),
        autolim=False,
    )

    ax.set_xlim(-1, len(leaves))
    whole = len(leaves) == n
    names = [str(leaf) if whole else f"{sizes[leaf]:,}" for leaf in leaves]
    ax.set_xticks(range(len(leaves)), names, rotation=90, fontsize=8)
    aside = n - sizes[leaves].sum()
    note = f" ({aside:,} more join on the way up)" if aside else ""
    ax.set_xlabel("row" if whole else f"rows in each branch{note}")
    ax.set_title("Dendrogram" if whole else f"Dendrogram: {len(kept):,} of {n - 1:,} merges")
    return ax


def _notable_merges(
    heights: Floats, smaller_sides: Integers, count: int, cut_merges: int
) -> Integers:
    """Choose the highest merges, those whose smaller side is largest, and those good at both.

    No ranking falls as a merge gets higher and larger, so the merge that unites two chosen ones is
    chosen too.
    """
    scores = heights / max(heights.max(initial=0.0), 1.0) * np.sqrt(smaller_sides)
    highest = max(count // 4, cut_merges if cut_merges <= count else 0, 1)
    scores[-highest:] = np.inf
    scores[np.argsort(smaller_sides, kind="stable")[::-1][: (count - highest) // 3]] = np.inf
    return np.sort(np.argsort(scores, kind="stable")[-count:])


def _forks(children: Integers, kept: Integers) -> dict[int, list[int]]:
    """For each kept merge's node, the highest kept node within each side, or else that side."""
    n = len(children) + 1
    # Pointer doubling takes each node up to the nearest side of a kept merge.
    side = np.arange(2 * n - 1)
    side[children] = np.arange(n, 2 * n - 1)[:, None]
    side[children[kept]] = children[kept]
    side = side[n:] - n
    while not np.array_equal(side[kept], side[side[kept]]):
        side = side[side]
    inside = {int(side[merge]) + n: int(merge) + n for merge in kept[:-1]}
    return {int(m) + n: [inside.get(c, c) for c in children[m].tolist()] for m in kept}


def _leaves_in_order(forks: dict[int, list[int]], root: int, sizes: Integers) -> list[int]:
    """From left to right, with the smaller side of each fork first."""
    leaves, pending = [], [root]
    while pending:
        node = pending.pop()
        if node in forks:
            pending += sorted(forks[node], key=lambda child: (-sizes[child], -child))
        else:
            leaves.append(node)
    return leaves
