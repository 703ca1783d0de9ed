"""`spark.aggregate` on real executors."""

import lowdist as ld
import numpy as np
import pytest
from lowdist.stream import Distinct, Points

IDS = np.arange(1, 3000)


@pytest.fixture
def df(spark):
    return spark.range(0, 3000, 1, 2).selectExpr(
        "nullif(id, 0) as `the.key`", "id % 5 - 2 as n", "nullif(id % 3, 0) as day",
        "array(id / 3000, 0.5d) as xy",
    )  # fmt: skip


def test_groups_get_the_bytes_of_one_pass(df):
    rows = ld.spark.aggregate(df, Distinct(0.2), "the.key", counts="n", by="day").collect()
    assert sorted(row["day"] or 0 for row in rows) == [0, 1, 2]
    for day, data in rows:
        expected, keys = Distinct(0.2), IDS[(day or 0) == IDS % 3]
        expected.update(keys, keys % 5 - 2)
        assert data == expected.to_bytes()


def test_points_are_summed_over_all_rows(df):
    empty = Points(eps=0.9, levels=4)
    expected = empty.copy()
    expected.update(np.column_stack([np.arange(3000) / 3000, np.full(3000, 0.5)]))
    assert ld.spark.aggregate(df, empty, "xy") == expected
    with pytest.raises(ValueError, match="must be empty"):
        ld.spark.aggregate(df, expected, "xy")
    with pytest.raises(ValueError, match="'xy' holds array"):
        ld.spark.aggregate(df, Distinct(), "xy")


def test_a_graph_sketch_is_carried_too(spark):
    # A path, whose middle edge is inserted in one partition and deleted in the other.
    edges = spark.range(0, 100, 1, 2).selectExpr(
        "if(id = 99, 40, id) u", "if(id = 99, 41, id + 1) v", "if(id = 99, -1, 1) n"
    )
    graph = ld.spark.aggregate(edges, ld.graph.Connectivity(100), ["u", "v"], counts="n")
    assert np.bincount(graph.components()).tolist() == [41, 59]
