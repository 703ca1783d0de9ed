"""`lowdist search --strings`."""

import csv
import json
from pathlib import Path

import pandas as pd
import pytest
from lowdist.cli import main

NAMES = ["12 Main St", "12 Main St.", "NA", "21 Main St", "Müllerstraße 3", "Mullerstraße 3"]
PAIRS = [["0", "1", "1"], ["0", "3", "2"], ["4", "5", "1"]]


@pytest.fixture
def search(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def search(options, content=None, status=0, file="data.csv"):
        if content is not None:
            (tmp_path / file).write_text(content, encoding="utf-8")
        assert main(["search", file, *options.split()]) == status
        return capsys.readouterr()

    return search


def written(name):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]


def table(top, row):
    return top + "".join(row.format(name, index) for index, name in enumerate(NAMES))


@pytest.mark.parametrize(
    ("options", "content"),
    [
        ("--strings street", table("street\n", "{}\n")),
        ("--strings street", table("id,Street\r\n", "{1},{0} \r\n")),
        ("--strings street", table("Addresses, 2026\n\nstreet;note\n", "{};a, b, c\n")),
        ("--strings street", table('"n", "street"\n', '{1}, "{0}"\n')),
        ("--strings street", table("street\n", "{}\n").replace("ü", "u\u0308")),
        ("--strings street", table("street\n", "{}\n").replace(" ", "\u00a0", 1)),
        ("--strings 2", table("n\tstreet\n", "{1}\t{0}\n")),
        ("--strings 1 --header none", table("", "{}\n") + "one, two\n"),
        ("--strings street --drop-missing", table("street,n\n", "{},{}\n") + ",6\n,7\n"),
    ],
)
def test_the_pairs_are_the_same_however_the_file_is_laid_out(search, options, content):
    report = json.loads(search(f"{options} --radius 2 --pairs p.csv --json", content).out)
    assert written("p.csv") == PAIRS
    assert (report["pairs"], report["exact"], report["metric"]) == (3, True, "levenshtein")


def test_rows_are_marked_and_queries_are_matched(search, tmp_path):
    search("--strings street --radius 1 -o out.csv", table("street\n", "{}\n"))
    assert [row[1] for row in written("out.csv")] == ["-1", "0", "-1", "-1", "-1", "4"]
    (tmp_path / "typed.csv").write_text("n,street\n1,21 Mian St\n2,=N\n")
    search("typed.csv --strings street -k 1 --id street --metric indel -o out.csv")
    assert written("out.csv") == [["1", "21 Mian St", "21 Main St", "2"], ["2", "'=N", "NA", "2"]]


def test_parquet_columns_must_hold_text(search):
    pd.DataFrame({"street": pd.Categorical(NAMES), "n": range(6)}).to_parquet("data.parquet")
    search("--strings street --closest 2 --pairs p.csv", file="data.parquet")
    assert written("p.csv") == [PAIRS[0], PAIRS[2]]
    assert "holds int64, not text" in search("--strings n -k 1", None, 2, "data.parquet").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--strings stret --radius 1", 'Did you mean "street"'),
        ("--strings street --radius 1", 'line 3, column "street": the cell is empty'),
        ("--strings street --radius 0.8", "whole number of edits"),
        ("--strings street --radius 1 --metric cosine", "levenshtein or indel"),
        ("--strings street --radius 1 --standardize", "--standardize is for numbers"),
        ("data.csv --strings street --radius 1", "pass -k"),
    ],
)
def test_a_mistake_is_named(search, options, message):
    assert message in search(options, "street,n\na,1\n,2\nb,3\n", 2).err
