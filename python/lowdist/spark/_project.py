"""Random projections on Spark."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.functions import arrow_udf

from lowdist import _core
from lowdist._projection import Projection
from lowdist._run import DEFAULT_MEMORY, as_name, run_options
from lowdist.spark._vectors import Features, Vectors, arrays_of


def project(
    df: DataFrame,
    dim: int | None = None,
    features: Features = "features",
    id: str = "id",
    *,
    eps: float | None = None,
    confidence: float = 0.99,
    output: str = "projected",
    method: str = "auto",
    sparsity: int | None = None,
    float64: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> DataFrame:
    """Return `df` with the array column `output`, which holds what `lowdist.project` would give.

    With `eps` in place of `dim`, all distances among all rows of `df` stay within 1 +- `eps`, with
    the given `confidence`. The column's metadata states that promise and the map's arguments.

    This call checks and counts the rows. The images are computed when the result is used.
    """
    vectors = Vectors(df, features, id, "euclidean")
    if as_name(output, "output").lower() in map(str.lower, df.columns):
        raise ValueError(f"df has a column {output!r} already. Pass another name as output")
    run = run_options("auto", seed, threads, DEFAULT_MEMORY, None)
    with vectors.on_cluster(run, keep=False) as (cluster, data):
        rows, columns, is_float = _core.distributed_shape(cluster, data, run)
    promise = {} if eps is None else {"eps": eps, "rows": rows, "confidence": confidence}
    options = {"method": method, "sparsity": sparsity, "float64": float64, "seed": seed}
    projection = Projection(columns, dim, **promise, **options)  # type: ignore[arg-type]
    task_threads = cluster.run.threads

    def image(ids: pa.Array, *arrays: pa.Array) -> pa.Array:
        points = arrays_of(ids.to_numpy(), arrays)[0].reshape(len(ids), columns)
        values = projection.transform(points, threads=task_threads)
        return pa.ListArray.from_arrays(np.arange(len(ids) + 1) * projection.dim, values.ravel())

    kind = "float" if is_float and not projection.float64 else "double"
    udf = arrow_udf(image, f"array<{kind}>")  # type: ignore[call-overload]
    column = udf(vectors.id, *vectors.columns)
    facts = {"projection": repr(projection), **{name: float(x) for name, x in promise.items()}}
    return df.select("*", column.alias(output, metadata=facts))
