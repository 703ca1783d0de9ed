import json
import multiprocessing
import subprocess
import sys

import lowdist as ld
import numpy as np
import pytest

X = np.random.default_rng(0).normal(size=(3001, 70)).astype(np.float32)
CALLS = {
    "knn": lambda X, **options: ld.knn(X, 3, **options),
    "spanning_tree": lambda X, **options: (ld.spanning_tree(X, **options).edges,),
    "linkage": lambda X, **options: (ld.linkage(X, **options),),
    "hdbscan": lambda X, **options: (ld.hdbscan(X, **options).tree.weights,),
    "similar_pairs": lambda X, **options: ld.similar_pairs(X, closest=99, **options),
    "near_duplicates": lambda X, **options: ld.near_duplicates(X, 8.5, **options),
    "farthest_first": lambda X, **options: picks(ld.farthest_first(X, 40, **options)),
    "k_center": lambda X, **options: picks(ld.k_center(X, 6, effort=100, **options)),
}


def picks(result):
    return result.rows, result.labels, result.distances, result.cost, result.lower_bound


def has_gpu():
    try:
        ld.knn([0, 1], 1, device="cuda")
    except ValueError:
        return False
    return True


needs_gpu = pytest.mark.skipif(not has_gpu(), reason="no GPU")


@pytest.fixture(params=["torch", "cupy"])
def to_gpu(request):
    library = pytest.importorskip(request.param)
    return library.asarray if request.param == "cupy" else lambda X: library.asarray(X).cuda()


def command(*arguments):
    program = "import sys; from lowdist.cli import main; sys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True
    )


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("columns", [2, 70])
def test_an_absent_gpu_is_an_error(name, columns):
    with pytest.raises(ValueError, match='device "cuda" needs'):
        CALLS[name](X[:50, :columns], device="cuda")


def test_other_devices_are_refused():
    with pytest.raises(ValueError, match='device must be "cpu" or "cuda", but it is "gpu"'):
        ld.knn(X, 1, device="gpu")
    with pytest.raises(ValueError, match='cannot run on device "cuda"'):
        ld.similar_pairs(["ab", "b"], 1, "levenshtein", device="cuda")


@needs_gpu
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_arrays_on_the_gpu_give_the_same_answers(name, metric, to_gpu):
    right = CALLS[name](X, metric=metric)
    np.testing.assert_equal(CALLS[name](X, metric=metric, device="cuda"), right)
    np.testing.assert_equal(CALLS[name](to_gpu(X), metric=metric, device="cuda"), right)


@needs_gpu
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "hamming"])
@pytest.mark.parametrize(
    ("values", "view"),
    [
        (X, lambda X: X[::2, 3:]),
        (X, lambda X: X.T),
        (X, lambda X: X[:, :3]),
        (X.astype(np.float64) + 2**40, lambda X: X),
        (X.astype(np.float64) * 1e200, lambda X: X),
        (X.astype(np.float16), lambda X: X),
        ((X * 3).astype(np.int32), lambda X: X),
    ],
)
def test_any_layout_and_type_on_the_gpu(values, view, metric, to_gpu):
    on_gpu = view(to_gpu(values))
    result = ld.farthest_first(on_gpu, 40, metric=metric, device="cuda")
    np.testing.assert_equal(picks(result), CALLS["farthest_first"](view(values), metric=metric))
    assert ld.verify(result, on_gpu)


@needs_gpu
def test_bad_values_on_the_gpu_are_named(to_gpu):
    values = X.copy()
    values[1234] = 0
    with pytest.raises(ValueError, match="row 1234: it is a zero vector"):
        ld.farthest_first(to_gpu(values), 3, metric="cosine", device="cuda")
    values[2000, 5] = np.nan
    with pytest.raises(ValueError, match="row 2000, column 5"):
        ld.farthest_first(to_gpu(values), 3, device="cuda")


@needs_gpu
def test_a_type_that_numpy_lacks_is_refused():
    torch = pytest.importorskip("torch")
    with pytest.raises(ValueError, match="cannot be read from the GPU"):
        ld.knn(torch.ones(5, 20, dtype=torch.bfloat16, device="cuda"), 1, device="cuda")


def nearest_on_gpu():
    return ld.knn(X, 1, device="cuda")


@needs_gpu
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_what_to_do():
    fork = multiprocessing.get_context("fork")
    with fork.Pool(1) as pool, pytest.raises(ValueError, match="spawn"):
        pool.apply_async(nearest_on_gpu).get(30)


@pytest.mark.parametrize(
    "arguments", [("cluster", "-k", 4, "--verify"), ("summarize", "-k", 4), ("search", "-k", 2)]
)
def test_commands_take_the_device(arguments, tmp_path):
    np.save(tmp_path / "points.npy", X[:500])
    name, *options = arguments
    given = (name, tmp_path / "points.npy", *options, "--json", "--answer-only", "-o")
    found = command(*given, tmp_path / "gpu.csv", "--device", "cuda")
    if not has_gpu():
        assert found.returncode == 2
        assert 'device "cuda" needs' in found.stderr
        return
    assert json.loads(found.stdout)["rows"] == 500
    command(*given, tmp_path / "cpu.csv")
    assert (tmp_path / "gpu.csv").read_text() == (tmp_path / "cpu.csv").read_text()
