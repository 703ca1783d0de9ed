"""lowdist.graph against SciPy and NetworkX."""

import gzip
import itertools
import pickle
from pathlib import Path

import lowdist as ld
import networkx as nx
import numpy as np
import pytest
from lowdist.graph import Connectivity, DistanceOracle
from scipy import sparse
from scipy.sparse import csgraph

GRAPHS = Path(__file__).parents[3] / "shared" / "data" / "graphs"
STORED = Path(__file__).parent / "stored"
SQUARE = [(0, 1, 1), (1, 2, 2), (2, 3, 3), (3, 0, 4), (4, 5, 5)]


def matrix(rows, n=None):
    n = n or rows[:, :2].max() + 1
    weights = rows[:, 2] if rows.shape[1] == 3 else np.ones(len(rows))
    return sparse.csr_array((weights.astype(float), rows[:, :2].T.astype(np.int32)), (n, n))


def random_rows(n, m, seed=0):
    rng = np.random.default_rng(seed)
    edges = np.unique(np.sort(rng.integers(n, size=(m, 2))), axis=0)
    edges = edges[edges[:, 0] < edges[:, 1]]
    return np.column_stack([edges, rng.integers(1, 1000, len(edges))])


def published(name):
    if not (GRAPHS / name).exists():
        pytest.skip("needs the published graphs")
    rows = np.loadtxt(GRAPHS / name)
    return (rows if rows.shape[1] == 2 else np.rint(rows[:, 1:] * [1, 1, 1e6])).astype(np.int64)


@pytest.mark.parametrize(
    ("name", "pieces", "tree", "distances", "largest", "total"),
    [
        ("facebook_combined.txt.gz", 38, 4038, [2, 3, 5], 6, 11_428),
        (
            "cal.cedge.gz",
            6590,
            307_632_079,
            [1_105_694, 2_264_906, 12_391_823],
            14_836_895,
            154_519_021_678,
        ),
    ],
)
def test_published_values(name, pieces, tree, distances, largest, total):
    rows = published(name)
    n = rows[:, :2].max() + 1
    oracle = DistanceOracle(rows)
    assert oracle.exact
    assert oracle.query(0, [1000, 2000, n - 1]).tolist() == distances
    truth = oracle.query(0, np.arange(n))
    assert (truth.max(), truth.sum()) == (largest, total)
    assert oracle.nbytes < 40 * 12 * n

    small = DistanceOracle(rows, 5, memory=1000)
    lower, upper = small.bounds(0, np.arange(n))
    assert small.method == "thorup-zwick"
    assert ((lower <= truth) & (truth <= upper) & (upper <= 5 * truth)).all()

    spanner, stretch = ld.graph.spanner(rows, 3, return_stretch=True)
    assert csgraph.minimum_spanning_tree(spanner).sum() == tree
    assert stretch <= 3
    assert spanner.nnz // 2 < 1.15 * n

    sketch = Connectivity(n)
    sketch.insert(rows)
    low, high = sketch.tree_weight()
    assert low <= tree <= high <= 1.1 * low
    assert sketch.nbytes < 3 * rows[:, :2].nbytes
    tables = Connectivity(n, capacity=0)
    tables.insert(rows[:, :2])
    for each, gone in ((sketch, rows[::3]), (tables, rows[::3, :2])):
        each.delete(gone)
        assert each.components().max() + 1 == pieces


def test_every_form_of_a_graph_gives_the_same_answers():
    rows = random_rows(60, 300)
    half = matrix(rows, 60)
    shuffled = nx.Graph()
    shuffled.add_weighted_edges_from(rows[::-1].tolist())
    truth = csgraph.dijkstra(half, directed=False)
    first = ld.graph.spanner(rows, 3)
    forms = [rows.astype(float), rows.tolist(), half, half + half.T, sparse.coo_matrix(half.T)]
    for G in [*forms, half.tobsr((2, 2)), shuffled]:
        assert (DistanceOracle(G).query(*np.ogrid[:60, :60]) == truth).all()
        assert (ld.graph.spanner(G, 3) != first).nnz == 0
        sketch, plain = Connectivity(60), Connectivity(60)
        sketch.insert(G)
        plain.insert(rows[:, :2], rows[:, 2])
        assert sketch.to_bytes() == plain.to_bytes()
    ratios = csgraph.dijkstra(first)[truth > 0] / truth[truth > 0]
    assert ld.graph.stretch(shuffled, first) == pytest.approx(ratios.max())


