"""Real executor processes. The algorithms' harder cases are in the C++ tests, without Spark."""

import json
import os
import signal
from collections import Counter

import lowdist as ld
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lowdist.cli import main
from pyspark.ml.functions import array_to_vector
from pyspark.sql import functions as F
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist

from benchmarks import datasets


def frame(spark, X, ids=None, **columns):
    features = pa.ListArray.from_arrays(np.arange(len(X) + 1) * X.shape[1], X.ravel())
    ids = np.arange(len(X)) if ids is None else ids
    return spark.createDataFrame(pa.table({"id": ids, "features": features, **columns}))


def by_id(df, column):
    return df.toArrow().sort_by("id")[column].to_numpy()


def sorted_edges(tree):
    edges = tree.edges.toArrow().sort_by([(name, "ascending") for name in ("weight", "src", "dst")])
    return np.column_stack([edges["src"], edges["dst"]]), edges["weight"].to_numpy()


def cached(spark):
    return set(spark.sparkContext._jsc.getPersistentRDDs())


@pytest.fixture(autouse=True)
def nothing_stays_cached(spark):
    before = cached(spark)
    yield
    assert cached(spark) <= before


def test_a_spiral_in_skewed_and_empty_partitions_gets_the_one_machine_tree(spark):
    X = datasets.load("spiral-6000x2")
    ids = 2**40 + 3 * np.arange(len(X))
    df = frame(spark, X, ids).repartitionById(3, (F.col("id") % 50 == 0).cast("int"))
    local = ld.spanning_tree(X)
    with ld.spark.spanning_tree(df, partitions=3) as tree:
        edges, weights = sorted_edges(tree)
        np.testing.assert_array_equal(edges, ids[local.edges])
        np.testing.assert_array_equal(weights, local.weights)
        np.testing.assert_array_equal(by_id(tree.cut(7), "cluster"), local.cut(7))
        assert (repr(tree), tree.method, tree.shuffles) == (repr(local), "guests", 2)
        assert 0 < tree.guests < tree.largest_task < 0.5 * len(X)
        assert 24 * len(X) < tree.shuffled_bytes < 48 * len(X)
        assert cached(spark)
    assert not cached(spark)


def test_a_lattice_with_duplicates_and_cores_from_a_list_of_columns(spark):
    X = datasets.load("lattice-3000x2").astype(int)
    df = spark.createDataFrame(pa.table({"key": np.arange(len(X)), "a.b": X[:, 0], "c`": X[:, 1]}))
    tree = ld.spark.spanning_tree(df, ["a.b", "c`"], "key", "cityblock", min_samples=4)
    local = ld.spanning_tree(X, "manhattan", min_samples=4)
    np.testing.assert_array_equal(by_id(tree.cut(distance=1), "cluster"), local.cut(distance=1))
    assert tree.cost == local.cost
    with pytest.warns(ld.TiedCutWarning):
        tree.cut(500)
    del tree
    assert not cached(spark)


def test_ml_vectors_in_high_dimension_give_scipys_linkage(spark):
    X = datasets.load("clustered-400x40")
    df = frame(spark, X).withColumn("features", array_to_vector("features"))
    with ld.spark.spanning_tree(df, metric="cosine") as tree:
        assert tree.method == "pairs"
        np.testing.assert_allclose(tree.linkage(), linkage(X, metric="cosine"), atol=1e-14)


def test_quadtrees_state_a_bound_that_holds(spark):
    X = datasets.load("clustered-3000x2").astype(np.float32)
    with ld.spark.spanning_tree(frame(spark, X), method="quadtree", net_size=256) as tree:
        weights, exact = sorted_edges(tree)[1], ld.spanning_tree(X).weights
        assert not tree.exact
        assert np.all((exact <= weights) & (weights <= tree.ratio * exact))


@pytest.mark.parametrize(
    ("rows", "kind", "message"),
    [
        ("(7, array(1, 2)), (8, null)", "double", "id 8: the vector is null"),
        ("(7, array(1, 2)), (8, array(3))", "float", "id 8 has a vector of length 1"),
        ("(7, array(1, 2)), (8, array(3, null))", "int", "id 8, column 1: the value is null"),
        ("(7, array(1)), (8, array(9007199254740993))", "long", r"id 8, column 0: .* beyond 2\^53"),
        ("(7, array(1)), (8, array(2)), (7, array(3))", "double", "id 7 is repeated"),
        ("(7, array(1)), (null, array(2))", "double", "an id is null"),
    ],
)
def test_bad_rows_are_errors_that_name_the_id(spark, rows, kind, message):
    df = spark.sql(f"select id, cast(v as array<{kind}>) features from values {rows} t(id, v)")
    with pytest.raises(ValueError, match=message):
        ld.spark.spanning_tree(df.coalesce(1))


