"""Spanning trees, HDBSCAN, all rows' nearest neighbours and `lowdist cluster`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks import checks, datasets, environment
from benchmarks.case import Case, Check, Target, faster, growth
from benchmarks.job import Job
from benchmarks.measure import Contender, Measurement
from benchmarks.suites import _linkage_calls as adapters

FLOAT32_TOLERANCE = 1e-3
GRAM_TOLERANCE = 1e-2  # |x|^2 + |y|^2 - 2xy in float32 loses half its digits on close rows.


def weighs(weight: str) -> Check:
    """The answers agree, and the tree has this known weight, if one is given."""

    def check(ours: Measurement, peers: list[Measurement]) -> str:
        remarks = [checks.same_answers(ours, peers)]
        if weight:
            remarks.append(checks.compare_weight(ours.answer["heights"], weight))
        return ", ".join(filter(None, remarks))

    return check


def within_eps(ours: Measurement, peers: list[Measurement]) -> str:
    heights, eps = ours.answer["heights"], ours.contender.options["eps"]
    return "".join(checks.compare_approximate(heights, p.answer["heights"], eps) for p in peers)


def ours(adapter: Callable[..., Job] = adapters.lowdist_tree, **options: Any) -> Contender:
    return Contender("lowdist", adapter, options)


def quitefastmst(**options: Any) -> Contender:
    # It is no faster in float32, and float64 lets the heights be compared closely.
    remark = ", ".join(filter(None, ("native", options.get("algorithm"))))
    return Contender(
        "quitefastmst", adapters.quitefastmst_tree, options, remark, "quitefastmst", dtype="float64"
    )


def faiss(k: int) -> Contender:
    # Left to choose, the OpenBLAS 0.3.15 in its wheel is several times slower on new processors.
    return Contender(
        "faiss-cpu", adapters.faiss_knn, {"k": k}, "IndexFlatL2", dtype="float32",
        tolerance=GRAM_TOLERANCE, variables=environment.best_openblas_kernels(),
    )  # fmt: skip


FASHION, FASHION_WEIGHT = "fashion-20000x784", "19955538.3"
GLOSSES = "glosses-30000x384"
MILLION = "gaussian-1000000x3"
WIDE = "gaussian-30000x128"


def low_dimension() -> Iterator[Case]:
    rows = [
        ("gaussian-1000000x2", 1, "3229.62399196"),
        (MILLION, 1, "29579.91057014"),
        ("gaussian-500000x5", 1, "111884.96702120"),
        ("gaussian-50000x10", 1, "63142.49388264"),
        (MILLION, 10, "58607.04339440"),
        ("clustered-1000000x3", 1, ""),
        ("lattice-1000000x2", 1, ""),
        ("spiral-1000000x2", 1, ""),
    ]
    for dataset, min_samples, weight in rows:
        variant = f"min_samples={min_samples}" if min_samples > 1 else ""
        lowdist, native = ours(min_samples=min_samples), quitefastmst(min_samples=min_samples)
        avx2 = replace(lowdist, variables={"LOWDIST_KERNELS": "avx2"})
        wheel = replace(native, native="", remark="wheel")
        yield Case("low", dataset, variant, lowdist, (native,), faster(3), weighs(weight))
        yield Case("avx2", dataset, variant, avx2, (wheel,), faster(2), weighs(weight))


def high_dimension() -> Iterator[Case]:
    gram = Contender("numpy", adapters.gram_prim, {}, "Gram + Prim", tolerance=GRAM_TOLERANCE)
    yield Case("high", FASHION, "", ours(), (quitefastmst(),), faster(100), weighs(FASHION_WEIGHT))
    yield Case("high", FASHION, "gram", ours(), (gram,), faster(5), weighs(FASHION_WEIGHT))
    yield Case("high", WIDE, "", ours(), (quitefastmst(),), faster(20))
    yield Case("high", GLOSSES, "", ours(), (quitefastmst(),), faster(20))
    yield Case(
        "high", "fashion-60000x784", "", ours(), (faiss(1),), faster(4), weighs("55845495.1")
    )


def middle_dimension() -> Iterator[Case]:
    mlpack = Contender("mlpack", adapters.mlpack_tree, {"leaf_size": 1})
    fastcluster = Contender("fastcluster", adapters.fastcluster_vector)
    for family in ("clustered", "gaussian"):
        for columns in (12, 20, 32, 64):
            # Its kd-tree stops at 20 columns, and loses to its brute force on Gaussian data.
            algorithms = ["sesqui_kd_tree", "brute"] if columns <= 20 else ["brute"]
            if family == "gaussian":
                algorithms.reverse()
            peers = (*(quitefastmst(algorithm=name) for name in algorithms), fastcluster, mlpack)
            yield Case("middle", f"{family}-20000x{columns}", "", ours(), peers, faster(3))


def other_metrics() -> Iterator[Case]:
    rows = [
        ("cityblock", "gaussian-20000x8"),
        ("cityblock", "gaussian-20000x128"),
        ("chebyshev", "gaussian-20000x8"),
        ("chebyshev", "gaussian-20000x128"),
        ("hamming", "categories-20000x8"),
        ("hamming", "bits-20000x128"),
    ]
    for metric, dataset in rows:
        options = {"metric": metric}
        sklearn = Contender("scikit-learn", adapters.sklearn_linkage, options)
        vector = Contender("fastcluster", adapters.fastcluster_vector, options, "linkage_vector")
        matrix = Contender("fastcluster", adapters.fastcluster_matrix, options, "linkage")
        # linkage_vector is never the fastest for Hamming distance.
        peers = (sklearn, matrix) if metric == "hamming" else (vector, sklearn, matrix)
        variant = metric.replace("cityblock", "manhattan")
        yield Case("metrics", dataset, variant, ours(metric=metric), peers, faster(5))
    for metric, dataset in [("haversine", "globe-1000000x2"), ("cosine", "glosses-10000x384")]:
        yield Case("metrics", dataset, metric, ours(metric=metric), (quitefastmst(metric=metric),))


def small_inputs() -> Iterator[Case]:
    lowdist, scipy = ours(adapters.lowdist_linkage), Contender("scipy", adapters.scipy_linkage)
    for shape in ("100x3", "100x128", "1000x3", "1000x128"):
        yield Case("small", f"gaussian-{shape}", "", lowdist, (scipy,), faster(1))


def scaling() -> Iterator[Case]:
    large = "gaussian-11000000x3"
    _, rows, _ = datasets.parse(large)
    million = replace(ours(), dataset=MILLION, remark="1,000,000 rows")
    memory = Target("at most 200 bytes a point", lambda us, _: us.peak_bytes / rows, 200)
    yield Case("scale", large, "time", ours(), (million,), growth(15))
    yield Case("scale", large, "memory", ours(), (quitefastmst(),), memory)


def hdbscan() -> Iterator[Case]:
    rows: list[tuple[str, int, Target | None]] = [
        (MILLION, 10, faster(3)),
        (MILLION, 100, faster(3)),
        ("gaussian-100000x10", 10, faster(3)),
        ("gaussian-100000x10", 100, faster(3)),
        # Gaussian points give the labels little to differ on.
        ("clustered-200000x3", 10, None),
        ("clustered-100000x10", 10, faster(3)),
        ("clustered-100000x10", 100, faster(3)),
    ]
    for dataset, min_samples, target in rows:
        options: dict[str, Any] = {"min_samples": min_samples, "min_cluster_size": 100}
        peer = Contender(
            "fast_hdbscan", adapters.fast_hdbscan_labels, options, tolerance=FLOAT32_TOLERANCE
        )
        lowdist = ours(adapters.lowdist_hdbscan, **options)
        yield Case("hdbscan", dataset, f"min_samples={min_samples}", lowdist, (peer,), target)
    options = {"metric": "cosine", "min_samples": 10, "min_cluster_size": 10}
    # On more threads, the OpenBLAS in NumPy's wheel crashes in their float64 X @ X.T of this size.
    serial = {"OPENBLAS_NUM_THREADS": "1"}
    peers = (
        Contender(
            "scikit-learn", adapters.sklearn_hdbscan, options, dtype="float64", variables=serial
        ),
        Contender("hdbscan", adapters.hdbscan_labels, options, dtype="float64", variables=serial),
    )
    lowdist = ours(adapters.lowdist_hdbscan, **options)
    # Reordering this tree's equal heights moves scikit-learn's own labels to an ARI of 0.977.
    check = partial(checks.same_answers, least_ari=0.97)
    yield Case("hdbscan", GLOSSES, "cosine", lowdist, peers, faster(50), check)


def commands() -> Iterator[Case]:
    options = {"clusters": 10}
    script = Contender(
        "pandas", adapters.pandas_cluster_script, options, "with quitefastmst", "quitefastmst"
    )
    cluster = ours(adapters.lowdist_cluster_command, **options)
    yield Case("command", MILLION, "cluster", cluster, (script,), faster(2))
    prompt = Target("at most 0.3 s", lambda us, _: us.seconds, 0.3)
    yield Case("command", "", "help", ours(adapters.lowdist_help_command), (), prompt)


def neighbours() -> Iterator[Case]:
    lowdist = ours(adapters.lowdist_knn, k=10)
    scipy = Contender("scipy", adapters.scipy_knn, {"k": 10}, "cKDTree")
    yield Case("knn", MILLION, "", lowdist, (scipy,))
    yield Case("knn", "gaussian-50000x10", "", lowdist, (faiss(10), scipy))
    for dataset in (FASHION, GLOSSES):
        yield Case("knn", dataset, "", lowdist, (faiss(10),))


def against_exact() -> Iterator[Case]:
    exact = (replace(ours(), remark="exact tree"),)
    for dataset in (MILLION, FASHION):
        for eps in (0.1, 0.5):
            yield Case("own", dataset, f"eps={eps}", ours(eps=eps), exact, check=within_eps)
        yield Case("own", dataset, "verify", ours(adapters.lowdist_verify), exact)


def awkward_inputs() -> Iterator[Case]:
    for family in ("cauchy", "outlier", "duplicates"):
        for shape in ("500000x3", "10000x128"):
            yield Case("awkward", f"{family}-{shape}", "", ours(), (quitefastmst(),))
    yield Case("awkward", "grid-78125x7", "", ours(), (quitefastmst(),))


def cases() -> Iterator[Case]:
    for group in (
        low_dimension, high_dimension, middle_dimension, other_metrics, small_inputs, scaling,
        hdbscan, commands, neighbours, against_exact, awkward_inputs,
    ):  # fmt: skip
        yield from group()
