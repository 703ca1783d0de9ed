"""The distortion report, the estimates of dimension, and `lowdist reduce`."""

import json
from pathlib import Path

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from lowdist.cli import main
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

RNG = np.random.default_rng(0)


def embedded(rows, dims, columns):
    """A uniform cube, turned at random."""
    rng = np.random.default_rng(dims)
    return rng.random((rows, dims)) @ np.linalg.qr(rng.normal(size=(columns, dims)))[0].T


def awkward(rows):
    """Sparse rows with copies, a zero row, and a pair that is very close for its size."""
    X = np.where(RNG.random((rows, 70)) < 0.2, RNG.normal(size=(rows, 70)), 0)
    X[5], X[9], X[20] = X[4], 0, 1e9 * X[20]
    X[21] = X[20] + np.eye(70)[3]
    return X


@pytest.mark.parametrize("rows", [40, 500])
@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_the_report_agrees_with_scipy(rows, stored):
    X = awkward(rows)
    Y = X @ RNG.normal(size=(70, 9)) / 3
    before, after = pdist(X), pdist(Y)
    ratios = after[before > 0] / before[before > 0]
    report = ld.distortion(stored(X), stored(Y), 0.25)
    assert (report.exact, report.pairs) == (True, len(ratios))
    assert report.equal_pairs == (before == 0).sum()
    assert report.outside == (np.abs(ratios - 1) > 0.25).sum()
    for ratio, (i, j), true in [
        (report.min_ratio, report.min_pair, ratios.min()),
        (report.max_ratio, report.max_pair, ratios.max()),
    ]:
        assert ratio == pytest.approx(true, rel=1e-12)
        assert np.linalg.norm(Y[i] - Y[j]) / np.linalg.norm(X[i] - X[j]) == pytest.approx(true)
    assert report.distortion == pytest.approx(ratios.max() / ratios.min())
    assert np.median(report.ratios) == pytest.approx(np.median(ratios), abs=0.01)
    assert vars(ld.distortion(stored(X), stored(Y), 0.25, threads=1)) | {"ratios": 0} == (
        vars(report) | {"ratios": 0}
    )


def test_neighbours_are_compared_in_both_spaces():
    X = RNG.normal(size=(200, 30))
    Y = ld.project(X, 10)
    before, after = squareform(pdist(X)), squareform(pdist(Y))
    true, found = (np.argsort(table, axis=1)[:, 1:11] for table in (before, after))
    report = ld.distortion(X, Y)
    assert report.recall == np.mean([np.isin(a, b) for a, b in zip(true, found, strict=True)])
    pairs = np.arange(200)[:, None], np.hstack([true, found])
    ratios = after[pairs] / before[pairs]
    assert report.neighbor_ratios == pytest.approx((ratios.min(), ratios.max()))


def test_a_sample_lies_within_the_truth_and_says_that_it_is_one():
    X = RNG.normal(size=(1500, 20))
    Y = ld.project(X, 8)
    sampled, exact = ld.distortion(X, Y, all_pairs=False), ld.distortion(X, Y)
    assert (sampled.exact, sampled.pairs) == (False, 100_000)
    assert exact.min_ratio <= sampled.min_ratio < sampled.max_ratio <= exact.max_ratio
    assert sampled.outside_share == pytest.approx(exact.outside_share, abs=0.01)
    assert "sampled" in str(sampled)
    assert "All distances" in str(exact)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_the_report_takes_any_scale(stored):
    X = RNG.normal(size=(30, 4))
    report = ld.distortion(stored(X * 1e-200), stored(X * 1e-250))
    assert (report.min_ratio, report.max_ratio) == pytest.approx((1e-50, 1e-50), rel=1e-12, abs=0)
    assert ld.distortion(stored(X * 1e200), stored(X * 1e200)).max_error == 0


def test_degenerate_maps_and_inputs():
    X = RNG.normal(size=(30, 4))
    assert ld.distortion(X, np.zeros(30)).distortion == np.inf
    for rows in (1, 1000):
        report = ld.distortion(np.ones((rows, 3)), np.ones(rows))
        assert (report.distortion, report.pairs, report.min_pair) == (1, 0, (-1, -1))


@pytest.mark.parametrize("dims", [1, 2, 5])
def test_the_estimates_see_the_surface_and_not_the_columns(dims):
    X = embedded(3000, dims, 40)
    assert ld.intrinsic_dimension(X) == pytest.approx(dims, rel=0.12)
    assert ld.intrinsic_dimension(X, 2, "manhattan") == pytest.approx(dims, rel=0.12)
    # Covering takes 2^d balls by volume, and a packing shows that 5^d are enough.
    assert dims <= ld.doubling_dimension(X) <= dims * np.log2(5)