def test_bad_columns_are_refused_before_any_job(spark):
    df = spark.sql("select 1 id, 'a' name, 2.5 x")
    for arguments, message in [
        ({}, "features names the column 'features', but the columns are id, name, x"),
        ({"features": ["x", "name"]}, "column 'name' holds string"),
        ({"features": ["x"], "id": "name"}, "it needs integers"),
        ({"features": ["x"], "method": "fast"}, "method must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            ld.spark.spanning_tree(df, **arguments)


def test_a_projection_equals_the_local_one_and_keeps_its_promise(spark):
    X = datasets.load("gaussian-60x600").astype(np.float32)
    projected = ld.spark.project(frame(spark, X), eps=0.4, seed=3)
    images = np.stack(by_id(projected, "projected"))
    np.testing.assert_array_equal(images, ld.project(X, eps=0.4, seed=3))
    assert images.shape[1] < 600
    assert projected.schema["projected"].metadata["rows"] == 60


def test_k_center_meets_quotas_over_two_columns_with_a_true_radius(spark):
    X = datasets.load("clustered-1500x3")
    kinds = {"sign": np.where(X[:, 0] < 30, "low", "high"), "odd": np.arange(len(X)) % 2}
    quotas = {("low", 0): 3, ("high", 1): (0, 1)}
    local = ld.k_center(X, 8, kinds, quotas)
    with ld.spark.k_center(frame(spark, X, **kinds), 8, groups=list(kinds), quotas=quotas) as picks:
        distances = cdist(X, X[picks.rows])
        np.testing.assert_array_equal(by_id(picks.labels, "center"), distances.argmin(axis=1))
    chosen = Counter(zip(kinds["sign"][picks.rows], kinds["odd"][picks.rows], strict=True))
    assert chosen == Counter(picks.group_counts)
    assert (chosen["low", 0], chosen["high", 1] <= 1) == (3, True)
    assert picks.cost == pytest.approx(distances.min(axis=1).max())
    assert 0.6 * local.cost < picks.lower_bound <= local.cost < 1.2 * picks.cost


def test_weighted_facilities_at_given_sites_bracket_the_optimum(spark):
    X, weights = datasets.load("clustered-1000x2"), np.arange(1000) % 4
    sites = X[:60]
    local = ld.facility_location(X, 2000, weights, sites)
    with ld.spark.facility_location(
        frame(spark, X, w=weights), 2000, weights="w", sites=sites
    ) as f:
        served = weights @ cdist(X, sites[f.rows]).min(axis=1)
        assert f.cost == pytest.approx(served + 2000 * len(f.rows))
        assert f.cost / 1.1 < f.lower_bound <= local.cost
        assert f.loads.sum() == weights.sum()


@pytest.fixture
def command(spark, tmp_path, capsys):
    """Runs a command on two Parquet files, and returns its JSON, its output and the points."""
    X = datasets.load("clustered-1200x2")
    table = pa.table({"user_id": np.arange(1200)[::-1], "x": X[:, 0], "y": X[:, 1]})
    table = table.append_column("side", [np.where(X[:, 0] < 20, "west", "east")])
    (tmp_path / "in").mkdir()
    pq.write_table(table[:200], tmp_path / "in" / "a.parquet")
    pq.write_table(table[200:], tmp_path / "in" / "b.parquet")

    def run(name, *options):
        output = tmp_path / "out.parquet"
        files = [str(tmp_path / "in"), "-o", str(output)]
        status = main([name, *files, "--spark", spark.sparkContext.master, "--json", *options])
        printed = capsys.readouterr()
        return (json.loads(printed.out), pq.read_table(output), X) if status == 0 else printed.err

    return run


def test_the_cluster_command(command):
    assert "--standardize does not work with --spark" in command("cluster", "-k5", "--standardize")
    summary, table, X = command("cluster", "-k", "5")
    local = ld.spanning_tree(X)
    assert table.column_names == ["user_id", "x", "y", "side", "cluster"]
    np.testing.assert_array_equal(table["cluster"], local.cut(5))
    assert (summary["rows"], summary["columns"], summary["exact"]) == (1200, ["x", "y"], True)
    assert summary["cost"] == pytest.approx(local.cost, rel=1e-12)
    assert summary["sizes"] == np.bincount(local.cut(5)).tolist()
    assert "choose an unused name" in command("cluster", "-k", "5")


def test_the_summarize_command(command):
    summary, table, X = command("summarize", "-k", "6", "--groups", "side", "--quotas", "west=4")
    assert table["side"].to_pylist().count("west") == 4
    np.testing.assert_array_equal(table["x"], X[summary["picks"], 0])
    assert sum(table["pick_size"].to_pylist()) == len(X)
    assert summary["cost"] == pytest.approx(cdist(X, X[summary["picks"]]).min(axis=1).max())


def test_the_facilities_command(command, tmp_path):
    path = tmp_path / "centers.parquet"
    summary, table, X = command("facilities", "-k", "4", "--centers", str(path))
    centers = pq.read_table(path).sort_by("center")
    distances = cdist(X, np.column_stack([centers["x"], centers["y"]]))
    np.testing.assert_array_equal(table["center"], distances.argmin(axis=1))
    assert summary["cost"] == pytest.approx(distances.min(axis=1).sum())
    assert summary["cost"] / 1.05 < summary["lower_bound"] <= ld.k_median(X, 4).cost


def test_killing_an_executor_in_mid_run_changes_nothing(spark):
    def executor_process(_):  # A Python worker's parent is a daemon, which the executor started.
        with open(f"/proc/{os.getppid()}/stat") as status:  # noqa: PTH123
            return int(status.read().rpartition(")")[2].split()[1])

    victims = [spark.sparkContext.parallelize([0], 1).map(executor_process).first()]

    def kill_once(stage, fraction):
        if stage == "exchanging guests" and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    X = datasets.load("grid-4000x2")
    with ld.spark.spanning_tree(frame(spark, X), partitions=4, progress=kill_once) as tree:
        assert not victims
        np.testing.assert_array_equal(sorted_edges(tree)[0], ld.spanning_tree(X).edges)
