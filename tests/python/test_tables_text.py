"""Delimited text as people and spreadsheets save it."""

import gzip

import numpy as np
import pytest
from lowdist.tables import _delimited, read_table

CLEAN = "name,x,y\nAda,1.5,-20\nBo,2.25,3000\nCy,4,7\n"
VALUES = [[1.5, -20], [2.25, 3000], [4, 7]]
ROWS = CLEAN.partition("\n")[2]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


SAME_TABLE = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned blanks": "name     x     y\n Ada   1.5   -20 \n  Bo  2.25\t3000\n  Cy     4     7\n",
    "blanks and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": "name;x;y\nAda;1,5;-20\nBo;2,25;3.000\nCy;4;7\n",
    "thousands blanks": "name;x;y\nAda;1,5;-20\nBo;2,25;3\u00a0000\nCy;4;7\n",
    "thousands commas": CLEAN.replace("3000", '"3,000"'),
    "quoted decimal commas": 'name,x,y\nAda,"1,5",-20\nBo,"2,25",3.000\nCy,4,7\n',
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": 'name, x, y\nAda, 1.5, "-20"\nBo, 2.25, "3,000"\nCy, 4, 7\n',
    "all quoted": '"' + CLEAN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "delimiters in text": CLEAN.replace("Ada", '"a,1;2"').replace("Bo", "b;3").replace("Cy", "c;4"),
    "line break in text": CLEAN.replace("Ada", '"Ada\nL."'),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter on rows": "name,x,y\n" + ROWS.replace("\n", ",\n"),
    "trailing delimiter on some": CLEAN.replace("\n", ",\n", 3),
    "title": "Heights, 2024 survey\n\n" + CLEAN,
    "padded title": "Heights,,\n,,\n" + CLEAN,
    "export details": "Rows,3\nExported,2024-01-31\n" + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "comments": '# a, "b\n' * 300 + CLEAN.replace("Bo", "# 1 more\n# a, b, c\nBo"),
    "commented header": "# " + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "groups above names": "Person,Place,\n" + CLEAN,
    "units row": "name,x,y\n,m,kg\n" + ROWS,
    "empty rows": CLEAN.replace("Bo", "\n,,\n   \nBo") + ",,\n\n",
    "footer": CLEAN + '____\n"Source:\nus"\n',
    "padded footer": CLEAN + ",,\nSource: us,,\n",
    "totals": CLEAN + "Total,7.75,2987\n",
    "averages": CLEAN + "Average,2.58,995.67\n",
    "totals and averages": CLEAN + "Total,7.75,2987\nMean,2.58,995.67\n",
    "a total with a long label": CLEAN + "Total (all sites),7.75,2987\n",
    "a total on top": "name,x,y\nTotal,7.75,2987\n" + ROWS,
    "subtotals": "name,x,y\nAda,1.5,-20\nBo,2.25,3000\nSubtotal,3.75,2980\nCy,4,7\nSubtotal,4,7\n",
    "nested subtotals": "name,x,y\nAda,1.5,-20\nA Total,1.5,-20\nBo,2.25,3000\nB Total,2.25,3000\n"
    "North Total,3.75,2980\n\nCy,4,7\nC Total,4,7\nSouth Total,4,7\nGrand Total,7.75,2987\n",
    "subtotals on top": "name,x,y\n合計,3.75,2980\nAda,1.5,-20\nBo,2.25,3000\n合計,4,7\nCy,4,7\n",
    "subtotals in a numeric column": "x,y\n1.5,-20\n2.25,3000\nSub-total,2980\n4,7\nSub-total,7\n",
    "markdown": "|"
    + CLEAN.replace("y\nA", "y\n---,:---,---:\nA").replace(",", "|").replace("\n", "|\n|")[:-1],
    "identifiers": "customerID,x,y\n007,1.5,-20\n912,2.25,3000\n33,4,7\n",
    "compact dates": "date,x,y\n20240131,1.5,-20\n20240201,2.25,3000\n20231231,4,7\n",
    "pandas index": ",name,x,y\n0,Ada,1.5,-20\n1,Bo,2.25,3000\n5,Cy,4,7\n",
    "stacked pandas indexes": ",x,y\n0,1.5,-20\n1,2.25,3000\n0,4,7\n",
    "r row names": '"x" "y"\n"1" 1.5 -20\n"2" 2.25 3000\n"3" 4 7\n',
    "serial dates": "date,x,y\n45301,1.5,-20\n45333,2.25,3000\n45363,4,7\n",
    "earlier answer": "x,y,cluster\n1.5,-20,0\n2.25,3000,1\n4,7,0\n",
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "full-width digits": CLEAN.replace("1.5", "\uff11\uff0e\uff15"),
    "brackets": CLEAN.replace("-20", "(20)"),
    "trailing minus": CLEAN.replace("-20", "20-"),
    "exponents": CLEAN.replace("3000", "+3.0E+03"),
    "units": 'name,x,y\nAda,1.5 kg,-$20\nBo,2.25kg,"$3,000"\nCy,4 kg,$7\n',
    "labels with digits": "name,x,y\n12B,1.5,-20\nP7,2.25,3000\n31.12.1950,4,7\n",
    "colours": "name,x,y\n#ff0000,1.5,-20\n#1,2.25,3000\n#N/A,4,7\n",
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_each_way_of_saving_a_table_gives_the_same_numbers(read, content):
    table = read(content, answers=["cluster"])
    assert table.values.tolist() == VALUES
    assert table.columns == ["x", "y"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("start", ["", "# note\n"])
def test_common_encodings_need_no_option(read, encoding, start):
    table = read((start + "Größe,Doña €\n1,2\n3,5\n").encode(encoding))
    assert table.columns == ["Größe", "Doña €"]
    assert any("--encoding" in notice for notice in table.notices) == (encoding == "cp1252")


def test_other_encodings_are_named(read):
    content = "рост,вес\n1,2\n".encode("cp1251")
    assert read(content, encoding="cp1251").columns == ["рост", "вес"]
    with pytest.raises(ValueError, match="another --encoding"):
        read(content, encoding="utf-8")
    with pytest.raises(ValueError, match="not a known encoding"):
        read(content, encoding="klingon")


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("1,2,3\n4,5,7\n", [[1, 2, 3], [4, 5, 7]]),
        ("0,1,2\n3,4,5\n", [[0, 1, 2], [3, 4, 5]]),
        ("0,1\n5,3\n", [[0, 1], [5, 3]]),
        ("0\n1.5\n3\n", [[0], [1.5], [3]]),
        ("1990,5\n1991,7\n", [[1990, 5], [1991, 7]]),
        ("1990\n1975\n", [[1990], [1975]]),
        ("Ada,1\nBo,2\n", [[1], [2]]),
        ("1,5;2,5\n3,5;4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("1,5 2,5\n3,5 4,5\n", [[1.5, 2.5], [3.5, 4.5]]),
        ("12 Main St,1,2\n14 Elm Rd,3,5\n", [[1, 2], [3, 5]]),
        ("1, 2.5, 3\n4, 5.5, 7\n", [[1, 2.5, 3], [4, 5.5, 7]]),
        ("Ada 1,5 2,5\nBo 3,25 4\n", [[1.5, 2.5], [3.25, 4]]),
        ("Ada 1,5 2,5\nBo 3,25 4,5\n", [[1.5, 2.5], [3.25, 4.5]]),
        ("1,5 2,5 a\n3,25 4,5 b\n", [[1.5, 2.5], [3.25, 4.5]]),
        ("Site 1,5,3\nSite 2,7,4\n", [[5, 3], [7, 4]]),
        ("Ada,1\nBo,2\nCy,9\nTotal Energies,4\n", [[1], [2], [9], [4]]),
        ("1.e+00 2.\n3.e-01 4.\n", [[1, 2], [0.3, 4]]),
        ("3,4", [[3, 4]]),
        ("1,1\n2,2\n3,3\n", [[1, 1], [2, 2], [3, 3]]),
    ],
)
def test_a_file_without_a_header_keeps_its_first_row(read, content, values):
    table = read(content)
    assert table.values.tolist() == values
    assert "no header" in table.notices[0]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("sample no,x\nSample 1,5\nSample 2,7\n", ["x"]),
        ("value\n1\n2\n", ["value"]),
        ("Total value\n1\n2\n", ["Total value"]),
        ("0,1\n0.5,1.5\n2.5,0.1\n", ["0", "1"]),
        (",0,1\n0,0.5,1.5\n1,2.5,0.1\n", ["0", "1"]),
        ("0,1,2,3,4,5\n9,0,0,3,1,1\n4,4,0,7,1,2\n", list("012345")),
        ("land,2020,2021\nA,5,7\nB,6,1\n", ["2020", "2021"]),
        ("x,2020\n5,7\n6,1\n", ["x", "2020"]),
        ("x,x,\n5,7,1\n6,1,4\n", ["x", "x_2", "column3"]),
        ('"height\n(m)",y\n5,7\n6,1\n', ["height (m)", "y"]),
        ("# x y\n5 7\n6 1\n", ["x", "y"]),
        ("# of rooms,y\n5,7\n6,1\n", ["# of rooms", "y"]),
    ],
)
def test_headers_are_recognised(read, content, columns):
    table = read(content)
    assert (table.columns, len(table.values)) == (columns, 2)


