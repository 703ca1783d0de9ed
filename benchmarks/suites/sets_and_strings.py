# mypy: disable-error-code="import-untyped,import-not-found"
"""Hausdorff distance, joins under edit distance, and the nearest sets and strings."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import checks, environment
from benchmarks.case import Case, Target, faster
from benchmarks.datasets import Array
from benchmarks.job import Answer, Job
from benchmarks.measure import Contender, Measurement

WORDS = "words-50000x32"
SET_SIZE = 100


def identical(ours: Measurement, peers: list[Measurement]) -> str:
    for peer in peers:
        if not np.array_equal(ours.answer["found"], peer.answer["found"]):
            raise checks.Disagreement(f"not the pairs of {peer.contender.package}")
    return f"the same {len(ours.answer['found']):,} pairs"


def halves(points: Array, shift: float) -> tuple[Array, Array]:
    first, second = np.array_split(points, 2)
    return first, second + shift * (np.arange(points.shape[1]) == 0).astype(points.dtype)


def one_distance(distance: float) -> Answer:
    return {"distance": np.array([distance])}


def lowdist_hausdorff(points: Array, shift: float = 0, percentile: float = 100) -> Job:
    import lowdist

    A, B = halves(points, shift)
    return Job(lambda: lowdist.hausdorff(A, B, percentile=percentile), one_distance)


def tree_hausdorff(points: Array, shift: float = 0, percentile: float = 100) -> Job:
    from concurrent.futures import ThreadPoolExecutor

    from scipy.spatial import KDTree

    def build(rows: Array) -> Any:
        return KDTree(rows, balanced_tree=False, compact_nodes=False)

    def directed(asking: Any, other: Any) -> float:
        # In the order of their own tree, the queries are served from the cache.
        gaps = other.query(asking.data[asking.indices], workers=-1)[0]
        return float(gaps.max() if percentile == 100 else np.percentile(gaps, percentile))

    def both() -> float:
        first, second = pool.map(build, sets)
        return max(directed(first, second), directed(second, first))

    sets, pool = halves(points, shift), ThreadPoolExecutor(2)
    return Job(both, one_distance)


def early_break_hausdorff(points: Array, shift: float = 0) -> Job:
    from concurrent.futures import ThreadPoolExecutor

    from scipy.spatial.distance import directed_hausdorff

    sets, pool = halves(points, shift), ThreadPoolExecutor(2)
    return Job(lambda: max(pool.map(directed_hausdorff, sets, sets[::-1]))[0], one_distance)


def pcu_hausdorff(points: Array, shift: float = 0) -> Job:
    from point_cloud_utils import hausdorff_distance

    A, B = halves(points, shift)
    return Job(lambda: hausdorff_distance(A, B), one_distance)


def hausdorff() -> Iterator[Case]:
    rows: list[tuple[str, dict[str, float], Target | None]] = [
        ("uniform-200000x3", {}, faster(4)),
        ("sphere-200000x3", {}, faster(4)),
        ("sphere-200000x3", {"shift": 0.5}, faster(4)),
        ("uniform-200000x3", {"percentile": 95}, None),
        ("uniform-2000x3", {}, None),
        ("uniform-2000000x3", {}, None),
        ("cauchy-200000x3", {}, None),
        ("outlier-200000x3", {}, None),
        ("duplicates-200000x3", {}, None),
        ("grid-200000x3", {}, None),
        ("fashion-10000x784", {}, None),
    ]
    for dataset, options, target in rows:
        tree = Contender("scipy", tree_hausdorff, options, "KDTree")
        early = Contender("scipy", early_break_hausdorff, options, "directed_hausdorff")
        if "percentile" in options:
            peers = [tree]
        elif dataset.startswith("fashion"):
            peers = [early]
        else:
            peers = [early, tree] if options else [tree, early]
        if target:
            peers.append(Contender("point-cloud-utils", pcu_hausdorff, options))
        variant = " ".join(f"{name}={value}" for name, value in options.items())
        ours = Contender("lowdist", lowdist_hausdorff, options)
        yield Case("hausdorff", dataset, variant, ours, tuple(peers), target)


def as_strings(code_points: Array) -> list[str]:
    strings: list[str] = code_points.view(f"U{code_points.shape[1]}").ravel().tolist()
    return strings


def sorted_triples(found: Any) -> Answer:
    first, second, edits = (np.asarray(column, np.int64) for column in found)
    triples = np.column_stack([np.minimum(first, second), np.maximum(first, second), edits])
    return {"found": triples[np.lexsort(triples.T[::-1])]}


def lowdist_join(code_points: Array, edits: int) -> Job:
    import lowdist

    strings = as_strings(code_points)
    return Job(
        lambda: lowdist.similar_strings(strings, edits),
        lambda found: sorted_triples((*found[0].T, found[1])),
    )


def symscan_join(code_points: Array, edits: int) -> Job:
    import symscan

    strings = as_strings(code_points)
    return Job(lambda: symscan.get_neighbors_within(strings, edits), sorted_triples)


def rapidfuzz_join(code_points: Array, edits: int) -> Job:
    """Blocks of one triangle of the table, by length, and only the lengths that can be near."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    def join() -> Array:
        order = np.argsort([len(string) for string in strings], kind="stable")
        by_length = [strings[row] for row in order]
        lengths = np.array([len(string) for string in by_length])
        found = []
        for begin in range(0, len(order), 500):
            block = by_length[begin : begin + 500]
            end = np.searchsorted(lengths, len(block[-1]) + edits, side="right")
            table = cdist(
                block, by_length[begin:end], scorer=Levenshtein.distance, score_cutoff=edits,
                dtype=np.uint8, workers=environment.cores(),
            )  # fmt: skip
            i, j = np.divmod(np.flatnonzero(table <= edits), table.shape[1])
            i, j = i[i < j], j[i < j]
            found.append([order[begin + i], order[begin + j], table[i, j]])
        return np.concatenate(found, axis=1)

    strings = as_strings(code_points)
    return Job(join, sorted_triples)


