"""Pictures of results. This module needs matplotlib; `import lowdist` does not."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from lowdist._hdbscan import Hdbscan
from lowdist._tree import SpanningTree
from lowdist.plots._condensed_tree import condensed_tree
from lowdist.plots._dendrogram import dendrogram
from lowdist.plots._distortion import distortion, distortion_figure
from lowdist.plots._nearest import nearest_distances
from lowdist.plots._picks import picks
from lowdist.plots._regression import regression
from lowdist.plots._scatter import scatter
from lowdist.plots._service_map import service_map
from lowdist.plots._transport import transport

__all__ = [
    "condensed_tree",
    "dendrogram",
    "distortion",
    "distortion_figure",
    "nearest_distances",
    "overview",
    "picks",
    "regression",
    "scatter",
    "service_map",
    "transport",
]


def overview(
    result: SpanningTree | Hdbscan,
    X: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    columns: Sequence[object] | None = None,
) -> Figure:
    """Draw the rows coloured by `labels`, beside the dendrogram or condensed tree of `result`.

    The figure is not known to pyplot, so it needs no display. Save it with its `savefig`.
    """
    figure = Figure(figsize=(14, 6), dpi=110, layout="constrained")
    left, right = figure.subplots(1, 2)
    tree = result.tree if isinstance(result, Hdbscan) else result
    scatter(X, labels, left, metric=tree.metric, columns=columns)
    if isinstance(result, Hdbscan):
        condensed_tree(result, right)
    else:
        dendrogram(result, right, labels=labels)
    return figure