DROP = {"drop_missing": True}
REFUSALS = [
    (
        'x,y\n"91,157",1\n"2,500",2\n',
        ['line 2, column "x": "91,157"', "--decimal"],
        {"decimal": "."},
        [[91157, 1], [2500, 2]],
    ),
    (
        "x;y\n1;1.234\n2;5.678\n",
        ['line 2, column "y": "1.234"', "--decimal"],
        {"decimal": ","},
        [[1, 1234], [2, 5678]],
    ),
    ("x\n1,5\n2,25\n", ['line 2: "1,5"', "--delimiter"], {"delimiter": ";"}, [[1.5], [2.25]]),
    ("x\n1,5\n2,25\n", ["--delimiter"], {"delimiter": ","}, [[1, 5], [2, 25]]),
    (
        "x,y\n1,5,2,5\n3,5,4,5\n",
        ["line 1", "2 fields", "--header none"],
        {"header": "none"},
        [[1, 5, 2, 5], [3, 5, 4, 5]],
    ),
    ("0,1,2\n5,3,9\n", ["line 1", "--header 1 or --header none"], {"header": 1}, [[5, 3, 9]]),
    ("Site 1,5\nSite 2,7\n", ["blanks or commas"], {"delimiter": ","}, [[5], [7]]),
    ("Ada 1,5\nBo 2,7\n", ["line 1", "--delimiter space"], {"delimiter": " "}, [[1.5], [2.7]]),
    (
        "year,x\nAll,9\n1990,4\n1991,5\n",
        ["--first-line 3"],
        {"first_line": 3},
        [[1990, 4], [1991, 5]],
    ),
    ("3,5\n1,05\n", ["one number or two"], {"delimiter": ";"}, [[3.5], [1.05]]),
    ("0,1,2\n5,3,9\n", ["--header none"], {"header": "none"}, [[0, 1, 2], [5, 3, 9]]),
    (
        "x,y\n1,2\n\n3,\n4,5\n",
        ['line 4, column "y"', "empty", "--drop-missing"],
        DROP,
        [[1, 2], [4, 5]],
    ),
    ("n,x\nA,\nB,1\nC,2\n", ['line 2, column "x"'], DROP, [[1], [2]]),
    ("n,x\nA,1\nB,2\nC,\n", ['line 4, column "x"'], DROP, [[1], [2]]),
    ("x,y\n1,2\nNaN,3\n4,5\n", ['line 3, column "x": "NaN"'], DROP, [[1, 2], [4, 5]]),
    ("x\n#DIV/0!\n1\n2\n", ['line 2, column "x": "#DIV/0!"'], DROP, [[1], [2]]),
    (
        "x\noops\n1\n2\n",
        ['line 2, column "x": "oops"', "--first-line 3"],
        {"first_line": 3},
        [[1], [2]],
    ),
    (
        "x,y\n1,2\n-inf,3\n4,5\n",
        ['line 3, column "x": "-inf"', "--missing=-inf"],
        {"missing": ["-inf"], **DROP},
        [[1, 2], [4, 5]],
    ),
    (
        "n,x\nA,ca. 3\nB,1\nC,2\n",
        ['line 2, column "x": "ca. 3"'],
        {"missing": ["ca. 3"], **DROP},
        [[1], [2]],
    ),
    (
        "year,x\n1990,oops\n1991,1\n1992,2\n",
        ['line 2, column "x": "oops"'],
        {"exclude": "x"},
        [[1990], [1991], [1992]],
    ),
    ('n,x\n"A\nB",1\nC,?\nD,2\n', ['line 4, column "x": "?"'], DROP, [[1], [2]]),
    (
        "x,y\n5 kg,1\n300 g,2\n7 kg,3\n",
        ['line 3, column "x": "300 g"', '"kg"'],
        {"exclude": "x"},
        [[1], [2], [3]],
    ),
    (
        "x;y\n1.5;1\n2,5;2\n3.5;3\n",
        ['line 3, column "x": "2,5"', "--decimal"],
        {"exclude": "x"},
        [[1], [2], [3]],
    ),
    ("x,y\n1,2\n3,4\n5\n", ["line 4", "1 field", "--drop-missing"], DROP, [[1, 2], [3, 4]]),
    (
        "x,y\n1,2\n3,4\n5,6,7\n",
        ["line 4", "3 fields", "--last-line"],
        {"last_line": 3},
        [[1, 2], [3, 4]],
    ),
    (
        "x,y\n1,2\nx,y\n3,4\n5,6\n",
        ['line 3, column "x": "x"'],
        {"missing": ["x", "y"], **DROP},
        [[1, 2], [3, 4], [5, 6]],
    ),
    ('x,n\n1,a\n2,"b\n3,c\n', ["line 3", "not closed"], {"last_line": 2}, [[1]]),
    (
        "x\n1\n2\n3\n4\n5\n6\n21\n",
        ["line 8", "sum", "--last-line 7"],
        {"last_line": 8},
        [[1], [2], [3], [4], [5], [6], [21]],
    ),
    (
        "t,x\n1700000000000000000,1\n1700000000000000001,2\n",
        ['line 3, column "t"', "2^53"],
        {"exclude": "t"},
        [[1], [2]],
    ),
]


