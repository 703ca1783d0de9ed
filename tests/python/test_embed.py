"""The certain side of each embedding on every draw, and its other side over several."""

import itertools
import pickle

import lowdist as ld
import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist as edit_table
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

RNG = np.random.default_rng(0)
DNA = "".join(RNG.choice(list("ACGT"), 4096))
BINARY = ["".join(s) for n in range(7) for s in itertools.product("ab", repeat=n)]


def clouds(columns, size=12):
    """Sets from nearly equal to unrelated."""
    rng = np.random.default_rng(columns)
    base = rng.random((size, columns))
    return np.array(
        [base + scale * rng.normal(size=base.shape) for scale in np.logspace(-7, 0, 15)]
    )


def table_of(distance, sets, metric="euclidean"):
    return np.array([[distance(cdist(a, b, metric)) for b in sets] for a in sets])


def matching(costs):
    return costs[linear_sum_assignment(costs)].mean()


def hausdorff(costs):
    return max(costs.min(0).max(), costs.min(1).max())


def assert_bounds(embedding, truth, certain):
    lower, upper = embedding.bounds()
    assert embedding.certain == certain
    assert (lower <= truth).all()
    assert (truth <= upper).all()


@pytest.mark.parametrize(("columns", "offset", "levels"), [(1, 0, 52), (2, 1.7e9, 20), (5, 0, 3)])
def test_shifted_grids_never_fall_below_emd(columns, offset, levels):
    sets = clouds(columns) + offset
    truth = table_of(matching, sets)
    draws = [ld.embed.emd(sets, levels=levels, seed=seed) for seed in range(30)]
    for draw in draws:
        assert_bounds(draw, truth, "upper")
    mean = np.mean([draw.distances() for draw in draws], axis=0)
    assert mean.sum() <= 2 * columns * min(levels, 5) * truth.sum()


def test_masses_are_scaled_to_one_and_bound_their_emd():
    sets, masses = [RNG.random(n) for n in (5, 9)], [RNG.random(5), 7 * RNG.random(9)]
    truth = wasserstein_distance(*sets, *masses)
    assert all(ld.embed.emd(sets, masses, seed=s).bounds()[1][0, 1] >= truth for s in range(30))
    same = ld.embed.emd([[0, 1, 5], [0, 1, 1, 1]], [[2, 6, 0], [1, 1, 1, 1]])
    assert same.distances()[0, 1] == 0


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "hamming"])
@pytest.mark.parametrize("landmarks", [1, 20, 1000])
def test_landmarks_bound_hausdorff_distance_on_both_sides(metric, landmarks):
    sets = clouds(3).round(2)
    truth = table_of(hausdorff, sets, metric)
    embedding = ld.embed.hausdorff(sets, landmarks, metric)
    assert_bounds(embedding, truth, "both")
    if landmarks == 1000:  # Every point is one.
        np.testing.assert_allclose(embedding.distances(), truth, atol=1e-14)


@pytest.mark.parametrize(("columns", "eps"), [(1, 0.05), (2, 0.3), (3, 0.9)])
def test_hashed_grids_never_pass_hausdorff_distance_and_keep_most_of_it(columns, eps):
    sets = clouds(columns, 4)[7:] + 1e6
    truth = table_of(hausdorff, sets)
    kept = []
    for seed in range(4):
        embedding = ld.embed.hausdorff_grids(sets, eps, resolution=0.01, hashes=2, seed=seed)
        assert_bounds(embedding, truth, "lower")
        kept.append((embedding.distances() >= (1 - eps) * truth)[truth >= 0.01])
    assert np.mean(kept) >= 1 - 4**-2


def one_step_away(s, copies, reversals):
    for i in range(len(s) + 1):
        yield from (s[:i] + new + s[i + gone :] for new in ("", "a", "b") for gone in (0, 1))
    for i, j in itertools.combinations(range(len(s) + 1), 2):
        block, rest = s[i:j], s[:i] + s[j:]
        yield from (rest[:k] + block + rest[k:] for k in range(len(rest) + 1))
        if reversals:
            yield s[:i] + block[::-1] + s[j:]
        if copies:
            yield from (s[:k] + block + s[k:] for k in range(len(s) + 1))


VARIANTS = [{"copies": c, "reversals": r} for c in (False, True) for r in (False, True)]


@pytest.mark.parametrize("options", VARIANTS)
def test_parses_never_fall_below_block_edit_distance(options):
    from scipy.sparse.csgraph import shortest_path

    steps = [set(one_step_away(s, **options)) for s in BINARY]
    truth = shortest_path(np.array([[t in near for t in BINARY] for near in steps]), directed=False)
    for seed in range(5):
        assert_bounds(ld.embed.block_edit(BINARY, **options, seed=seed), truth, "upper")
    assert ld.embed.block_edit([DNA[:2048], DNA[2048:]], **options).distances()[0, 1] > 700


