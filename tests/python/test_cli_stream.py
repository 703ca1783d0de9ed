"""`lowdist stream`."""

import gzip
import io
import json
from pathlib import Path

import pandas as pd
import pytest
from lowdist import stream
from lowdist.cli import main
from lowdist.tables import _pieces

ROWS = [("Müller", 1200), ("12", 5), ("012", -3), ("a;b", 7), ("12", 1)] * 20
NET = {"Müller": 24000, "12": 120, "012": -60, "a;b": 140}
CSV = "name,n\n" + "".join(f"{key},{count}\n" for key, count in ROWS)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_pieces, "PIECE_BYTES", 204)

    def run(options, status=0, pipe=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(pipe))))
        assert main(["stream", *options.split(), "--json"]) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    return run


def items(report):
    return {item["key"]: item["count"] for item in report["items"]}


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode(),
        gzip.compress(CSV.replace("\n", "\r\n").encode()),
        CSV.replace(",", "\t").replace("\n", "\r").encode("utf-16"),
        ("Sales\n\n" + CSV.replace(",1200", ',"1,200.0"') + "Total,24200\n").encode("cp1252"),
        CSV.replace("\n", ',"two\nlines"\n').replace("ü", "u\u0308").encode("utf-8-sig"),
        pd.DataFrame(ROWS, columns=["name", "n"]).to_parquet(),
    ],
    ids=["plain", "gzip", "utf-16", "report", "quotes", "parquet"],
)
def test_pieces_of_any_layout_give_the_counts(run, content):
    Path("data").write_bytes(content)
    assert items(run("data --key name --count n --top 9")) == NET


def test_sketches_are_saved_merged_and_compared(run):
    Path("a.txt").write_text("".join(f"{i}\n" for i in range(60)) + "x\n")
    assert run("a.txt --save a.sketch --seed 3")["estimate"] == 61
    run("- --save b.sketch --seed 3", pipe=b"".join(b"%d\n" % i for i in range(50, 70)))
    assert run("a.sketch --minus b.sketch")["estimate"] == pytest.approx(61, abs=1)
    run("a.sketch b.sketch - --save a.sketch", pipe=b"y")
    expected = stream.Distinct(seed=3)
    for keys in (range(60), range(50, 70), ["x", "y"]):
        expected.update(keys)
    assert stream.load("a.sketch") == expected
    assert "seed 3, but the options ask for 4" in run("a.sketch --seed 4", 2)
    assert "Distinct sketch" in run("a.sketch --top 3", 2)
    assert "this is the input" in run("a.txt --save a.txt", 2)


def test_the_lines_in_which_files_differ_are_named(run):
    lines = [f"line {i}\n" for i in range(3000)]
    Path("old").write_text("".join(lines[1:]))
    Path("new").write_text("".join(lines[:-1]))
    report = run("new --minus old --sample 5 -o changes.csv")
    assert (items(report), report["complete"]) == ({"line 0": 1, "line 2999": -1}, True)
    assert sorted(pd.read_csv("changes.csv")["key"]) == ["line 0", "line 2999"]


def test_norms_and_histograms(run):
    pipe = b"k,n\n2,3\n3,3\n5,-4\n"
    assert run("- --key k --count n --norm 2", pipe=pipe)["estimate"] == 34**0.5
    report = run("- --key k --count n --histogram 5 --domain 8", pipe=pipe)
    assert report["items"][1] == {"first": 2, "last": 3, "height": 3}
    assert "line 4" in run("- --key k --histogram 2 --domain 5", 2, pipe)
    assert run("-")["estimate"] == 0


@pytest.mark.parametrize(("cell", "message"), [("many", "not a number"), ("0.5", "--resolution")])
def test_a_bad_count_is_placed_by_its_line(run, cell, message):
    error = run("- --key name --count n", 2, f"{CSV}x,{cell}\ny,1\n".encode())
    assert "standard input, line 102" in error
    assert message in error