@pytest.mark.parametrize(("content", "facts", "remedy", "values"), REFUSALS)
def test_a_refusal_names_the_cause_and_an_option_settles_it(read, content, facts, remedy, values):
    with pytest.raises(ValueError, match=r"data\.csv") as refusal:
        read(content)
    for fact in facts:
        assert fact in str(refusal.value)
    assert read(content, **remedy).values.tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n \n", "no rows"),
        ("x,y\n", "no rows"),
        ("a,b\nc,d\n", "no numeric column"),
        ("x,y\n1,\n,2\n", "Every row has a gap"),
        (b"PK\x03\x04rest", "workbook"),
        ('{"x": 1}\n', "JSON"),
        ("x,y\n1,2\n".encode("utf-16-le"), "--encoding"),
        (gzip.compress(CLEAN.encode())[:-9], "truncated"),
    ],
)
def test_files_without_usable_rows_are_refused(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, drop_missing=True)


def test_everything_skipped_is_reported(read):
    table = read(
        "Title\nname,x,z\nA,1,\n\nB,,\nC,-999.0,\nD,4,\nSource: us\n", missing=["-999"], **DROP
    )
    assert table.values.tolist() == [[1], [4]]
    assert table.left_out == {"name": "text", "z": "empty"}
    assert (table.dropped, table.rows.tolist()) == (2, [0, 3])
    assert table.where(1, 0).endswith('line 7, column "x"')
    for fact in ['"Title"', "1 empty row (line 4)", '"Source: us"', "Dropped 2 incomplete rows"]:
        assert fact in " ".join(table.notices)


