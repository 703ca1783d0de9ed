"""One use of each public call that may run for long, on inputs of any size.

Run as a program, it makes every call on three threads, for a build under ThreadSanitizer.
"""

from functools import cached_property

import lowdist as ld
import numpy as np
from lowdist import embed, graph, lsh, stream
from scipy import sparse


class Inputs:
    def __init__(self, rows):
        self.rows = rows
        self.random = np.random.default_rng(0)
        self.wide = self.random.random((rows, 64), np.float32)
        self.plane = self.random.random((rows, 2))
        self.few = self.wide[:1000]
        self.tall = self.wide.reshape(-1, max(rows // 200, 64))
        self.sides = np.arange(rows) % 2

    @cached_property
    def strings(self):
        letters = self.random.integers(97, 101, (self.rows // 2, 40), np.uint8)
        return letters.view("S40").ravel().astype(str).tolist()

    @cached_property
    def sets(self):
        return list(self.plane.reshape(-1, 10, 2))

    @cached_property
    def edges(self):
        """A cycle with random chords, on a quarter as many vertices as there are rows."""
        vertices = self.rows // 4
        first = np.arange(self.rows) % vertices
        steps = self.random.integers(1, vertices, self.rows)
        steps[:vertices] = 1
        return np.column_stack([first, (first + steps) % vertices])

    @cached_property
    def graph(self):
        one_way = sparse.csr_array((1 + self.plane[:, 0], self.edges.T))
        return one_way + one_way.T

    @cached_property
    def keys(self):
        return self.random.integers(0, 2**30, 50 * self.rows)


def halves(points):
    return points[::2], points[1::2]


def checked(result, *inputs, **run):
    return result, ld.verify(result, *inputs, **run)


def added_to(index, points, **run):
    index.add(points, **run)
    return index.search(points[:5], 3)


def updated(sketch, items, **run):
    sketch.update(items, **run)
    return sketch


def nearest_sketches(points, **run):
    sketcher = lsh.BitSketch(points.shape[1])
    words = np.ascontiguousarray(points[:, :8]).view(np.uint64)
    return sketcher.nearest(words, words, 3, **run)


# Each takes the inputs and the keywords `threads` and `progress`. A suffix names a variant.
CALLS = {
    "spanning_tree": lambda x, **run: checked(ld.spanning_tree(x.wide, **run), x.wide, **run),
    "spanning_tree plane": lambda x, **run: ld.spanning_tree(x.plane, min_samples=20, **run),
    "linkage": lambda x, **run: ld.linkage(x.wide, "manhattan", **run),
    "hdbscan": lambda x, **run: checked(ld.hdbscan(x.wide[:, :6], **run), x.wide[:, :6], **run),
    "Hdbscan.membership": lambda x, **run: ld.hdbscan(x.few).membership(x.wide, **run),
    "verify": lambda x, **run: ld.verify(
        ld.spanning_tree(x.plane[: x.rows // 8]), x.plane[: x.rows // 8], brute=True, **run
    ),
    "farthest_first": lambda x, **run: ld.farthest_first(x.wide, 1000, **run),
    "k_center": lambda x, **run: checked(
        ld.k_center(x.wide, 20, effort=2000, **run), x.wide, **run
    ),
    "k_center fair": lambda x, **run: ld.k_center(
        x.wide[:, :6], 20, x.sides, "equal", effort=2000, **run
    ),
    "k_center outliers": lambda x, **run: ld.k_center(
        x.wide[:, :6], 9, outliers=20, effort=2000, **run
    ),
    "facility_location": lambda x, **run: checked(
        ld.facility_location(x.plane, 0.2, eps=0.1, **run), x.plane, **run
    ),
    "k_median": lambda x, **run: ld.k_median(x.plane, 50, sites="rows", eps=0.1, **run),
    "k_means": lambda x, **run: checked(ld.k_means(x.wide, 4, eps=0.1, **run), x.wide, **run),
    "max_cut": lambda x, **run: ld.max_cut(x.wide[: x.rows // 8], **run),
    "cut_value": lambda x, **run: ld.cut_value(x.wide, x.sides, **run),
    "project": lambda x, **run: ld.project(x.wide.reshape(-1, 640), 600, method="gaussian", **run),
    "Projection.transform": lambda x, **run: ld.Projection(
        640, 600, method="sparse", sparsity=100
    ).transform(x.wide.reshape(-1, 640), **run),
    "distortion": lambda x, **run: ld.distortion(x.wide, x.wide[:, :32], all_pairs=True, **run),
    "intrinsic_dimension": lambda x, **run: ld.intrinsic_dimension(x.wide, **run),
    "doubling_dimension": lambda x, **run: ld.doubling_dimension(x.wide, **run),
    "target_dimension": lambda x, **run: ld.target_dimension(
        x.wide, "spanning_tree", 0.2, sample=x.rows // 8, **run
    ),
    "projection_loss": lambda x, **run: ld.projection_loss(
        x.wide, "spanning_tree", [8], sample=x.rows // 8, **run
    ),
    "knn": lambda x, **run: ld.knn(x.wide, 5, **run),
    "Index": lambda x, **run: ld.Index(x.wide, **run).search(x.few, 3),
    "Index.add": lambda x, **run: added_to(ld.Index(x.few), x.wide, **run),
    "Index.search": lambda x, **run: ld.Index(x.few).search(x.wide, 5, **run),
    "Index.within": lambda x, **run: ld.Index(x.few).within(x.wide, 2.5, **run),
    "Index.calibrate": lambda x, **run: ld.Index(x.wide[::4]).calibrate(5, 0.9, **run),
    "Index.audit": lambda x, **run: ld.Index(x.few).audit(x.wide, 5, 0.9, **run),
    "similar_pairs": lambda x, **run: ld.similar_pairs(x.wide, 2.3, **run),
    "count_similar_pairs": lambda x, **run: ld.count_similar_pairs(x.wide, 2.3, **run),
    "iter_similar_pairs": lambda x, **run: list(ld.iter_similar_pairs(x.wide, 2.3, **run)),
    "near_duplicates": lambda x, **run: ld.near_duplicates(x.wide, 2.3, **run),
    "similar_strings": lambda x, **run: ld.similar_strings(x.strings, 12, **run),
    "nearest_strings": lambda x, **run: ld.nearest_strings(x.strings, 2, **run),
    "emd": lambda x, **run: checked(ld.emd(*halves(x.plane), **run), *halves(x.plane), **run),
    "min_cost_matching": lambda x, **run: ld.min_cost_matching(*halves(x.wide), **run),
    "hausdorff": lambda x, **run: ld.hausdorff(*halves(x.wide), percentile=50, **run),
    "hausdorff_pair": lambda x, **run: ld.hausdorff_pair(*halves(x.wide), **run),
    "nearest_sets": lambda x, **run: ld.nearest_sets(x.sets, 2, **run),
    "embed.emd": lambda x, **run: embed.emd(x.sets, **run).vectors.data,
    "embed.hausdorff": lambda x, **run: embed.hausdorff(x.sets, 1000, **run).vectors,
    "embed.hausdorff_grids": lambda x, **run: embed.hausdorff_grids(x.sets[::10], **run),
    "embed.block_edit": lambda x, **run: embed.block_edit(x.strings, **run).vectors.data,
    "embed.edit_l1": lambda x, **run: embed.edit_l1(x.strings[::4], **run),
    "embed.edit_hamming": lambda x, **run: embed.edit_hamming(x.strings, **run),
    "lsh.Family.hash": lambda x, **run: lsh.CrossPolytope(64, 16).hash(x.wide, **run),
    "lsh.Index": lambda x, **run: lsh.Index(x.wide, **run).search(x.few[:5], 1),
    "lsh.Index.search": lambda x, **run: lsh.Index(x.few).search(x.wide, 1, **run),
    "lsh.Index.work": lambda x, **run: lsh.Index(x.few).work(x.wide, 1, **run),
    "lsh.BitSketch.sketch": lambda x, **run: lsh.BitSketch(64, 2048).sketch(x.wide, **run),
    "lsh.BitSketch.nearest": lambda x, **run: nearest_sketches(x.wide, **run),
    "lsh.GridTable": lambda x, **run: lsh.GridTable(x.wide[:, :3], 0.01, **run).query(x.few[:, :3]),
    "lsh.DecisionTable": lambda x, **run: lsh.DecisionTable(
        x.wide, 1, bits=x.rows.bit_length() + 6, **run
    ).query(x.few),
    "least_squares": lambda x, **run: ld.least_squares(x.tall, x.tall[:, 0] ** 2, **run),
    "quantile_regression": lambda x, **run: checked(
        ld.quantile_regression(x.wide, x.plane[:, 0], **run), x.wide, x.plane[:, 0], **run
    ),
    "robust_regression": lambda x, **run: ld.robust_regression(x.wide, x.plane[:, 0], **run),
    "collinear_columns": lambda x, **run: ld.collinear_columns(x.tall, **run),
    "leverage_scores": lambda x, **run: ld.leverage_scores(x.wide, **run),
    "lewis_weights": lambda x, **run: ld.lewis_weights(x.wide, **run),
    "sample_rows": lambda x, **run: ld.sample_rows(x.wide, 500, 1, **run),
    "low_rank": lambda x, **run: ld.low_rank(x.wide.reshape(-1, 640), 100, **run).s.round(1),
    "sketch_product": lambda x, **run: ld.sketch_product(
        *halves(x.wide.reshape(-1, 1280)), 0.01, **run
    ).round(-1),
    "basis_pursuit": lambda x, **run: ld.basis_pursuit(
        x.wide.reshape(200, -1)[:, : x.rows // 4], x.plane[:200, 0], **run
    ),
    "stream.Norm": lambda x, **run: updated(stream.Norm(0.9, 0.3), x.keys, **run).estimate(),
    "stream.Distinct": lambda x, **run: updated(stream.Distinct(0.002), x.keys, **run).estimate(),
    "stream.HeavyHitters": lambda x, **run: updated(stream.HeavyHitters(), x.keys, **run),
    "stream.Sampler": lambda x, **run: updated(stream.Sampler(), x.keys, **run),
    "stream.Histogram": lambda x, **run: updated(stream.Histogram(), x.keys, **run),
    "stream.Points": lambda x, **run: updated(stream.Points(), x.plane, **run).spanning_tree(),
    "graph.Connectivity": lambda x, **run: updated(
        graph.Connectivity(x.rows // 4), np.tile(x.edges, (15, 1)), **run
    ).components(**run),
    "graph.spanner": lambda x, **run: graph.spanner(x.graph, 5, **run).data,
    "graph.stretch": lambda x, **run: graph.stretch(x.graph, sparse.triu(x.graph, 2), **run),
    "graph.DistanceOracle": lambda x, **run: graph.DistanceOracle(x.graph, 5, **run).query(
        *x.edges.T, **run
    ),
    "graph.matousek": lambda x, **run: graph.matousek(x.graph, 9, dim=100, **run),
    "graph.bourgain": lambda x, **run: graph.bourgain(x.graph, dim=100, **run),
}

if __name__ == "__main__":
    inputs = Inputs(20_000)
    for name, call in CALLS.items():
        print(name, flush=True)
        call(inputs, threads=3, progress=lambda stage, fraction: None)
