"""Published point sets, against trees that Prim's algorithm gave over all pairs."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from lowdist.cli import main
from lowdist.tables import read_table
from sklearn.metrics import adjusted_rand_score

POINTS = Path(__file__).parents[3] / "shared/data/points"
IMAGES = Path("/usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz")
needs_points = pytest.mark.skipif(not POINTS.is_dir(), reason="the shared data is absent")


@pytest.fixture
def report(capsys):
    def report(name, *options):
        assert main(["cluster", str(POINTS / name), "--json", *options]) == 0
        return json.loads(capsys.readouterr().out)

    return report


@needs_points
@pytest.mark.parametrize(
    ("name", "rows", "weight", "largest"),
    [
        ("bun_zipper.ply.gz", 35_947, 37.4551744356, 0.0022396779),
        ("bun000.ply.gz", 40_256, 24.5227036374, 0.0133522741),
    ],
)
def test_the_bunny(report, name, rows, weight, largest):
    result = report(name, "-k", "2")
    assert (result["rows"], result["columns"]) == (rows, ["x", "y", "z"])
    assert result["cost"] == pytest.approx(weight, rel=1e-9)
    assert result["largest_merges"][0] == pytest.approx(largest, abs=1e-10)


@needs_points
def test_cities_by_great_circle_distance(report):
    result = report("us-cities-top-1k.csv", "--metric", "haversine", "-k", "3")
    assert (result["columns"], sorted(result["sizes"])) == (["lat", "lon"], [1, 1, 998])
    assert result["cost"] == pytest.approx(42_818.568020, rel=1e-9)


@needs_points
@pytest.mark.parametrize(
    ("name", "k", "weight", "agreement"),
    [
        ("aggregation", 7, 502.8881901, 0.8042),
        ("atom", 2, 2686.275214, 1),
        ("chainlink", 2, 46.94654232, 1),
        ("compound", 6, 326.4158752, 0.7425),
        ("hepta", 7, 77.5620638, 1),
        ("jain", 2, 248.0501303, 0.2563),
        ("lsun", 3, 45.06751164, 1),
        ("spiral", 3, 188.6238406, 1),
        ("target", 6, 53.561553, 1),
        ("twodiamonds", 2, 40.46546378, 0),
        ("unbalance", 8, 3002352.982, 0.9988),
        ("wingnut", 2, 78.22565209, 1),
    ],
)
def test_labelled_sets(report, tmp_path, name, k, weight, agreement):
    output = tmp_path / "out.npy"
    result = report(f"labelled/{name}.data.gz", "-k", str(k), "-o", str(output))
    truth = np.loadtxt(POINTS / f"labelled/{name}.labels0.gz")
    assert result["cost"] == pytest.approx(weight, rel=1e-9)
    assert adjusted_rand_score(truth, np.load(output)[:, -1]) == pytest.approx(agreement, abs=1e-4)


@pytest.mark.skipif(not IMAGES.exists(), reason="dataset-fashion-mnist is not installed")
def test_fashion_mnist():
    pixels = np.frombuffer(gzip.decompress(IMAGES.read_bytes()), np.uint8, offset=16)
    assert np.array_equal(read_table(IMAGES).values, pixels.reshape(10_000, 784))