def test_zero_and_equal_weights():
    H = ld.graph.spanner([(0, 1, 0), (1, 2, 0), (0, 2, 0), (2, 3, 1)], 3, n=5)
    assert (H.nnz, DistanceOracle(H).query(0, [2, 3, 4]).tolist()) == (6, [0, 1, np.inf])
    H, stretch = ld.graph.spanner([(i, (i + 1) % 4, 0.1) for i in range(4)], return_stretch=True)
    assert (H.nnz, stretch) == (6, 3)
    ring_and_tail = [(i, (i + 1) % 4, 0.1) for i in range(4)] + [(3, 4, 1)]
    H, stretch = ld.graph.spanner(ring_and_tail, return_stretch=True)
    assert (H.nnz, stretch) == (8, 3)


@pytest.mark.parametrize("method", ["exact", "thorup-zwick", "mendel-naor"])
def test_an_oracle_keeps_the_names_of_nodes(method, tmp_path):
    oracle = DistanceOracle(nx.grid_2d_graph(5, 4), 3, method=method)
    oracle.save(tmp_path / "grid")
    for copy in (DistanceOracle.load(tmp_path / "grid"), pickle.loads(pickle.dumps(oracle))):
        assert copy.method == method
        assert 7 <= copy.query((0, 0), (4, 3)) <= 7 * copy.stretch
        assert copy.query([(0, 0), (1, 1)], (1, 1))[1] == 0
        with pytest.raises(ValueError, match="no node 3"):
            copy.query(3, (0, 0))
    odd = DistanceOracle(nx.path_graph([frozenset("a"), frozenset("b")]), method=method)
    assert pickle.loads(pickle.dumps(odd)).query(frozenset("a"), frozenset("a")) == 0
    with pytest.raises(ValueError, match="numbers, strings or tuples"):
        odd.save(tmp_path / "odd")