def test_the_intrinsic_dimension_is_the_likelihood_estimate_of_the_distinct_rows():
    X = RNG.normal(size=(300, 6))
    nearest = np.sort(squareform(pdist(X)), axis=1)[:, 1:21]
    expected = 1 / np.log(nearest[:, -1:] / nearest[:, :-1]).mean()
    for given in (X, np.repeat(X, 10, axis=0), X * 1e-200):
        assert ld.intrinsic_dimension(given) == pytest.approx(expected)


def test_the_estimates_on_extreme_sets():
    assert ld.intrinsic_dimension(np.ones((50, 3))) == ld.doubling_dimension(np.ones((50, 3))) == 0
    assert ld.doubling_dimension(np.eye(64)) == 6
    assert ld.intrinsic_dimension(np.eye(64)) == 64
    with pytest.warns(ld.SaturatedWarning, match="at least 10"):
        ld.doubling_dimension(RNG.normal(size=(1100, 60)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.distortion(np.eye(3), np.eye(4)), "X has 3 rows and Y has 4"),
        (lambda: ld.distortion([1, 2], [1, np.nan]), "Y, row 1, column 0: NaN"),
        (lambda: ld.distortion([1, 2], [1, 2], -1), "eps must be 0 or more"),
        (lambda: ld.intrinsic_dimension(np.eye(3), 1), "k must be at least 2"),
        (lambda: ld.doubling_dimension([1, np.inf]), "X, row 1, column 0: inf"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


WIDE = embedded(80, 6, 200)


@pytest.fixture
def reduce(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(WIDE).add_prefix("c")
    frame.insert(3, "name", [f"row {i}" for i in range(80)])
    frame.to_csv("wide.csv", index=False)
    np.save("wide.npy", WIDE.astype(np.float32))

    def run(words, status=0):
        assert main(["reduce", *words.split()]) == status
        return capsys.readouterr()

    return run


def test_the_command_puts_the_new_columns_in_place_of_those_used(reduce):
    facts = json.loads(reduce("wide.csv --dim 5 --seed 4 --json -o out.csv --describe").out)
    written = pd.read_csv("out.csv")
    assert list(written) == ["name", "dim1", "dim2", "dim3", "dim4", "dim5"]
    images = written.iloc[:, 1:].to_numpy()
    np.testing.assert_allclose(images, ld.project(WIDE, 5, seed=4), rtol=1e-12)
    ratios = pdist(images) / pdist(WIDE)
    assert (facts["min_ratio"], facts["max_ratio"]) == pytest.approx((ratios.min(), ratios.max()))
    assert facts.items() >= {"rows": 80, "dim": 5, "method": "hadamard", "exact": True}.items()
    assert facts["intrinsic_dimension"] == pytest.approx(ld.intrinsic_dimension(WIDE))
    reduce("wide.csv --dim 5 --keep-columns -o all.parquet")
    assert pd.read_parquet("all.parquet").shape == (80, 206)


def test_a_saved_map_serves_another_file(reduce):
    out = reduce(
        "wide.csv --eps 0.5 --method sparse --save-projection map --verify --plot a.png"
    ).out
    assert f"200 to {ld.projection_dimension(80, 0.5)} columns (sparse, seed 0)" in out
    assert "0 of 3,160 pairs changed by more than 50%" in out
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    reduce("wide.npy --projection map -o out.npy")
    expected = ld.project(WIDE.astype(np.float32), eps=0.5, method="sparse")
    np.testing.assert_array_equal(np.load("out.npy"), expected)


def test_the_command_says_when_it_keeps_every_column(reduce):
    assert "unchanged" in reduce("wide.npy -o out.npy").err
    np.testing.assert_array_equal(np.load("out.npy"), WIDE.astype(np.float32))


def test_the_command_writes_nothing_if_the_promise_fails(reduce):
    def breaks(seed):
        images = ld.project(WIDE[:2], eps=0.5, method="gaussian", seed=seed)
        return abs(pdist(images) / pdist(WIDE[:2]) - 1) > 0.5

    np.save("two.npy", WIDE[:2])
    seed = next(filter(breaks, range(2000)))
    error = reduce(f"two.npy --eps 0.5 --method gaussian --seed {seed} -o out.npy", 2).err
    assert "another --seed" in error
    assert not Path("out.npy").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--dim 201", "--dim must be from 1 to 200"),
        ("--eps 2", "--eps must be above 0 and below 1"),
        ("--dim 2 --eps 0.1", "not allowed"),
        ("--dim 2 -k 3", "need --problem"),
        ("--metric manhattan", "Euclidean"),
        ("--standardize --save-projection map", "its own units"),
        ("--save-projection wide.npy", "this is the input"),
        ("--projection wide.csv", "wide.csv"),
    ],
)
def test_the_command_refuses(reduce, words, message):
    assert message in reduce(f"wide.npy {words}", 2).err


def test_the_command_sizes_the_map_for_a_problem(reduce):
    facts = json.loads(reduce("wide.csv --problem k-means -k 4 --loss 0.02 --json").out)
    assert facts["dim"] == ld.target_dimension(WIDE, "k_means", 0.02, 4) < 200
