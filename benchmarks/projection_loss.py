"""Measures and draws what seven problems lose when they are solved in a random projection.

`python -m benchmarks.projection_loss` measures the curves that docs/images/projection-loss.json
lacks, saving each as it goes, and then draws them. Delete that file to measure them all again.
"""

import argparse
import json
import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

import lowdist as ld
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from benchmarks import datasets, environment
from benchmarks.datasets import Array

FIGURES = environment.ROOT / "docs" / "images" / "projection-loss.json"
CENTERS = 20
PROBLEMS = {
    "nearest_neighbor": "Nearest neighbour",
    "spanning_tree": "Spanning tree",
    "k_center": f"k-center, k = {CENTERS}",
    "k_median": f"k-median, k = {CENTERS}",
    "k_means": f"k-means, k = {CENTERS}",
    "facility_location": f"Facility location, about {CENTERS} open",
    "max_cut": "Max-Cut",
}
# Each dataset's label, dimensions and number of maps.
CURVES = {
    "fashion-2000x784": ("Fashion-MNIST, 2,000 rows", [4, 8, 16, 32, 64, 128], 4),
    "surface-2000x1000": ("Surface, 2,000 rows", [4, 8, 16, 32, 64], 3),
    "surface-200000x1000": ("Surface, 200,000 rows", [4, 8, 16, 32, 64], 3),
}
CUT_SAMPLE, CUT_PAIRS = 500, 500_000
SURFACE_RANK = 96


@cache
def load(dataset: str) -> Array:
    """The surface is turned into the subspace that holds it to float32's precision.

    That keeps its distances and the law of its Gaussian projections, at a tenth of the work.
    """
    points = datasets.load(dataset)
    if not dataset.startswith("surface"):
        return points
    basis = np.linalg.svd(points[:2000].astype(float), full_matrices=False)[2][:SURFACE_RANK]
    turned: Array = points @ basis.T.astype(np.float32)
    return turned


def extended_cut(points: Array) -> Array:
    """Cuts a sample, and puts each row opposite the side that is farther from it in total."""
    sample = points[:CUT_SAMPLE]
    signs = (2 * ld.max_cut(sample).labels - 1).astype(points.dtype)
    sides = []
    for rows in np.array_split(points, len(points) // 1000):
        squares = (rows**2).sum(axis=1)[:, None] + (sample**2).sum(axis=1) - rows @ (2 * sample.T)
        sides.append(np.sqrt(np.maximum(squares, 0)) @ signs < 0)
    return np.concatenate(sides)


def large_cut_losses(points: Array, dims: Sequence[int], maps: int) -> list[float]:
    """`max_cut` takes quadratic time, so these cuts are extended, and valued on random pairs."""
    pairs = np.random.default_rng(0).integers(len(points), size=(CUT_PAIRS, 2))
    parts = np.array_split(pairs, CUT_PAIRS // 200)
    lengths = np.concatenate(
        [np.linalg.norm(points[p[:, 0]] - points[p[:, 1]], axis=1) for p in parts]
    )

    def value(images: Array) -> float:
        first, second = extended_cut(images)[pairs.T]
        return float(lengths[first != second].sum(dtype=float))

    best = value(points)
    values = [
        [value(ld.project(points, dim, method="gaussian", seed=seed)) for seed in range(maps)]
        for dim in dims
    ]
    return [best / float(np.mean(each)) - 1 for each in values]


def measure(dataset: str, problem: str) -> dict[int, float]:
    points, (_, dims, maps) = load(dataset), CURVES[dataset]
    if problem == "max_cut" and len(points) > 10_000:
        losses = large_cut_losses(points, dims, maps)
    else:
        method = "gaussian" if dataset.startswith("surface") else "hadamard"
        options: dict[str, Any] = {"method": method, "sample": len(points), "trials": maps}
        losses = ld.projection_loss(points, problem, dims, CENTERS, **options).tolist()
    return {dim: round(loss, 5) for dim, loss in zip(dims, losses, strict=True)}


def draw(figures: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(12, 6), dpi=90, layout="constrained")
    *panels, key = figure.subplots(2, 4, sharey=True).ravel()
    for ax, (problem, title) in zip(panels, PROBLEMS.items(), strict=True):
        for dataset, (label, dims, _) in CURVES.items():
            losses = figures.get(f"{dataset}/{problem}", {})
            ax.plot(list(map(int, losses)), list(losses.values()), marker="o", label=label)
            ax.set_xscale("log", base=2)
            ax.set_xticks(sorted({*dims, 128}), map(str, sorted({*dims, 128})))
        ax.set_yscale("symlog", linthresh=0.01, linscale=0.6)
        ax.yaxis.set_major_formatter(FuncFormatter(lambda loss, _: f"{loss:.0%}"))
        ax.set(title=title, xlabel="dimension")
        ax.grid(color="0.9")
        ax.spines[["top", "right"]].set_visible(False)
    figure.supylabel("extra cost in the original space")
    key.axis("off")
    key.legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="*", help="a pattern for DATASET/PROBLEM")
    pattern = parser.parse_args().only
    figures = json.loads(FIGURES.read_text()) if FIGURES.exists() else {}
    for dataset, problem in ((dataset, problem) for dataset in CURVES for problem in PROBLEMS):
        name, start = f"{dataset}/{problem}", time.process_time()
        if name in figures or not fnmatchcase(name, pattern):
            continue
        figures[name] = measure(dataset, problem)
        print(f"{name}: {figures[name]} in {time.process_time() - start:.1f} CPU s", flush=True)
        lines = (f'  "{key}": {json.dumps(figures[key])}' for key in sorted(figures))
        FIGURES.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    draw(figures).savefig(FIGURES.with_suffix(".png"))


if __name__ == "__main__":
    main()