def joins() -> Iterator[Case]:
    rows = [
        (WORDS, 2, rapidfuzz_join, faster(30)),
        (WORDS, 2, symscan_join, faster(2)),
        (WORDS, 1, symscan_join, None),
        ("words-1000x32", 2, symscan_join, None),
        ("words-240000x32", 2, symscan_join, None),
        ("names-500000x64", 1, symscan_join, None),
        ("addresses-20000x64", 2, rapidfuzz_join, None),
        ("reads-5000x150", 8, rapidfuzz_join, None),
        ("reads-1000x150", 24, rapidfuzz_join, None),
    ]
    for dataset, edits, adapter, target in rows:
        peer = Contender(adapter.__name__.removesuffix("_join"), adapter, {"edits": edits})
        ours = Contender("lowdist", lowdist_join, {"edits": edits})
        variant = f"edits={edits} {peer.package}"
        yield Case("strings", dataset, variant, ours, (peer,), target, identical)


def nearest(distances: Any) -> Answer:
    return {"distances": np.asarray(distances, float).ravel()}


def lowdist_strings(code_points: Array, queries: int, k: int) -> Job:
    import lowdist

    asked, known = as_strings(code_points[:queries]), as_strings(code_points[queries // 2 :])
    return Job(lambda: lowdist.nearest_strings(known, k, asked)[0], nearest)


def rapidfuzz_strings(code_points: Array, queries: int, k: int) -> Job:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    def search() -> Array:
        cores = environment.cores()
        table = cdist(asked, known, scorer=Levenshtein.distance, dtype=np.int16, workers=cores)
        return np.sort(np.partition(table, k)[:, :k])

    asked, known = as_strings(code_points[:queries]), as_strings(code_points[queries // 2 :])
    return Job(search, nearest)


def shapes(points: Array) -> Array:
    """Each run of rows, under a random linear map of its own."""
    sets = points.reshape(-1, SET_SIZE, points.shape[1])
    maps = np.random.default_rng(0).normal(size=(len(sets), *[points.shape[1]] * 2))
    mapped: Array = sets @ maps
    return mapped


def lowdist_sets(points: Array, queries: int, k: int) -> Job:
    import lowdist

    sets = shapes(points)
    return Job(lambda: lowdist.nearest_sets(sets, k, sets[:queries] + 0.1)[0], nearest)


def scipy_sets(points: Array, queries: int, k: int) -> Job:
    from concurrent.futures import ThreadPoolExecutor

    from scipy.spatial.distance import cdist

    def search(query: Array) -> Array:
        found = []
        for block in np.array_split(sets, max(len(sets) // 10, 1)):
            table = cdist(query, block.reshape(-1, query.shape[1]), "sqeuclidean")
            table = table.reshape(len(query), len(block), SET_SIZE)
            found.append(np.maximum(table.min(0).max(1), table.min(2).max(0)))
        distances: Array = np.sqrt(np.sort(np.concatenate(found))[:k])
        return distances

    sets, pool = shapes(points), ThreadPoolExecutor(environment.cores())
    return Job(lambda: list(pool.map(search, sets[:queries] + 0.1)), nearest)


def cases() -> Iterator[Case]:
    yield from hausdorff()
    yield from joins()
    rows = [
        (WORDS, 1000, lowdist_strings, Contender("rapidfuzz", rapidfuzz_strings, remark="cdist")),
        ("uniform-1000000x2", 10, lowdist_sets, Contender("scipy", scipy_sets, remark="cdist")),
    ]
    for dataset, queries, adapter, peer in rows:
        peer.options.update(queries=queries, k=10)
        ours = Contender("lowdist", adapter, peer.options)
        yield Case("nearest_items", dataset, f"queries={queries} k=10", ours, (peer,))
