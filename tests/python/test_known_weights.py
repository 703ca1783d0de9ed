"""Trees whose weights were computed independently, by Prim's algorithm or another library."""

from pathlib import Path

import lowdist as ld
import numpy as np
import pytest
from lowdist.tables import read_table

IMAGES = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
POINTS = Path(__file__).parents[3] / "shared/data/points"


@pytest.mark.parametrize(
    ("shape", "min_samples", "weight"),
    [
        ((1_000_000, 2), 1, 3229.62399196),
        ((1_000_000, 3), 1, 29579.91057014),
        ((500_000, 5), 1, 111884.96702120),
        ((50_000, 10), 1, 63142.49388264),
        ((1_000_000, 3), 10, 58607.04339440),
    ],
)
def test_gaussian_points(shape, min_samples, weight):
    X = np.random.default_rng(0).standard_normal(shape)
    assert ld.spanning_tree(X, min_samples=min_samples).cost == pytest.approx(weight, rel=1e-11)


@pytest.mark.skipif(not IMAGES.exists(), reason="Debian's dataset-fashion-mnist is absent")
def test_fashion_images():
    X = read_table(IMAGES).values
    tree = ld.spanning_tree(X[:20_000])
    assert tree.cost == pytest.approx(19955538.3, abs=0.05)
    assert tree.weights[-1] == pytest.approx(2561.5255, abs=5e-5)
    assert ld.verify(tree, X[:20_000])
    assert ld.spanning_tree(X).cost == pytest.approx(55845495.1, abs=0.05)


@pytest.mark.skipif(not POINTS.is_dir(), reason="the shared data is absent")
@pytest.mark.parametrize(
    ("name", "min_samples", "weight"),
    [
        ("bun_zipper.ply.gz", 5, 55.3138155197),
        ("bun_zipper.ply.gz", 6, 62.4446625379),
        ("bun000.ply.gz", 5, 35.9732820951),
        ("bun000.ply.gz", 6, 38.4673772933),
        ("labelled/aggregation.data.gz", 5, 775.3330133),
        ("labelled/atom.data.gz", 5, 4498.046679),
        ("labelled/chainlink.data.gz", 5, 71.12561305),
        ("labelled/compound.data.gz", 5, 434.8623634),
        ("labelled/hepta.data.gz", 5, 118.6433307),
        ("labelled/jain.data.gz", 5, 433.8267431),
        ("labelled/lsun.data.gz", 5, 79.82824816),
        ("labelled/spiral.data.gz", 5, 395.4162622),
        ("labelled/target.data.gz", 5, 104.1933856),
        ("labelled/twodiamonds.data.gz", 5, 71.47873535),
        ("labelled/unbalance.data.gz", 5, 4976034.854),
        ("labelled/wingnut.data.gz", 5, 130.6907821),
    ],
)
def test_published_sets_under_mutual_reachability(name, min_samples, weight):
    X = read_table(POINTS / name).values
    assert ld.spanning_tree(X, min_samples=min_samples).cost == pytest.approx(weight, rel=1e-9)
