"""`spark.emd` on real executors. Its harder cases are in the C++ tests."""

import lowdist as ld
import numpy as np
import pyarrow as pa


def test_the_interval_holds_the_distance(spark):
    rng = np.random.default_rng(0)
    A, B = rng.normal(0, 1, (3000, 2)), rng.normal(2, 0.5, (2000, 2))
    a, b = rng.random(3000), rng.random(2000)
    frames = [
        spark.createDataFrame(pa.table({"id": range(len(X)), "x": X[:, 0], "y": X[:, 1], "w": w}))
        for X, w in ((A, a), (B, b))
    ]
    cached = set(spark.sparkContext._jsc.getPersistentRDDs())
    found = ld.spark.emd(*frames, ["x", "y"], mass="w", normalize=True, max_landmarks=500)
    assert found.lower_bound <= ld.emd(A, B, a, b, normalize=True).cost <= found.cost
    assert (found.ratio < 1.02, found.landmarks) == (True, (500, 500))
    assert set(spark.sparkContext._jsc.getPersistentRDDs()) <= cached
