"""`lowdist.stream`. The C++ tests have the loader, and the coverage of norms and counts."""

import copy
import gzip
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lowdist as ld
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from lowdist.stream import Distinct, HeavyHitters, Histogram, Norm, Points, Sampler

STORED = Path(__file__).parent / "stored"
SMALL = {
    "l2": lambda **options: Norm(eps=0.5, **options),
    "l1": lambda **options: Norm(1, 0.5, **options),
    "stable": lambda **options: Norm(0.7, 0.5, **options),
    "distinct": lambda **options: Distinct(0.5, **options),
    "heavy": lambda **options: HeavyHitters(2, 0.5, **options),
    "sampler": lambda **options: Sampler(2, **options),
    "histogram": lambda **options: Histogram(2**18, 2, 0.5, **options),
    "points": lambda **options: Points(1, 0, 1000, 0.9, levels=13, **options),
}


def fed(sketch, keys, counts=1):
    sketch.update(keys, counts)
    return sketch


def test_the_smallest_example():
    assert fed(Norm(), [7, 9], [3, -4]).estimate() == 5
    assert fed(Norm(1), [7, 9], [3, -4]).estimate() == pytest.approx(7, rel=1e-5)
    assert fed(Distinct(), [7, 9], [3, -4]).interval() == (2, 2)
    assert Norm().interval() == Norm(1, 0.2).interval() == Distinct().interval() == (0, 0)
    assert Norm().nbytes + Distinct().nbytes < 1e6


@pytest.mark.parametrize("p", [0.25, 0.5, 0.99, 1, 1.3, 1.95, 2])
def test_every_p_is_calibrated_and_meets_eps(p):
    counts = np.arange(1, 41) * (-1) ** np.arange(40)
    sketch = fed(Norm(p, 0.03, confidence=0.999), np.arange(40), counts)
    lower, upper = sketch.interval()
    assert lower <= np.linalg.norm(counts, p) <= upper <= 1.075 * lower


@pytest.mark.parametrize("make", SMALL.values(), ids=SMALL)
@pytest.mark.hard_input(case="I1")
def test_any_split_and_order_gives_the_same_bytes(make):
    keys = np.arange(1000)
    whole = fed(make(), keys)
    parts = [pickle.dumps(fed(make(), part)) for part in (keys[:300], keys[:0], keys[:299:-1])]
    for order in itertools.permutations(parts):
        merged, *others = map(pickle.loads, order)
        for other in others:
            merged.merge(other)
        assert merged.to_bytes() == whole.to_bytes()
    assert whole != make() == whole - whole == fed(copy.copy(whole), keys, -1)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (Distinct(seed=2), "seed is 1 in one and 2"),
        (Distinct(0.1, seed=1), "eps is 0.02 in one and 0.1"),
        (Norm(seed=1), "kind is Distinct in one and Norm"),
        (b"", "must be a sketch"),
    ],
)
@pytest.mark.hard_input(case="I1")
def test_only_equal_settings_merge(other, message):
    sketch = fed(Distinct(seed=1), [1, 2])
    with pytest.raises(ValueError, match=message):
        sketch.merge(other)
    assert sketch == fed(Distinct(seed=1), [1, 2])


@pytest.mark.parametrize("name", SMALL)
def test_a_stored_sketch_is_what_these_updates_still_give(name, tmp_path):
    sketch = fed(SMALL[name](seed=5), [3, 1000, 77], [2, 5, 1])
    if name not in ("histogram", "points"):
        sketch.update(["", "a text of several words"], [-1, 2**40])
    stored = gzip.decompress((STORED / f"stream-1-{name}.lowdist.gz").read_bytes())
    sketch.save(tmp_path / "saved")
    assert (tmp_path / "saved").read_bytes() == stored
    assert ld.stream.load(tmp_path / "saved") == type(sketch).from_bytes(stored) == sketch
    with pytest.raises(ValueError, match="sketch, not a"):
        (Norm if name == "distinct" else Distinct).from_bytes(stored)


@pytest.mark.hard_input(case="I2")
def test_keys_are_equal_by_value_in_any_container():
    words = ["b", "", "é"]
    for forms in (
        [words, np.array(words), pd.Series(words), pd.Series(words, dtype="category"),
         pa.chunked_array([["x", "b"], ["", "é"]])[1:], [w.encode() for w in words], iter(words)],
        [[1, -2, 3], np.array([1, -2, 3], "i1"), np.array([1, 0, -2, 0, 3], ">i4")[::2],
         pd.Series([1, -2, 3], dtype="Int64"), np.array([1, -2, 3], object), {1, -2, 3}],
    ):  # fmt: skip
        assert len({fed(Distinct(0.5), keys).to_bytes() for keys in forms}) == 1
    assert fed(Distinct(), "").estimate() == 1
    assert fed(Distinct(), [2**63, 2**63 + 1, -5]).estimate() == 3
    assert fed(Distinct(), ["a", "a\0", "\0a"]).estimate() == 3


