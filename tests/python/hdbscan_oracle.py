"""HDBSCAN straight from its definition: top down, on all pairs, with exact fractions.

It builds no spanning tree. Zero heights are allowed; the arithmetic then uses float infinity.
"""

import math
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from scipy.sparse.csgraph import connected_components


@dataclass(eq=False)
class Cluster:
    rows: np.ndarray
    birth: float
    parent: "Cluster | None"
    death: float = 0.0
    stability: Fraction = Fraction(0)
    children: list = field(default_factory=list)

    def family(self):
        return [self] + [member for child in self.children for member in child.family()]


def density(height):
    return math.inf if height == 0 else 0 if height == math.inf else 1 / Fraction(height)


def relative_density(height, peak):
    return 1.0 if height <= peak else peak / height


class Oracle:
    def __init__(self, distances, min_cluster_size, min_samples):
        cores = np.sort(distances, axis=1)[:, min_samples - 1]
        self.reach = np.maximum(distances, np.maximum.outer(cores, cores))
        self.min_size = min_cluster_size
        self.heights = np.zeros(len(cores))
        self.last = [None] * len(cores)
        self.root = self._follow(Cluster(np.arange(len(cores)), math.inf, None))

    def _parts_below(self, rows, height):
        count, part = connected_components(self.reach[np.ix_(rows, rows)] < height)
        return [rows[part == i] for i in range(count)]

    def _breaking_height(self, rows):
        joined = self.reach[np.ix_(rows, rows)]
        for via in range(len(rows)):  # Floyd and Warshall's closure, for the lowest highest step.
            joined = np.minimum(joined, np.maximum.outer(joined[via], joined[via]))
        return joined.max()

    def _follow(self, cluster):
        rows = cluster.rows
        while True:
            height = self._breaking_height(rows)
            large = [part for part in self._parts_below(rows, height) if len(part) >= self.min_size]
            leaving = np.setdiff1d(rows, large[0]) if len(large) == 1 else rows
            if len(leaving):
                cluster.stability += len(leaving) * (density(height) - density(cluster.birth))
            for row in leaving:
                self.heights[row], self.last[row] = height, cluster
            if len(large) != 1:
                cluster.death = height
                cluster.children = [self._follow(Cluster(part, height, cluster)) for part in large]
                return cluster
            rows = large[0]

    def _most_stable(self, cluster, max_size, allowed=True):
        below = [c for child in cluster.children for c in self._most_stable(child, max_size)]
        total = sum(c.stability for c in below)
        if total < math.inf and math.isclose(total, cluster.stability, rel_tol=1e-12):
            self.close_call = True
        fits = allowed and len(cluster.rows) <= max_size
        return [cluster] if fits and cluster.stability >= total else below

    def select(
        self,
        cluster_selection_method="eom",
        allow_single_cluster=False,
        cluster_selection_epsilon=0.0,
        max_cluster_size=None,
    ):
        """Return labels and probabilities. `close_call` says whether rounding could change them."""
        self.close_call = False
        root_allowed = allow_single_cluster and len(self.heights) >= self.min_size
        if cluster_selection_method == "eom":
            chosen = self._most_stable(self.root, max_cluster_size or math.inf, root_allowed)
        else:
            chosen = [
                c for c in self.root.family() if not c.children and (c.parent or root_allowed)
            ]

        labels, probabilities = np.full(len(self.heights), -1), np.zeros(len(self.heights))
        for cluster in chosen:
            while cluster.birth < cluster_selection_epsilon and (
                root_allowed or cluster.parent is not self.root
            ):
                cluster = cluster.parent
            rows = cluster.rows
            if cluster is self.root:
                rows = rows[self.heights <= (cluster_selection_epsilon or cluster.death)]
            labels[rows] = self.root.family().index(cluster)
            probabilities[rows] = [relative_density(h, cluster.death) for h in self.heights[rows]]
        return numbered_by_first_row(labels), probabilities

    def outlier_scores(self):
        return [
            1 - relative_density(height, self.heights[cluster.rows].min())
            for height, cluster in zip(self.heights, self.last, strict=True)
        ]


def numbered_by_first_row(labels):
    names = {-1: -1}
    return np.array([names.setdefault(label, len(names) - 1) for label in labels.tolist()])
