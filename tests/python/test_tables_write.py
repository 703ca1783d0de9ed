"""Output files, read back by other libraries."""

import csv
import gzip
import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lowdist.tables import check_destinations, read_table, whole_file, write_columns, write_rows


@pytest.fixture
def rewrite(tmp_path):
    def rewrite(content, name="out.csv", **options):
        (tmp_path / "in").write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(tmp_path / "in", **options)
        write_rows(tmp_path / name, table, {"cluster": np.arange(len(table.values))})
        return tmp_path / name

    return rewrite


def csv_text(rows):
    stream = io.StringIO()
    csv.writer(stream).writerows(rows)
    return stream.getvalue()


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_cells_come_out_as_they_went_in(rewrite):
    texts = [
        "007",
        " padded ",
        'say "hi", twice',
        "two\r\nlines",
        "NA",
        "",
        "Zoë 東京",
        "-",
        "a;=b",
    ]
    numbers = ["1.50", "-2", "+3", "1e3", " 007", "-1,234.5", "(4)", ".5", "-0"]
    rows = [[" name", "x"], *map(list, zip(texts, numbers, strict=True))]
    labels = ["cluster", *map(str, range(len(texts)))]
    expected = [[*row, label] for row, label in zip(rows, labels, strict=True)]
    assert csv_rows(rewrite(csv_text(rows))) == expected


def test_formulas_are_made_harmless_in_csv_only(rewrite):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1", '=HYPERLINK("a","b")', "--A1"]
    content = csv_text([["=name", "x"], *([text, -i] for i, text in enumerate(formulas))])
    names, numbers, _ = zip(*csv_rows(rewrite(content)), strict=True)
    assert list(names) == ["'" + text for text in ["=name", *formulas]]
    assert list(numbers[1:]) == [str(-i) for i in range(len(formulas))]
    assert pq.read_table(rewrite(content, "out.parquet"))["=name"].to_pylist() == formulas


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251"])
def test_a_spreadsheet_gets_its_own_dialect_back(rewrite, encoding):
    city = "Москва" if encoding == "cp1251" else "Köln"
    written = rewrite(f"city;x\n{city};-1,5\n".encode(encoding)).read_bytes()
    assert written == f"city;x;cluster\n{city};-1,5;0\n".encode(encoding)


@pytest.mark.parametrize("encoding", ["cp1250", "cp1251", "iso8859_2", "koi8_r", "cp866"])
def test_every_letter_of_an_unnamed_code_page_comes_back(rewrite, encoding):
    letters = bytes(range(128, 256)).decode(encoding, "ignore")
    rows = [f"{letter};{i},5".encode(encoding) for i, letter in enumerate(letters)]
    written = rewrite(b"\n".join([b"n;x", *rows])).read_bytes()
    assert written.split(b"\n")[1:-1] == [b"%s;%d" % (row, i) for i, row in enumerate(rows)]


def test_dropped_rows_stay_with_a_blank_answer(rewrite):
    content = "n,x\na,1.5\nb,\nc,3\n"
    assert rewrite(content, drop_missing=True).read_text() == "n,x,cluster\na,1.5,0\nb,,\nc,3,1\n"
    stored = pq.read_table(rewrite(content, "out.parquet", drop_missing=True)).to_pydict()
    assert stored == {"n": ["a", "b", "c"], "x": [1.5, None, 3], "cluster": [0, None, 1]}


def test_names_are_given_and_never_repeated(rewrite):
    assert rewrite("5 7\n").read_text() == "column1,column2,cluster\n5,7,0\n"
    assert rewrite("x,cluster\n5,7\n").read_text() == "x,cluster,cluster_2\n5,7,0\n"


def test_gzip_and_tabs(rewrite):
    written = rewrite("n,x\na b,1\n", "out.TSV.gz").read_bytes()
    assert gzip.decompress(written) == b"n\tx\tcluster\na b\t1\t0\n"


def test_typed_formats_store_numbers_unless_that_loses_something(rewrite):
    content = "zip,x,count,version,big\n007,1.50,3,1.10,9007199254740993\n120,2,4,1.1,1\n"
    expected = {
        "zip": ["007", "120"],
        "x": [1.5, 2],
        "count": [3, 4],
        "version": ["1.10", "1.1"],
        "big": [9007199254740993, 1],
        "cluster": [0, 1],
    }
    assert pq.read_table(rewrite(content, "out.parquet", columns="zip,x")).to_pydict() == expected
    records = np.load(rewrite(content, "out.npy", columns="zip,x"))
    assert {name: records[name].tolist() for name in records.dtype.names} == expected
    assert np.load(rewrite("x,y\n1.5,2\n3,4\n", "out.npy")).tolist() == [[1.5, 2, 0], [3, 4, 1]]


def test_names_survive_a_npy_file(rewrite):
    assert read_table(rewrite("n,рост\na,1\n", "out.npy")).columns == ["рост", "cluster"]


def test_parquet_columns_keep_their_types(rewrite):
    columns = {"x": pa.array([0.1, 2], pa.float32()), "tags": [["a"], None], "ok": [True, None]}
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream)
    stored = pq.read_table(rewrite(stream.getvalue(), "out.parquet"))
    assert stored.equals(pa.table(columns | {"cluster": [0, 1]}))
    assert csv_rows(rewrite(stream.getvalue()))[1:] == [
        ["0.1", "['a']", "true", "0"],
        ["2", "", "", "1"],
    ]


def test_floats_survive_a_long_csv(tmp_path):
    values = np.random.default_rng(0).normal(size=70_000) * 1e-7
    write_columns(tmp_path / "out.csv", {"row": np.arange(len(values)), "value": values})
    assert np.array_equal(np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[:, 1], values)


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    path.chmod(0o600)

    def write_and_stop():
        with whole_file(path) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_stop()
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    with whole_file(path) as file:
        file.write(b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_the_input_is_never_replaced(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("x\n1\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ["in.csv", "./in.csv", "soft.csv", "hard.csv"]:
        with pytest.raises(ValueError, match="this is the input"):
            write_rows(f"{tmp_path}/{name}", read_table(source), {"cluster": np.zeros(1)})
    assert source.read_text() == "x\n1\n"


def test_impossible_destinations_are_refused(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    for names, message in [
        (["a.csv", "./a.csv"], "two outputs"),
        (["absent/a.csv"], "does not exist"),
        (["folder.csv"], "not a file"),
    ]:
        with pytest.raises(ValueError, match=message):
            check_destinations([f"{tmp_path}/{name}" for name in names], [])