@pytest.mark.hard_input(case="I2")
def test_large_counts_cancel_and_do_not_vanish():
    for sketch in (Norm(), Distinct()):
        assert fed(sketch, [4, 4, 4], [2**53, 1, -(2**53)]).estimate() == 1
    assert fed(Distinct(), [1, 2, 3], [2**32, 2**31 - 1, 2**59]).estimate() == 3
    with pytest.raises(ValueError, match="too much"):
        fed(Norm(), [1] * 32, 2**59).estimate()
    cents = fed(Sampler(resolution=0.01), ["a", "b", "a", "a"], [0.1, 2, 0.2, -0.3])
    assert cents.recover().to_dict() == {"b": 2.0}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fed(Distinct(), np.float32([1.25, 1.5])), "float32"),
        (lambda: fed(Distinct(), [1, "1"]), "row 1: the type is str"),
        (lambda: fed(Distinct(), ["1", 1]), "row 1: the type is int"),
        (lambda: fed(Distinct(), pd.Series(["a", None])), "row 1"),
        (lambda: fed(Distinct(), np.ma.array([1, 2], mask=[0, 1])), "row 1: the value is masked"),
        (lambda: fed(Distinct(), [0, 2**64]), "row 1: the integer has over 64 bits"),
        (lambda: fed(Distinct(), [1, 2], [1]), "2 updates, but 1 counts"),
        (lambda: fed(Distinct(), [1, 2], [1, 0.5]), "row 1: 0.5 is not a whole number"),
        (lambda: fed(Distinct(), [1, 2], [1, np.nan]), "row 1: nan"),
        (lambda: fed(Distinct(), [1, 2], [1, 2**70]), "row 1.*below 2\\^60"),
        (lambda: fed(Histogram(10), [1, 10]), "row 1: 10 is outside"),
        (lambda: fed(Histogram(10), ["1"]), "texts"),
        (lambda: fed(Points(), [[0, 0], [0, 1.5]]), "row 1, column 1: 1.5 is outside"),
        (lambda: fed(Points(), [[0, 0]]).matching(), "even"),
        (lambda: fed(Points(), [[0, 0]], -1).spanning_tree(), "never inserted"),
        (lambda: Norm(3), "p must be"),
        (lambda: Distinct(1e-9), "would take over"),
        (lambda: Distinct(0), "eps must be"),
        (lambda: HeavyHitters(5).top(6), "from 1 to 5"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_threads_may_share_a_sketch_and_an_interrupted_update_leaves_no_trace():
    keys = np.arange(400_000)
    shared = Distinct()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shared.update, np.split(keys, 40)))
    assert shared == fed(Distinct(), keys)

    def interrupt(stage, fraction):
        raise KeyboardInterrupt

    slow = Norm(0.9)
    with pytest.raises(KeyboardInterrupt):
        slow.update(keys, progress=interrupt)
    assert slow == Norm(0.9)


def test_deleting_the_top_key_reveals_the_next():
    words = [f"w{rank}" for rank in np.random.default_rng(0).zipf(1.3, 30_000)]
    sketch = fed(HeavyHitters(3), words)
    assert list(sketch.top().keys) == ["w1", "w2", "w3"]
    sketch.update("w1", -words.count("w1"))
    assert list(sketch.estimate()) == ["w2", "w3", "w4"]
    lower, upper = sketch.interval(["w1", "w9"])
    assert (lower <= [0, words.count("w9")]).all()
    assert (upper >= [0, words.count("w9")]).all()
    loaded = HeavyHitters.from_bytes(sketch.to_bytes())
    assert list(loaded.top(1).keys) == list(sketch.ids("w2"))
    assert list(loaded.top(1, candidates=words).keys) == ["w2"]


