"""Every format that lowdist defines has a version, a section of the docs and a stored sample."""

import gzip
import re
import struct
from pathlib import Path

import lowdist as ld
import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
STORED = Path(__file__).with_name("stored")
LOADERS = {
    "connectivity": ld.graph.Connectivity.load,
    "distance oracle": ld.graph.DistanceOracle.load,
    "index": ld.Index.load,
    "projection": ld.Projection.load,
    "stream sketch": ld.stream.load,
}


def test_each_format_is_documented_and_its_samples_open(tmp_path):
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]*"))
    defined = set(re.findall(r'FileKind \w+\{"(.+)", (\d+)\}', source))
    manual = (ROOT / "docs" / "file-format.md").read_text()
    assert set(re.findall(r"(?m)^## `(.+)`, version (\d+)$", manual)) == defined
    opened = set()
    for path in STORED.glob("*.lowdist*"):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        padded, version = struct.unpack_from("<20sI", data, 8)
        kind = padded.rstrip(b"\0").decode()
        (tmp_path / path.stem).write_bytes(data)
        LOADERS[kind](tmp_path / path.stem)
        opened.add((kind, str(version)))
    assert opened == defined


@pytest.mark.parametrize("method", ["hadamard", "gaussian", "sparse"])
@pytest.mark.parametrize("columns", [20, 600])
def test_a_stored_projection_is_still_the_same_map(method, columns):
    # Its file has only a seed, so new images would silently differ from those that users keep.
    projection = ld.Projection.load(STORED / f"projection-1-{method}-{columns}.lowdist")
    expected = np.load(STORED / "projection-1-images.npz")[f"{method}-{columns}"]
    rows = np.sin(np.arange(2.0 * columns)).reshape(2, columns)
    np.testing.assert_allclose(projection(rows), expected, atol=1e-5)