@pytest.mark.parametrize("options", VARIANTS)
@pytest.mark.parametrize(
    "text", [DNA, "a" * 4096, "ab" * 2048, "aab" * 1365, DNA[:50] * 80], ids=len
)
def test_one_block_edit_changes_few_nodes_of_a_parse(options, text):
    edited = []
    for i, j in np.sort(np.random.default_rng(1).integers(len(text), size=(20, 2))):
        edited += [
            text[:i] + "x" + text[i:],
            text[:i] + text[i + 1 :],
            text[i:j] + text[:i] + text[j:],
        ]
        edited += [text + text[i:j]] * options["copies"]
        edited += [text[:i] + text[i:j][::-1] + text[j:]] * options["reversals"]
    embedding = ld.embed.block_edit([text], **options)
    assert len(text) * 1.3 < embedding.values.sum() < len(text) * 2 or options["copies"]
    assert embedding.distances(embedding.transform(edited)).max() < 300


def test_the_random_walk_never_falls_below_edit_distance():
    truth = edit_table(BINARY, BINARY, scorer=Levenshtein.distance)
    for seed in range(60):
        assert_bounds(ld.embed.edit_hamming(BINARY, seed=seed), truth, "upper")
    pair = [DNA[:1000], DNA[1:1000] + "A"]
    assert (
        np.median([ld.embed.edit_hamming(pair, seed=s).distances()[0, 1] for s in range(41)]) < 30
    )


@pytest.mark.parametrize(("length", "repeats"), [(1024, 32), (4000, 4)])
def test_hashed_windows_see_through_a_shift(length, repeats):
    text = DNA[:length]
    others = [text, "N" + text[1:], text[1:] + text[0], text[::-1]]
    embedding = ld.embed.edit_l1(others, repeats=repeats)
    same, changed, shifted, unrelated = embedding.distances()[0]
    assert embedding.certain == "neither"
    assert same == 0 <= changed < shifted / 5 < unrelated / 10
    assert ld.embed.edit_l1(["abc", "axc", "a"]).distances()[0].tolist() == [0, 1, 2]


WORDS = [DNA[start : start + 90 - start] for start in range(8)]
MAPS = [
    (ld.embed.emd, clouds(2), {"box": (-9, 9)}),
    (ld.embed.hausdorff, clouds(2), {"landmarks": RNG.random((9, 2))}),
    (ld.embed.hausdorff_grids, clouds(2), {"box": ([-9, -8], [9, 8]), "resolution": 2}),
    (ld.embed.block_edit, WORDS, {"reversals": True}),
    (ld.embed.edit_l1, WORDS, {}),
    (ld.embed.edit_hamming, WORDS, {}),
]


@pytest.mark.parametrize(("embed", "items", "options"), MAPS)
def test_later_items_get_the_same_map_and_vectors_have_its_distances(embed, items, options):
    whole = embed(items, **options, seed=5, threads=3)
    first = pickle.loads(pickle.dumps(embed(items[:3], **options, seed=5, threads=1)))
    np.testing.assert_array_equal(first.distances(first.transform(items)), whole.distances()[:3])
    vectors = whole.vectors if whole.columns else whole.vectors.toarray()
    table = cdist(vectors, vectors, whole.metric.replace("manhattan", "cityblock"))
    np.testing.assert_allclose(
        table * (whole.columns if whole.metric == "hamming" else 1), whole.distances()
    )
    with pytest.raises(ValueError, match="the same map"):
        whole.distances(embed(items, **options, seed=6))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.embed.emd([[0, 1]], [[1.5, -0.5]]), r"sets\[0\], row 1: .* -0.5"),
        (lambda: ld.embed.emd([[0, 1]], [[0, 0]]), "total mass of 0"),
        (lambda: ld.embed.emd([[0, 1]], [[1]]), "2 rows, but 1 masses"),
        (lambda: ld.embed.emd([[0, 1]]).transform([[0], [2]]), r"sets\[1\], .* outside the box"),
        (lambda: ld.embed.emd([[0, 1]], levels=53), "levels must be from 1 to 52"),
        (lambda: ld.embed.emd([[0, 1]], box=(0, np.inf)), r"box must be \(low, high\)"),
        (lambda: ld.embed.hausdorff([[1]], metric="cosine"), "triangle inequality"),
        (lambda: ld.embed.hausdorff([[1]], [[1, 2]]), "columns must match"),
        (lambda: ld.embed.hausdorff_grids(clouds(8)), "but the limit is .* Use landmarks"),
        (lambda: ld.embed.hausdorff_grids([[0, 1]], 1), "eps must be above 0 and below 1"),
        (
            lambda: ld.embed.edit_hamming(["ab"]).transform(["abc"]),
            "3 code points, but length is 2",
        ),
        (lambda: ld.embed.edit_hamming(["a"] * 999 + ["a" * 10**6]), "but the limit is"),
        (lambda: ld.embed.edit_l1(["a" * 70000]), "length must be from 1 to 65536"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
