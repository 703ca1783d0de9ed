"""Prints how wide the intervals of `stream.Points` are, for docs/stream-points.md."""

import numpy as np
from lowdist.stream import Points

from benchmarks.datasets import Array

DIMS = (1, 2, 3, 5)


def sketch_of(points: Array) -> Points:
    sketch = Points(points.shape[1])
    sketch.update(points)
    return sketch


def widths(dims: int) -> dict[str, float]:
    points, others, noise = 0.9 * np.random.default_rng(0).random((3, 2000, dims))
    sketch = sketch_of(points)
    intervals = {
        "Earth mover's, all moved by a tenth of the box": sketch.emd(sketch_of(points + 0.1)),
        "Earth mover's, to another sample": sketch.emd(sketch_of(others)),
        "Earth mover's, each moved by up to a thousandth": sketch.emd(
            sketch_of(points + noise / 900)
        ),
        "Spanning tree": sketch.spanning_tree(),
        "Matching": sketch.matching(),
    }
    return {name: found.upper / found.lower for name, found in intervals.items()}


if __name__ == "__main__":
    columns = [widths(dims) for dims in DIMS]
    print("| Cost |", " | ".join(f"d = {dims}" for dims in DIMS), "|")
    print("| --- " * (len(DIMS) + 1) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.1f}" for column in columns), "|")