@pytest.mark.parametrize("shape", ["flat", "zipf", "spike"])
def test_the_margin_and_the_error_of_heavy_hitters_hold_for_930_of_1000_seeds(shape):
    ranks = np.arange(1, 601)
    x = {"flat": ranks**0, "zipf": 6000 // ranks, "spike": 1 + 10**6 * (ranks == 1)}[shape]
    margins = errors = 0
    for seed in range(1000):
        top = fed(HeavyHitters(4, 0.2, seed=seed), ranks, x).top()
        rest = dict(zip(ranks.tolist(), x.tolist(), strict=True))
        rest |= {key: rest.get(key, 0) - count for key, count in top.to_dict().items()}
        margins += all(abs(rest[key]) <= top.margin for key in top.keys)
        errors += top.error.lower <= np.linalg.norm(list(rest.values())) <= top.error.upper
    assert min(margins, errors) >= 930


def test_the_rows_in_which_two_tables_differ_are_recovered():
    rows = np.random.default_rng(0).integers(-(2**63), 2**63, 20_000)
    before, after = fed(Sampler(200), rows[:-80]), fed(Sampler(200), rows[120:])
    expected = dict.fromkeys(rows[:120].tolist(), -1) | dict.fromkeys(rows[-80:].tolist(), 1)
    assert (after - before).recover().to_dict() == expected
    assert (len(after.sample()), after.sample().complete) == (200, False)
    assert (len(Sampler().sample()), Sampler().sample().complete) == (0, True)
    with pytest.raises(ValueError, match="more than 200"):
        after.recover()


def test_a_listed_key_of_raw_bytes_can_be_passed_back():
    sketch = fed(HeavyHitters(2), [b"\xff\x00", b"a"], [7, 3])
    assert list(sketch.estimate(sketch.top().keys)) == [7, 3]


def least_error(x, buckets):
    sums, squares = np.cumsum([np.r_[0, x], np.r_[0, x * x]], axis=1)
    lengths = np.subtract.outer(*[np.arange(len(sums))] * 2)
    spreads = np.subtract.outer(squares, squares) - np.subtract.outer(sums, sums) ** 2 / np.maximum(
        lengths, 1
    )
    best = spreads[:, 0]
    for _ in range(buckets - 1):
        best = np.where(lengths >= 0, best + spreads, np.inf).min(axis=1)
    return np.sqrt(best[-1])


@pytest.mark.parametrize("domain", [1200, 2**24 + 5])
def test_a_histogram_is_near_the_best_and_its_bounds_hold(domain):
    rng = np.random.default_rng(0)
    x = np.repeat([40, -10, 25, 90], [301, 2, 500, 197]) + rng.integers(-9, 10, 1000)
    found = fed(Histogram(domain, 4), np.arange(1000), x).buckets()
    # Zeros beyond the first 200 would share the last bucket, and change the best error little.
    padded = np.r_[x, np.zeros(200)]
    beyond = np.sum(np.diff(np.maximum(found.edges, 1200)) * found.heights**2)
    error = np.sqrt(np.sum((padded - found(np.arange(1200))) ** 2) + beyond)
    assert found.error.lower * (1 - 1e-12) <= error <= found.error.upper * (1 + 1e-12)
    assert (
        (0.95 if domain == 1200 else 0.5) * error
        <= found.least_error
        <= least_error(padded, 4) * (1 + 1e-9)
    )
    assert error <= 1.1 * least_error(padded, 4)


def test_true_buckets_and_wavelets_come_back_without_error():
    x = np.repeat([3, -7, 100], [1001, 4902, 1])
    found = fed(Histogram(2**30 - 3, 5), 12_345_677 + np.arange(len(x)), x).buckets()
    assert list(found.edges - 12_345_677)[1:-1] == [0, 1001, 5903, 5904]
    assert (list(found.heights), found.error) == ([0, 3, -7, 100, 0], (0, 0, 0))

    sketch = fed(Histogram(2**24, 3), [10, 11, 64, 65, 66, 67], [5, -5, -1, -1, 1, 1])
    terms = sketch.wavelets()
    assert list(terms.indices) == [2**23 + 5, 2**22 + 16]
    assert list(terms.coefficients) == pytest.approx([50**0.5, -2])
    assert (list(terms([9, 10, 11, 66])), terms.error.upper) == ([0, 5, -5, 1], 0)
    assert sketch.wavelets(1).error.value == 2


def least_matching(X):
    if not len(X):
        return 0
    return min(
        np.linalg.norm(X[0] - X[i]) + least_matching(np.delete(X, [0, i], 0))
        for i in range(1, len(X))
    )


@pytest.mark.parametrize("dims", [1, 2, 3, 8])
def test_the_intervals_of_point_sets_hold_the_exact_costs(dims):
    rng = np.random.default_rng(dims)
    spread = rng.random((300, dims))
    astride = 0.5 + np.array([[-1e-4], [1e-4]]) * np.ones(dims)
    clumps = 0.01 * spread + 0.9 * rng.integers(0, 2, (300, 1))
    for seed, (A, B) in enumerate(
        [
            (spread, clumps[:70]),
            (astride[:1], astride[1:]),
            (clumps, clumps + 1e-3),
            (spread, spread[::-1] ** 2),
        ]
    ):
        A, B = 1e6 + 50 * A, 1e6 + 50 * B
        first, second = (fed(Points(dims, 1e6, 1e6 + 50, 0.5, seed=seed), X) for X in (A, B))
        moved = first.emd(second)
        assert moved.lower <= ld.emd(A, B).cost <= moved.upper
        assert seed > 0 or dims > 3 or moved.upper < 2 * moved.lower
        tree = (first + second).spanning_tree()
        assert tree.lower <= ld.spanning_tree(np.r_[A, B]).cost <= tree.upper
        first.merge(second)
        first.update(np.r_[A[4:], B[4:]], -1)
        lower, upper = first.interval("matching")
        assert lower <= least_matching(np.r_[A[:4], B[:4]]) <= upper < np.inf
