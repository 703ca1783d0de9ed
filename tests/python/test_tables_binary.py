"""The binary formats and PLY, whole and damaged."""

import gzip
import io
import struct
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lowdist.tables import read_table

POINTS = np.array([[0, 0, 1], [3, 4, 1], [3, 16, 2], [11, 31, 2]])


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def npy_header(shape):
    stream = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue()


def idx(code, shape, payload):
    return bytes([0, 0, code, len(shape)]) + struct.pack(f">{len(shape)}I", *shape) + payload


def vecs(kind):
    return b"".join(struct.pack(f"<i3{kind}", 3, *row) for row in POINTS)


def ply(form, vertices=4, faces=2):
    header = (
        f"ply\nformat {form} 1.0\ncomment test\nelement vertex {vertices}\nproperty uchar red\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {faces}\nproperty list uchar int vertex_indices\nend_header\n"
    ).encode()
    if form == "ascii":
        rows = "".join(f"255 {x} {y} {z} \n" for x, y, z in POINTS)
        return header + f"{rows}3 0 1 2\n4 0 1 2 3\n".encode()
    order = "<" if "little" in form else ">"
    rows = b"".join(struct.pack(f"{order}B3f", 255, *row) for row in POINTS)
    return header + rows + struct.pack(f"{order}B3iB4i", 3, 0, 1, 2, 4, 0, 1, 2, 3)


def parquet(**columns):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream)
    return stream.getvalue()