def test_exact_labels_are_used_just_if_they_fit():
    rows = random_rows(400, 1500)
    size = DistanceOracle(rows).nbytes
    found = [DistanceOracle(rows, memory=memory).method for memory in (size, size - 1, size // 4)]
    assert found == ["exact", "thorup-zwick", "thorup-zwick"]


def test_the_published_algorithms_are_as_small_as_promised():
    rows = random_rows(1000, 60_000)
    assert ld.graph.spanner(rows, 5, method="baswana-sen").nnz // 2 < 3 * 1000 ** (4 / 3)
    assert DistanceOracle(rows, 5, method="thorup-zwick").nbytes < 2 * 12 * 3 * 1000 ** (4 / 3)
    assert DistanceOracle(rows, 256, method="mendel-naor").nbytes < 12 * 1000 ** (3 / 2)
    embedding = ld.graph.matousek(nx.grid_2d_graph(25, 25), 5)
    assert embedding.distortion <= 5
    assert embedding.vectors.shape[1] < 625


@pytest.mark.parametrize("capacity", [0, 30, None])
def test_merges_in_every_order_give_the_bytes_of_one_pass(capacity):
    edges = random_rows(50, 100)[:, :2]
    whole, parts = (
        Connectivity(50, capacity=capacity),
        [Connectivity(50, capacity=capacity) for _ in range(3)],
    )
    empty = whole.to_bytes()
    whole.insert(edges[:20])
    parts[0].insert(edges)
    parts[1].delete(edges[20:, ::-1])
    for order in itertools.permutations(parts):
        total = Connectivity.from_bytes(empty)
        for part in order:
            total.merge(pickle.loads(pickle.dumps(part)))
        assert total.to_bytes() == whole.to_bytes()
    assert parts[0] + parts[1] == whole != parts[0] == whole - parts[1]
    whole.delete(edges[:20])
    assert whole.to_bytes() == empty


@pytest.mark.parametrize("capacity", [0, None])
def test_an_edge_inserted_twice_outlasts_one_deletion(capacity):
    sketch = Connectivity(3, capacity=capacity)
    sketch.insert([(0, 1), (1, 0)])
    for expected in (True, True, False):
        assert sketch.connected(0, 1) is expected
        sketch.delete((0, 1))
    with pytest.raises(ValueError, match="from 0 to 1 has been deleted more often"):
        sketch.components()


def test_tables_bound_the_weight_of_the_lightest_forest():
    for seed in range(10):
        rows = random_rows(80, 40 + 30 * seed, seed)
        sketch = Connectivity(80, eps=0.5, capacity=seed, seed=seed)
        sketch.insert(rows)
        sketch.delete(rows[::2])
        G = matrix(rows[1::2], 80)
        low, high = sketch.tree_weight()
        assert low <= csgraph.minimum_spanning_tree(G).sum() <= high <= 1.5 * low
        assert low <= G[tuple(sketch.forest().T)].sum() <= high
        assert (sketch.components() == csgraph.connected_components(G, directed=False)[1]).all()
        assert sketch.is_bipartite() == nx.is_bipartite(nx.Graph(rows[1::2, :2].tolist()))


@pytest.mark.parametrize("copies", [2, 4, 2**10, 2**20])
def test_tables_read_edges_whose_counts_are_powers_of_two(copies):
    for seed in range(20):
        edges = random_rows(60, 30 + 2 * seed, seed)[:, :2]
        sketch = Connectivity(60, capacity=0, seed=seed)
        sketch.update(edges, copies)
        for _ in range(seed % 11):
            sketch.merge(sketch)
        labels = csgraph.connected_components(matrix(edges, 60), directed=False)[1]
        assert (sketch.components() == labels).all()
        assert sketch.is_bipartite() == nx.is_bipartite(nx.Graph(edges.tolist()))


def test_a_count_that_tables_cannot_read_is_an_error():
    sketch = Connectivity(3, capacity=0)
    sketch.update([(0, 1)] * 2**12, 2**20)
    with pytest.raises(ValueError, match=r"over 2\^31"):
        sketch.components()


def test_edges_that_share_all_their_recovery_cells_are_still_listed():
    # With this seed, two of the edges collide in all three rows.
    edges = np.column_stack(np.triu_indices(140, 1))[:9100]
    listed, tabled = (Connectivity(140, capacity=9100, seed=6277) for _ in range(2))
    listed.insert(edges)
    tabled.insert(np.vstack([edges, (138, 139)]))
    tabled.delete((138, 139))
    assert not tabled.exact
    assert tabled == listed


def long_stream():
    """Edges among 299 vertices, enough for any machine to report progress."""
    return np.tile(np.random.default_rng(0).integers(299, size=(200_000, 2)), (50, 1))


def interrupt(stage, fraction):
    raise KeyboardInterrupt


@pytest.mark.parametrize(("capacity", "classes"), [(0, 1), (0, 3), (3000, 3), (None, 1)])
def test_a_cancelled_update_changes_nothing(capacity, classes):
    edges = long_stream()
    weights = 1 + edges[:, 0] % classes if classes > 1 else None
    sketch = Connectivity(300, capacity=capacity)
    sketch.insert([(0, 1), (1, 2)])
    before = sketch.to_bytes()
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            sketch.insert(edges, weights, memory=1, progress=interrupt)
    assert sketch.connected(0, [2, 3]).tolist() == [True, False]
    assert sketch.to_bytes() == before


def test_an_update_that_passes_a_limit_changes_nothing():
    sketch = Connectivity(2**22 + 1, capacity=2)
    with pytest.raises(ValueError, match="pass the capacity"):
        sketch.update([(0, 1), (1, 2), (0, 1), (2, 3), (3, 4)], [1, 1, -1, 1, 1])
    assert sketch == Connectivity(2**22 + 1, capacity=2)


def test_a_query_from_a_progress_callback_leaves_no_stale_forest():
    edges = long_stream()
    edges[-1] = (0, 299)
    sketch, seen = Connectivity(300), []
    sketch.insert(edges, memory=1, progress=lambda *_: seen.append(sketch.connected(0, 299)))
    assert False in seen
    assert sketch.connected(0, 299)


@pytest.mark.parametrize("stretch", [3, 10, 40])
def test_the_forecast_refuses_no_trees_that_fit(stretch):
    for G in (random_rows(150, 400), nx.grid_2d_graph(12, 12), nx.path_graph(150)):
        size = DistanceOracle(G, stretch, method="mendel-naor").nbytes
        assert DistanceOracle(G, stretch, method="mendel-naor", memory=size).nbytes == size


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"n": 9, "seed": 2}, "seed.* 1 here and 2"),
        ({"n": 10, "seed": 1}, "n is.* 9 here and 10"),
        ({"n": 9, "seed": 1, "eps": 0.5}, "eps.* 0.1 here and 0.5"),
        ({"n": 9, "seed": 1, "capacity": 7}, "capacity.* and 7"),
    ],
)
def test_unlike_sketches_do_not_merge(other, message):
    sketch, unlike = Connectivity(9, seed=1), Connectivity(**other)
    unlike.insert([(1, 2)])
    before = sketch.to_bytes()
    with pytest.raises(ValueError, match=message):
        sketch.merge(unlike)
    assert sketch.to_bytes() == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.graph.spanner([(0, 1, 1), (1, 2, -1)]), r"edge 1 \(from 1 to 2\).* -1"),
        (lambda: ld.graph.spanner([(0, 1, np.nan)]), "edge 0 .* nan"),
        (lambda: ld.graph.spanner([(0, 1), (1.5, 2)]), "row 1: 1.5 is not a vertex"),
        (lambda: ld.graph.spanner([(0, -1)]), "no vertex -1"),
        (lambda: ld.graph.spanner([(0, 10**9)]), "Number the vertices"),
        (lambda: ld.graph.spanner([(0, 1)], n=2**40), "from 1 to 1073741824 vertices"),
        (lambda: ld.graph.spanner(1 - np.eye(3)), "looks like an adjacency matrix"),
        (lambda: ld.graph.spanner([("a", "b")]), "holds text"),
        (lambda: ld.graph.spanner(np.ones((5, 5))), "csr_array"),
        (lambda: ld.graph.spanner(sparse.csr_array((2, 3))), "square"),
        (lambda: ld.graph.spanner(nx.DiGraph([(0, 1)])), "directed"),
        (lambda: ld.graph.spanner(SQUARE, 0.5), "stretch.* 0.5"),
        (lambda: ld.graph.spanner(SQUARE, method="best"), "greedy, baswana-sen"),
        (lambda: ld.graph.stretch(SQUARE, [(0, 2, 9)]), "no edge from 0 to 2"),
        (lambda: ld.graph.bourgain(SQUARE, dim=0), "dim"),
        (lambda: ld.graph.bourgain(SQUARE, dim=2**60), "smaller dim"),
        (lambda: DistanceOracle(SQUARE).query(0, 6), "no vertex 6"),
        (lambda: DistanceOracle(SQUARE).query([0, 1], [1, 2, 3]), "shape"),
        (lambda: DistanceOracle(SQUARE, 1, memory=10), "10 bytes"),
        (lambda: DistanceOracle(SQUARE, 2, method="mendel-naor"), "at least 3"),
        (lambda: DistanceOracle.from_bytes(Connectivity(2).to_bytes()), "not a saved distance"),
        (lambda: Connectivity(0), "n is 0"),
        (lambda: Connectivity(3).insert([(0, 1), (1, 3)]), "edge 1: there is no vertex 3"),
        (lambda: Connectivity(3).update([(0, 1)], 2**53), "count must be from"),
        (lambda: Connectivity(3).update([(0, 1)], [1, 1]), "1 edges, but counts"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_stored_files_still_open():
    for method in ("exact", "thorup-zwick", "mendel-naor"):
        oracle = DistanceOracle.load(STORED / f"oracle-1-{method}.lowdist")
        assert 3 <= oracle.query("a", "c") <= 3 * oracle.stretch
        assert oracle.query("a", "f") == np.inf
    data = gzip.decompress((STORED / "connectivity-1.lowdist.gz").read_bytes())
    sketch = Connectivity.from_bytes(data)
    assert sketch.components().tolist() == [0, 0, 0, 0, 1, 1]
    assert not sketch.exact
    # Only the same hashes cancel what was stored.
    sketch.delete([(0, 1, 1), (1, 2, 1), (2, 3, 1), (4, 5, 7)])
    assert sketch.to_bytes() == Connectivity(6, capacity=2).to_bytes()
