"""`lowdist search`, against SciPy's distances."""

import json
from pathlib import Path

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from lowdist._pairs import verify_search
from lowdist.cli import main
from matplotlib import rc_context
from scipy.spatial.distance import cdist

RNG = np.random.default_rng(0)
BASE, QUERIES = RNG.normal(size=(80, 3)) * [1, 1, 9], RNG.normal(size=(7, 3)) * [1, 1, 9]
SHOPS = "name,x,y\nA,0,0\n=B1,3,4\nC,,1\nD,0,0.5\nE,0,1\nF,3,4\n"


@pytest.fixture
def search(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(BASE, columns=["x", "y", "z"]).to_csv("base.csv", index=False)
    queries = pd.DataFrame(QUERIES, columns=["x", "Y", "z"]).assign(note="kept", size=1.5)
    queries[["note", "z", "size", "x", "Y"]].to_csv("queries.csv", index=False)
    np.save("queries.npy", QUERIES)
    Path("shops.csv").write_text(SHOPS)

    def search(options, status=0):
        assert main(["search", *options.split()]) == status
        return capsys.readouterr()

    return search


@pytest.mark.parametrize("queries", ["queries.csv", "queries.npy"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
def test_neighbours_agree_with_scipy(search, queries, metric):
    printed = search(f"base.csv {queries} -k 3 --metric {metric} -o out.csv --pairs p.csv --json")
    distances = cdist(QUERIES, BASE, metric)
    out, pairs = pd.read_csv("out.csv"), pd.read_csv("p.csv")
    np.testing.assert_array_equal(out.filter(regex=r"^neighbor_\d"), distances.argsort()[:, :3])
    np.testing.assert_allclose(out.filter(like="distance"), np.sort(distances)[:, :3])
    np.testing.assert_allclose(pairs.distance, distances[pairs.src, pairs.dst])
    assert (len(pairs), "note" in out) == (21, queries.endswith("csv"))
    facts = json.loads(printed.out)
    assert (facts["rows"], facts["queries"], facts["k"], facts["exact"]) == (80, 7, 3, True)
    assert facts["columns"] == ["x", "y", "z"]


def test_queries_are_standardized_by_the_base(search):
    search("base.csv queries.csv -k 1 --standardize -o out.csv")
    right = cdist(QUERIES / BASE.std(axis=0), BASE / BASE.std(axis=0)).min(axis=1)
    np.testing.assert_allclose(pd.read_csv("out.csv").neighbor_distance_1, right)


def test_a_recall_is_reported(search):
    facts = json.loads(search("base.csv queries.csv -k 3 --recall 0.9 --json").out)
    assert 0.9 <= facts["recall"] <= 1


def test_queries_within_a_radius(search):
    search("base.csv queries.csv --radius 1.2 -o out.csv --pairs p.csv")
    distances = cdist(QUERIES, BASE)
    near = distances <= 1.2
    assert 0 < near.any(axis=1).sum() < len(QUERIES)
    out = pd.read_csv("out.csv")
    np.testing.assert_array_equal(out.match_count, near.sum(axis=1))
    np.testing.assert_array_equal(out.neighbor, np.where(near.any(1), distances.argmin(1), -1))
    assert (
        sorted(pd.read_csv("p.csv")[["src", "dst"]].values.tolist()) == np.argwhere(near).tolist()
    )


def test_near_duplicates_keep_the_rows_of_the_file(search):
    printed = search("shops.csv --radius 0.5 --drop-missing -o out.csv --pairs p.csv")
    assert "Found: 3 pairs in 2 groups; 3 rows with an earlier row as close" in printed.out
    assert Path("out.csv").read_text().splitlines() == [
        "name,x,y,duplicate_of,duplicate_group,match_count",
        "A,0,0,-1,0,1", "'=B1,3,4,-1,1,1", "C,,1,,,", "D,0,0.5,0,0,2", "E,0,1,3,0,1", "F,3,4,1,1,1",
    ]  # fmt: skip
    assert Path("p.csv").read_text() == "src,dst,distance\n0,3,0.5\n1,5,0\n3,4,0.5\n"
    again = json.loads(search("out.csv --radius 0.5 --drop-missing --json").out)
    assert (again["columns"], again["pairs"], again["duplicates"]) == (["x", "y"], 3, 3)


def test_rows_named_by_a_column_stay_text(search):
    search("shops.csv --radius 0 --drop-missing --id name -o out.csv --answer-only")
    assert Path("out.csv").read_text().splitlines()[1::5] == [",A,0", "'=B1,'=B1,1"]
    printed = search("shops.csv --closest 2 --drop-missing --id name --pairs -")
    assert printed.out == "src,dst,distance\n'=B1,F,0\nA,D,0.5\n"
    assert "Closest: =B1 to F (0), A to D (0.5)" in printed.err


def test_a_numeric_id_is_not_a_coordinate(search):
    Path("a.csv").write_text("key,x\n700,1.5\n9,2\n41,7\n")
    Path("b.csv").write_text("x,key\n6,12\n")
    assert search("a.csv b.csv -k 1 --id key --pairs -").out == "src,dst,distance\n12,41,1\n"


def test_a_row_is_not_its_own_neighbour(search):
    search("shops.csv -k 1 --drop-missing -o out.csv")
    assert pd.read_csv("out.csv").neighbor_1.dropna().tolist() == [3, 5, 0, 3, 1]


def test_no_pairs(search):
    assert search("base.csv --radius 0 --pairs -").out == "src,dst,distance\n"
    assert "Matches: 0" in search("base.csv queries.csv --radius 0 -o out.csv").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("base.csv", "one of the arguments -k --radius --closest"),
        ("base.csv queries.csv -k 81", "-k must be from 1 to 80"),
        ("base.csv --radius -1", "0 or more"),
        ("base.csv --radius 99 --pairs p.csv --max-pairs 5", "raise --max-pairs"),
        ("base.csv queries.csv --radius 99 --max-pairs 5", "--max-pairs"),
        ("base.csv --radius 1 --recall 0.9", "--recall needs QUERIES and -k"),
        ("base.csv queries.csv -k 1 --recall 90", "--recall must be"),
        ("base.csv queries.csv --closest 3", "--closest is for one file"),
        ("base.csv --closest 3 -o out.csv", "Pass --pairs"),
        ("base.csv queries.csv -k 1 -o queries.csv", "queries.csv: this is the input"),
        ("base.csv shops.csv -k 1 --drop-missing", 'column "z", which base.csv has, is missing'),
        ("shops.csv queries.npy -k 1 --drop-missing", "3 numeric columns and shops.csv has 2"),
        ("base.csv shops.csv -k 1 --columns x,y", 'shops.csv, line 4, column "x"'),
        (
            "base.csv shops.csv -k 1 --columns x,y --drop-missing --metric cosine",
            "shops.csv, line 2: it is a zero vector",
        ),
        ("base.csv -k 1 --id label", 'no column "label"'),
        ("- - -k 1", "both be standard input"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(search, options, message):
    before = set(Path().iterdir())
    assert message in search(options, status=2).err.splitlines()[-1]
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "chebyshev", "hamming"])
@pytest.mark.parametrize(
    "options",
    ["-k 2", "queries.csv -k 2", "--radius 0.5", "queries.csv --radius 1.2", "--closest 9"],
)
def test_every_search_is_verified(search, options, metric):
    facts = json.loads(search(f"base.csv {options} --metric {metric} --verify --json").out)
    assert (facts["verified"], facts["verified_queries"]) == (True, facts.get("queries", 80))


@pytest.mark.parametrize("metric", ["levenshtein", "indel"])
@pytest.mark.parametrize("options", ["-k 2", "words.csv -k 2", "--radius 2", "--closest 3"])
def test_strings_are_verified(search, options, metric):
    Path("words.csv").write_text("word\ncolour\ncolor\ncollar\ncolor\nkitten\nsitting\n")
    assert (
        "Verified" in search(f"words.csv {options} --strings word --metric {metric} --verify").out
    )


@pytest.mark.parametrize(
    ("asked", "rows", "distances", "message"),
    [
        ([0], [1], [1], "query 1 misses row 0"),
        ([0, 1], [1, 0], [1, 0.5], "query 1 is 1 from row 0, not 0.5"),
        ([0, 1, 1], [1, 0, 2], [1, 1, 2], "row 2, which at 2 is too far"),
        ([0, 1, 1], [1, 0, 0], [1, 1, 1], "row 0 twice"),
        ([0, 0, 1], [0, 1, 0], [0, 1, 1], "query 0 cannot match row 0"),
        ([0, 1], [1, -1], [1, 1], "cannot match row -1"),
        ([0, 1, 3], [1, 0, 0], [1, 1, 1], "each of the 3 queries"),
    ],
)
@pytest.mark.parametrize(("X", "metric"), [([0, 1, 3], "l2"), (["", "a", "abc"], "levenshtein")])
def test_a_false_match_is_found(X, metric, asked, rows, distances, message):
    with pytest.raises(ValueError, match=message):
        verify_search(X, None, tuple(map(np.array, (asked, rows, distances))), 1.5, metric)


def test_false_duplicates_are_not_written(search, monkeypatch):
    found = ld.near_duplicates(BASE, 0.5)
    found.groups[40] += 1
    monkeypatch.setattr(ld, "near_duplicates", lambda *_, **__: found)
    printed = search("base.csv --radius 0.5 --verify -o out.csv", status=2)
    assert "duplicate_group of row 40" in printed.err
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("options", ["-k 2", "queries.csv --radius 1.2", "--closest 3"])
def test_the_plot_counts_each_rows_nearest(search, options):
    with rc_context({"svg.fonttype": "none"}):
        search(f"base.csv {options} --plot near.svg")
    picture = Path("near.svg").read_text()
    assert "distance to the nearest row (euclidean)" in picture
    within = (cdist(QUERIES, BASE).min(axis=1) <= 1.2).sum()
    assert (f">{within} within 1.2<" in picture) == ("--radius" in options)


def test_a_column_that_decides_the_distances_is_pointed_out(search):
    pd.DataFrame(BASE * [1, 1, 100], columns=["x", "y", "z"]).to_csv("wide.csv", index=False)
    assert "z has over 99% of the variance" in search("wide.csv -k 1").err
    assert search("wide.csv -k 1 --standardize").err == search("base.csv -k 1").err == ""
