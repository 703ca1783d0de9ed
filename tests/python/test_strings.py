"""Edit distance and the searches under it, against rapidfuzz."""

import lowdist as ld
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from rapidfuzz.distance import Indel, Levenshtein
from rapidfuzz.process import cdist

SCORERS = {"levenshtein": Levenshtein.distance, "indel": Indel.distance}


def words(count, letters, longest, seed=0):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list(letters), n)) for n in rng.integers(longest + 1, size=count)]


@pytest.mark.parametrize("metric", SCORERS)
@pytest.mark.parametrize("radius", [0, 1, 2, 5])
def test_the_join_is_rapidfuzzs(metric, radius):
    strings = words(1500, "abé語😀", 12)
    table = cdist(strings, strings, scorer=SCORERS[metric])
    pairs, distances = ld.similar_strings(strings, radius, metric)
    np.testing.assert_array_equal(pairs, np.argwhere(np.triu(table <= radius, 1)))
    np.testing.assert_array_equal(distances, table[tuple(pairs.T)])
    assert ld.count_similar_pairs(strings, radius, metric) == len(pairs)


@pytest.mark.parametrize("prefix", ["", "https://example.org/"])
def test_many_strings_of_one_length_are_looked_up_or_scanned_alike(prefix):
    rng = np.random.default_rng(1)
    letters = np.tile(rng.integers(97, 123, (10000, 20), np.uint32), (2, 1))
    letters[10000::2] = np.roll(letters[10000::2], 1, axis=1)
    letters[np.arange(10001, 20000, 2), rng.integers(20, size=5000)] = ord("!")
    strings = [prefix + word for word in letters.view("U20").ravel()]
    for threads in (1, 3):
        pairs, _ = ld.similar_strings(strings, 2, threads=threads)
        assert pairs.tolist() == [[row, row + 10000] for row in range(10000)]


@pytest.mark.parametrize("metric", SCORERS)
def test_the_nearest_and_the_closest_are_rapidfuzzs(metric):
    strings, queries = words(2000, "abcdefgh", 20), [*words(40, "abcxyz", 30, 1), "z" * 300]
    table = cdist(queries, strings, scorer=SCORERS[metric])
    distances, rows = ld.nearest_strings(strings, 5, queries, metric)
    np.testing.assert_array_equal(rows, table.argsort(kind="stable")[:, :5])
    np.testing.assert_array_equal(distances, np.sort(table)[:, :5])
    among = cdist(queries, queries, scorer=SCORERS[metric])[np.triu_indices(len(queries), 1)]
    for count in (10, len(among)):
        found = ld.similar_pairs(queries, metric=metric, closest=count)[1]
        np.testing.assert_array_equal(found, np.sort(among)[:count])


@pytest.mark.parametrize("metric", SCORERS)
def test_long_strings_have_rapidfuzzs_distances(metric):
    strings = words(12, "ACGT", 3000)
    strings += [strings[0][9:700] + "T" + strings[0][720:], strings[0][::-1], ""]
    for other in strings:
        assert ld.edit_distance(strings[0], other, metric) == SCORERS[metric](strings[0], other)
        assert ld.edit_distance(other, strings[1], metric) == SCORERS[metric](other, strings[1])


def test_code_points_are_counted_as_they_are():
    pairs = [("😀", "😁"), ("a", "A"), ("\u00e9", "e\u0301"), ("a\0", "a"), ("\ud83d\ude00", "😀")]
    assert [ld.edit_distance(*pair) for pair in pairs] == [1, 1, 2, 1, 2]
    assert ld.edit_distance("abracadabra", "dabra") == 6


@pytest.mark.parametrize("kind", [tuple, iter, np.array, pd.Series, pa.array])
def test_any_column_of_strings_is_taken(kind):
    assert ld.similar_strings(kind(["ab", "xyz", "abc"]), 1)[0].tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ld.similar_strings(["a", None], 1), "strings, row 1: it is NoneType"),
        (lambda: ld.similar_strings([b"a"], 1), "strings, row 0: it is bytes"),
        (lambda: ld.similar_strings("abc", 1), "must be a list of strings"),
        (lambda: ld.similar_strings(pd.DataFrame({"a": ["b"]}), 1), "one column of strings"),
        (lambda: ld.similar_strings([], 1), "there are no strings"),
        (lambda: ld.similar_strings(["a"], -1), "max_distance must be from 0"),
        (lambda: ld.similar_strings(["a"], 0.8), "max_distance must be a whole number"),
        (lambda: ld.similar_strings(["a"], 1, "jaro"), 'must be "levenshtein" or "indel"'),
        (lambda: ld.similar_strings(["a"] * 50000, 0), "more than 100000000 pairs"),
        (lambda: ld.similar_strings(["a", "b" * 2**24], 1), "row 1: it has 16777216 code points"),
        (lambda: ld.nearest_strings(["a", "b"], 2), "from 1 to 1, since there are 2 strings"),
        (lambda: ld.nearest_strings(["a"], 1, "b"), "queries must be a list of strings"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_one_long_comparison_can_be_cancelled():
    def stop(stage, fraction):
        if stage == "finding pairs":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ld.similar_strings(["ab" * 10**6, "cd" * 10**6], 10**7, progress=stop)