@pytest.mark.parametrize(
    ("first", "doubt"),
    [(1, "counts the rows"), (45301, "dates"), (20240101, "dates"), (17 * 10**11, "Unix times")],
)
def test_a_doubtful_column_is_used_with_a_notice(read, first, doubt):
    table = read("key,x\n" + "".join(f"{first + i},{i * i}\n" for i in range(11)))
    assert table.columns == ["key", "x"]
    (notice,) = table.notices
    assert doubt in notice
    assert "--exclude key" in notice


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({"columns": "C,a"}, ["c", "a"]),
        ({"columns": ["b, total"]}, ["b, total"]),
        ({"columns": "b, total,a"}, ["b, total", "a"]),
        ({"columns": "2:c"}, ["b, total", "c"]),
        ({"columns": "c:"}, ["c", "1"]),
        ({"columns": "1"}, ["1"]),
        ({"exclude": "a:c"}, ["1"]),
    ],
)
def test_columns_are_chosen_by_name_number_or_range(read, options, columns):
    assert read('a,"b, total",c,1\n5,6,7,9\n', header=1, **options).columns == columns


def test_wrong_columns_are_explained(read):
    with pytest.raises(ValueError, match=r'no column "nme"\. Did you mean "name"'):
        read(CLEAN, columns="nme")
    with pytest.raises(ValueError, match='line 2, column "name": "Ada" is not a number'):
        read(CLEAN, columns="name,x")


@pytest.mark.parametrize(
    "header", ["size,lon,lat", "size,Longitude (°),LATITUDE", "size,pickup_lng,pickupLat"]
)
def test_latitude_and_longitude_are_found_by_name(read, header):
    assert read(f"{header}\n5,2.5,48\n", geographic=True).values.tolist() == [[48, 2.5]]


def test_two_pairs_of_coordinates_need_a_choice(read):
    content = "from_lat,from_lon,to_lat,to_lon\n1,2,3,5\n"
    with pytest.raises(ValueError, match="--columns LATITUDE,LONGITUDE"):
        read(content, geographic=True)
    assert read(content, geographic=True, columns="to_lon,to_lat").values.tolist() == [[3, 5]]