WHOLE = {
    "int.npy": npy(POINTS),
    "fortran.npy": npy(np.asfortranarray(POINTS, np.float32)),
    "big-endian.npy": npy(POINTS.astype(">f8")),
    "cube.npy": npy(np.asfortranarray(POINTS.reshape(4, 3, 1))),
    "records.npy": npy(np.rec.fromarrays([list("abcd"), *POINTS.T], names="n,x,y,z")),
    "images-idx3-ubyte": idx(0x08, (4, 3, 1), POINTS.astype("u1").tobytes()),
    "floats.idx": idx(0x0D, (4, 3), POINTS.astype(">f4").tobytes()),
    "points.fvecs": vecs("f"),
    "points.bvecs": vecs("B"),
    "text.ply": ply("ascii"),
    "little.PLY": ply("binary_little_endian"),
    "big.ply": ply("binary_big_endian"),
    "columns.parquet": parquet(
        code=["007"] * 4, x=POINTS[:, 0], y=POINTS[:, 1] * 1.0, z=[Decimal(n) for n in (1, 1, 2, 2)]
    ),
    "vectors.parquet": parquet(id=[9, 8, 7, 6], embedding=(POINTS * 1.0).tolist()),
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content)
        return read_table(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("name", WHOLE)
def test_every_format_gives_the_points_gzipped_or_not(read, name):
    assert read(name, WHOLE[name]).values.tolist() == POINTS.tolist()
    assert read(name + ".gz", gzip.compress(WHOLE[name])).values.tolist() == POINTS.tolist()


@pytest.mark.parametrize("name", ["int.npy", "floats.idx", "text.ply", "columns.parquet"])
def test_formats_are_known_by_their_first_bytes(read, name):
    assert read("nameless", WHOLE[name]).values.tolist() == POINTS.tolist()


@pytest.mark.parametrize("name", ["fortran.npy", "floats.idx", "points.fvecs", "big.ply"])
def test_single_precision_is_not_widened(read, name):
    assert read(name, WHOLE[name]).values.dtype == np.float32


@pytest.mark.parametrize("name", WHOLE)
def test_a_file_cut_anywhere_is_refused(read, name):
    content = WHOLE[name]
    for size in range(0, len(content) - 1, 7 if "parquet" in name else 1):
        if "vecs" in name and size and size % (len(content) // 4) == 0:
            continue  # A shorter list of whole vectors.
        with pytest.raises(ValueError, match=name):
            read(name, content[:size])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npy", npy(POINTS + 1j), "complex128"),
        ("a.npy", npy(POINTS.astype(object)), "object"),
        ("a.npy", npy(np.zeros((0, 3))), "no data"),
        ("a.npy", npy(POINTS) + b"more", "more data"),
        ("a.npy", npy(np.array([[1, 2], [3, np.nan]])), 'row 1, column "column2": "nan"'),
        ("a.npy", npy(1700000000000000000 + np.arange(3)), r"row 1.*2\^53"),
        ("a.npy", npy(POINTS).replace(b"(4, 3), }   ", b"(4, True), }"), "more data"),
        ("a.npy", WHOLE["records.npy"].replace(b"a\0\0\0", b"\xff" * 4), "not Unicode"),
        ("a.parquet", parquet(name=[1]).replace(b"name", b"\xffame"), "damaged"),
        ("a.fvecs", vecs("f") + struct.pack("<i3f", 2, 0, 0, 0), "row 4 announces 2"),
        ("a.ply", ply("ascii", vertices=3), "more lines"),
        ("a.ply", ply("ascii").replace(b"3 16", b"3 oops"), 'line 14, column "y": "oops"'),
        ("a.parquet", parquet(x=[1, None, 3]), 'row 1, column "x".*--drop-missing'),
        ("a.parquet", parquet(v=[[1.0, 2.0], [3.0]]), 'row 1, column "v".*has 1 values'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_content_is_named(read, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(name, content)


def test_arrays_take_columns_and_missing_codes(read):
    array = np.array([[1, 2, 3], [4, -99.9, 6], [7, 8, np.nan]], np.float32)
    table = read("a.npy", npy(array), columns="1:2", missing=["-99.9"], drop_missing=True)
    assert table.values.tolist() == [[1, 2], [7, 8]]
    assert read("a.npy", npy(np.array([1, 2, 4]))).values.tolist() == [[1], [2], [4]]
    assert read("a.ply", ply("ascii"), columns="red").values.tolist() == [[255]] * 4


ABSURD = {
    "huge.npy": npy_header((10**12, 784)) + bytes(64),
    "large.npy": npy_header((10**8, 3)) + bytes(64),
    "negative.npy": npy_header((-1, 3)) + bytes(64),
    "flat.npy": npy_header((10**15, 0)),
    "header.npy": b"\x93NUMPY\x02\x00\xff\xff\xff\xff{",
    "huge-idx3-ubyte": idx(0x08, (2**32 - 1,) * 3, bytes(64)),
    "huge.fvecs": struct.pack("<i", 2**31 - 1) + bytes(64),
    "negative.fvecs": struct.pack("<i", -1) + bytes(64),
    "vertices.ply": ply("ascii", vertices=10**30),
    "binary.ply": ply("binary_little_endian", vertices=10**10),
    "faces.ply": ply("binary_little_endian", faces=10**12),
    # So much compressed data could hold what the header announces.
    "plausible.npy": npy_header((10**8, 3)) + np.random.default_rng(0).bytes(3_000_000),
}
UNDER_A_MEMORY_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
from lowdist.cli import main
print(*(main(["cluster", path, "-k", "2"]) for path in sys.argv[1:]))
"""


def test_absurd_sizes_are_refused_within_a_memory_cap(tmp_path):
    for name, content in ABSURD.items():
        (tmp_path / name).write_bytes(content)
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(content, 1))
    paths = sorted(tmp_path.iterdir())
    command = [sys.executable, "-c", UNDER_A_MEMORY_CAP, *paths]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["2"] * len(paths)
    for path, line in zip(paths, run.stderr.splitlines(), strict=True):
        assert line.startswith(f"lowdist: error: {path}: the ")


def test_lists_of_integers_are_read_on_request(tmp_path):
    pq.write_table(pa.table({"codes": [[1, 2], [3, 5]], "x": [7, 9]}), tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").columns == ["x"]
    assert read_table(tmp_path / "a.parquet", columns="codes").values.tolist() == [[1, 2], [3, 5]]


@pytest.mark.skipif(np.dtype(np.longdouble).itemsize == 8, reason="long double is float64 here")
def test_long_doubles_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((2, 2), np.longdouble))
    with pytest.raises(ValueError, match="Save it as float64"):
        read_table(tmp_path / "a.npy")
