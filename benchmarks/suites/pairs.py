# mypy: disable-error-code="import-untyped, import-not-found"
"""Joins of points and of sets, and the hashes and sketches that have a peer."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks import checks, environment
from benchmarks.case import Case, faster
from benchmarks.datasets import Array
from benchmarks.job import Answer, Job
from benchmarks.measure import Contender, Measurement

HASHES = 128


def numbered(first: Array, second: Array) -> Answer:
    """The pairs with the lower row first, each as one number."""
    first, second = np.asarray(first, np.int64), np.asarray(second, np.int64)
    return {"pairs": np.sort((first << 32 | second)[first < second])}


def same_pairs(ours: Measurement, peers: list[Measurement]) -> str:
    """A peer in float32 may misjudge a share of the pairs, which lie at the radius."""
    own, remarks = ours.answer["pairs"], []
    for peer in peers:
        differing = len(np.setxor1d(own, peer.answer["pairs"], assume_unique=True))
        remarks.append(f"{differing} differ" if differing else "equal")
        if differing > peer.contender.tolerance * len(own):
            raise checks.Disagreement(remarks[-1])
    return ", ".join([f"{len(own):,} pairs", *remarks[:1]])


def lowdist_join(X: Any, radius: float, metric: str = "euclidean") -> Job:
    import lowdist

    return Job(lambda: lowdist.similar_pairs(X, radius, metric)[0], lambda got: numbered(*got.T))


def faiss_join(X: Array, radius: float, components: bool = False) -> Job:
    import faiss

    def timed() -> Any:
        columns = X.shape[1]
        index = faiss.index_factory(
            columns, f"PCA{columns},FlatL2Panorama8_512" if components else "Flat"
        )
        index.train(X[:: max(len(X) // 5000, 1)])
        index.add(X)
        return index.range_search(X, radius**2 * (1 + 1e-7))  # Its bound is strict.

    def answer(found: Any) -> Answer:
        offsets, _, rows = found
        return numbered(np.repeat(np.arange(len(X)), np.diff(offsets).astype(int)), rows)

    return Job(timed, answer)


def scipy_join(X: Array, radius: float) -> Job:
    from scipy.spatial import cKDTree

    return Job(
        lambda: cKDTree(X, balanced_tree=False).query_pairs(radius, output_type="ndarray"),
        lambda found: numbered(*found.T),
    )


def word_sets(X: Array) -> list[set[str]]:
    """Each row's positive values, as words."""
    return [{f"w{word}" for word in row if word} for row in X.astype(int).tolist()]


def lowdist_set_join(X: Array, radius: float) -> Job:
    return lowdist_join(word_sets(X), radius, "jaccard")


def prefix_filter_join(X: Array, radius: float) -> Job:
    from SetSimilaritySearch import all_pairs

    sets = [list(words) for words in word_sets(X)]
    return Job(
        lambda: list(all_pairs(sets, "jaccard", 1 - radius)),
        lambda found: numbered(*np.sort([pair[:2] for pair in found], axis=1).T),
    )


def jaccard_errors(sets: list[set[str]], signatures: Any) -> Answer:
    """Of the estimates for each set and the next, with the variances of independent hashes."""
    truth = np.array([len(one & other) / len(one | other) for one, other in pairwise(sets)])
    values = np.asarray(signatures)
    errors = (values[1:] == values[:-1]).mean(axis=1) - truth
    return {"squares": errors**2, "variances": truth * (1 - truth) / HASHES}


def accurate_in_theory(ours: Measurement, peers: list[Measurement]) -> str:
    own, *others = (np.sqrt(each.answer["squares"].mean()) for each in (ours, *peers))
    theory = np.sqrt(ours.answer["variances"].mean())
    remark = f"RMS error {own:.4f}, in theory {theory:.4f}"
    remark += "".join(f", peer {other:.4f}" for other in others[:1])
    if max(own, *others, 0) > 1.25 * theory:
        raise checks.Disagreement(remark)
    return remark


def minhash_job(X: Array, sign: Callable[[Any], Any], rows: Callable[[Any], Any]) -> Job:
    sets = word_sets(X)
    lists = [list(words) for words in sets]
    return Job(lambda: sign(lists), lambda signatures: jaccard_errors(sets, rows(signatures)))


def lowdist_minhash(X: Array) -> Job:
    from lowdist import lsh

    return minhash_job(X, lambda lists: lsh.MinHash(HASHES).hash(lists), np.asarray)


def rensa_minhash(X: Array) -> Job:
    from rensa import RMinHash

    sign = RMinHash.digest_matrix_from_token_sets
    return minhash_job(X, lambda lists: sign(lists, HASHES, 0), lambda matrix: matrix.to_rows())


def packed(X: Array) -> Array:
    return np.packbits(X > 0, axis=1)


def lowdist_popcount(X: Array) -> Job:
    from lowdist import lsh

    sketcher, base = lsh.BitSketch(1, X.shape[1]), packed(X).view(np.uint64)
    return Job(
        lambda: sketcher.nearest(base, base[:5000], 10)[0],
        lambda cosines: {"distances": np.rint(np.arccos(1 - cosines) / np.pi * X.shape[1])},
    )


def faiss_popcount(X: Array) -> Job:
    from faiss import IndexBinaryFlat

    base = packed(X)

    def timed() -> Any:
        index = IndexBinaryFlat(X.shape[1])
        index.add(base)
        return index.search(base[:5000], 10)[0]

    return Job(timed, lambda bits: {"distances": bits.astype(float)})


def faiss(radius: float, components: bool = False) -> Contender:
    return Contender(
        "faiss-cpu", faiss_join, {"radius": radius, "components": components},
        "IndexFlatL2Panorama" if components else "IndexFlatL2", dtype="float32", tolerance=1e-3,
        variables=environment.best_openblas_kernels(),
    )  # fmt: skip


def join(dataset: str, radius: float, *peers: Contender, times: float = 0, name: str = "") -> Case:
    ours = Contender("lowdist", lowdist_join, {"radius": radius})
    target = faster(times) if times else None
    return Case("join", dataset, f"r={radius}{name}", ours, peers, target, same_pairs)


def cases() -> Iterator[Case]:
    for dataset, radius in (("fashion-60000x784", 800), ("glosses-30000x384", 0.8)):
        yield join(dataset, radius, faiss(radius), times=10)
    yield join("fashion-20000x784", 800, faiss(800), times=10)
    yield join("fashion-20000x784", 800, faiss(800, components=True), name=" Panorama")
    yield join("gaussian-30000x128", 13, faiss(13))
    yield join("duplicates-30000x128", 13, faiss(13))
    for dataset, radius in (("gaussian-1000000x3", 0.03), ("lattice-1000000x2", 2)):
        yield join(dataset, radius, Contender("scipy", scipy_join, {"radius": radius}, "cKDTree"))

    documents = "documents-100000x60"
    ours = Contender("lowdist", lowdist_set_join, {"radius": 0.25})
    peer = Contender("SetSimilaritySearch", prefix_filter_join, {"radius": 0.25})
    yield Case("sets", documents, "r=0.25", ours, (peer,), check=same_pairs)
    ours, peer = Contender("lowdist", lowdist_minhash), Contender("rensa", rensa_minhash)
    yield Case("hashes", documents, "128 MinHashes", ours, (peer,), check=accurate_in_theory)
    ours = Contender("lowdist", lowdist_popcount)
    peer = Contender("faiss-cpu", faiss_popcount, remark="IndexBinaryFlat")
    yield Case("hashes", "bits-200000x256", "popcount scan", ours, (peer,))