def test_a_long_file_is_read_exactly_and_checked_to_its_end(read):
    values = np.random.default_rng(0).normal(size=(40_000, 3)) * [1e-9, 1, 1e9]
    content = "a,b,c\n" + "".join(f"{a!r},{b!r},{c!r}\n" for a, b, c in values.tolist())
    assert np.array_equal(read(content).values, values)
    with pytest.raises(ValueError, match='line 40002, column "b": "x"'):
        read(content + "1,x,3\n")


def test_codes_with_leading_zeros_are_used_with_one_notice(read):
    table = read("zip,site_id,x\n01234,7,0.5\n90210,7,0.25\n")
    assert table.values.tolist() == [[1234, 7, 0.5], [90210, 7, 0.25]]
    (notice,) = table.notices
    assert "codes: zip, site_id" in notice


def test_a_named_coordinate_is_not_replaced_by_another_column(read):
    with pytest.raises(ValueError, match='line 2, column "lon": "2 E" is not a number'):
        read("lat,lon,people\n48,2 E,9\n", geographic=True)
    assert read('lat,lon,people\n48,2,"2,100"\n', geographic=True).values.tolist() == [[48, 2]]


def test_x_is_longitude_unless_the_user_gives_an_order(read):
    assert read("X,Y\n2,48\n", geographic=True).values.tolist() == [[48, 2]]
    assert read("X,Y\n2,48\n", geographic=True, columns="X,Y").values.tolist() == [[2, 48]]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["a", '"a, b"'])
def test_only_the_end_of_a_long_file_with_a_footer_takes_the_slow_way(read, monkeypatch, end, name):
    def split_slowly(file, body, layout):
        sizes.append(body.count(b"\n"))
        return original(file, body, layout)

    sizes, original = [], _delimited._split_irregular
    monkeypatch.setattr(_delimited, "_split_irregular", split_slowly)
    lines = ["n,x,y", *(f"{name},{i / 2},{-i}" for i in range(500)), "b,1", "c,2,3", "Source: us"]
    with pytest.raises(ValueError, match="line 502: the row has 2 fields"):
        read(end.join(lines))
    table = read(end.join(lines), **DROP)
    assert table.values.tolist() == [[i / 2, -i] for i in range(500)] + [[2, 3]]
    assert table.where(500).endswith("line 503")
    assert max(sizes) <= 50


def test_a_quoted_cell_may_span_the_last_fifty_lines(read):
    table = read("x,note\n" + "1.5,a\n" * 500 + '2,"' + "b\n" * 60 + '"\n3,c\n')
    assert table.values.ravel().tolist() == [1.5] * 500 + [2, 3]


@pytest.mark.parametrize(
    ("rows", "values", "notice"),
    [
        ("A,1 B,2 Subtotal,3 C,7", [1, 2, 7], "Skipped 1 row of totals (line 4)."),
        ("A,1 B,2 Subtotal,4 C,7", [1, 2, 4, 7], "labelled like a total: line 4."),
        ("A,1 B,2 Total_Energies,4 C,7", [1, 2, 4, 7], None),
        ("A,1 B,2 Total_Energies,3 C,7", [1, 2, 3, 7], None),
        ("A,1 Total,1 B,2 Total,5 C,7 Total,3 D,9", [1, 1, 2, 5, 7, 3, 9], "line 3, 5, 7."),
        ("Esso,48.85 Total,48.86 Avia,48.87", [48.85, 48.86, 48.87], "like a total: line 3."),
        ("A,-99 B,2 C,-99", [-99, 2, -99], "pass --missing=-99 --drop-missing."),
        ("A,-99 B,-2 C,-99", [-99, -2, -99], None),
    ],
)
def test_rows_and_cells_that_may_not_be_data_are_pointed_out(read, rows, values, notice):
    table = read("name,x\n" + rows.replace(" ", "\n"))
    assert table.values.ravel().tolist() == values
    assert [notice in told for told in table.notices] == [True] * bool(notice)


def test_a_name_is_refused_where_there_is_no_header(read):
    with pytest.raises(ValueError, match=r'number from 1 to 3\. The first row is "Ada, 1\.5, -20"'):
        read(ROWS, columns="x")


@pytest.mark.parametrize("missing", ["-20", -20, [-20.0], ("-20", "none")])
def test_a_lone_code_or_amount_needs_no_list(read, missing):
    table = read("x,price\n2,-20\n0,2\n", amounts="price", missing=missing, drop_missing=True)
    assert (table.values.tolist(), table.amounts["price"].values.tolist()) == ([[0]], [[2]])
