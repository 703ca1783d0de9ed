"""Each reader of users' tables either reads a mutated file or refuses it in its own words.

LOWDIST_FUZZ_SCALE multiplies the rounds. The C++ tests fuzz the saved formats in the same way.
"""

import gzip
import os
import random
import re

import numpy as np
import pytest
from lowdist import tables
from test_tables_binary import WHOLE

SCALE = int(os.environ.get("LOWDIST_FUZZ_SCALE", "1"))
TEXTS = {
    "plain.csv": b"u,v,weight\n1,2,0.5\n2,3,1e3\n3,1,-4\n4,4,7\n",
    "quoted.csv": b'\xef\xbb\xbfu,v,weight\r\n"a,b",2,"$1,200"\r\n"c\n""d",3,(4)\r\ne,4,5%\r\n',
    "export.csv": b"Report\n\nu;v;weight\n\xe9;1;1.234,5\nb;2;2,5\nc;3;3\nTotal;6;1.240\n\nEnd\n",
    "spaces.txt": b"# comment\n1  2 0.5\n2  3 1.5\n10 4 2\n",
    "wide.tsv": "u\tv\tweight\n1\t2\t3 kg\n4\t5\t6 kg\n".encode("utf-16"),
}
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"#'(),-.09:;<>[]eLOSUV\x80\xff"),
    *b"0 -1 1e999 nan NA 4294967296 18446744073709551616 \xc2\xb2 \xff\xff\xff\x7f True".split(),
    *b"list float uchar vertex element property '<U0' '|S9' '<f2' '|b1' '<M8' (2,) ()".split(),
    bytes(4),
    b"9" * 400,
]


def mutated(content, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        pattern = rng.choice([rb"(?s).", rb"", rb"\d+|[a-z]+|'[^']*'", rb".*\n"])
        spans = [match.span() for match in re.finditer(pattern, content)] or [(0, 0)]
        (start, end), other = rng.choice(spans), slice(*rng.choice(spans))
        piece = rng.choice([b"", rng.randbytes(1), content[other], *rng.choices(PIECES, k=2)])
        content = content[:start] + piece + content[end:]
    return content


def as_numbers(path):
    table = tables.read_table(path, drop_missing=True)
    assert table.values.shape == (len(table.rows), len(table.columns))
    assert np.isfinite(table.values).all()
    tables.write_rows(path.with_name("out.csv"), table, {"answer": table.rows})


def as_edges(path):
    edges = tables.read_edges(path, tables.TextOptions())
    assert edges.table.values.max() < len(edges.names)


def as_strings(path):
    strings = tables.read_strings(path, "1", tables.TextOptions())
    assert len(strings.values) == len(strings.rows)


def as_updates(path):
    for key, count in ((None, None), ("1", "3")):
        reader = tables.UpdateReader(key, count, tables.TextOptions(), None, lambda _: None)
        with path.open("rb") as file:
            assert all(len(updates.keys) for updates in reader.read(str(path), file))


CASES = [
    *((name, as_numbers) for name in WHOLE if "parquet" not in name),
    *((name, as_edges) for name in ("records.npy", "int.npy", "little.PLY")),
    *((name, read) for name in TEXTS for read in (as_numbers, as_edges, as_strings, as_updates)),
]


@pytest.mark.parametrize(("name", "read"), CASES)
def test_a_mutated_table_is_read_or_refused(name, read, tmp_path):
    rng, path, rounds = random.Random(name + read.__name__), tmp_path / name, 25 * SCALE
    refusals = []
    for _ in range(rounds):
        content = mutated((WHOLE | TEXTS)[name], rng)
        if rng.random() < 0.1:
            packed = gzip.compress(content, mtime=0)
            content = rng.choice([packed, mutated(packed, rng)])
        path.write_bytes(content)
        try:
            read(path)
        except Exception as error:
            refusals.append((error, content))
    # The libraries' errors do not name the file, and mean nothing to a user.
    assert not [
        (error, content)
        for error, content in refusals
        if type(error) is not ValueError or name not in str(error)
    ]
