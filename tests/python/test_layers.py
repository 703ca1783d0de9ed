"""The includes follow the layers of docs/architecture.md."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

# Each shared layer, lowest first, with the public headers that it defines.
SHARED = {
    "core": "error fingerprint metric point_sets points run sparse strings",
    "kernels": "",
    "sketch": "hash_family projection",
    "neighbors": "knn",
}
# `distributed` runs two solvers on blocks, in a way that their public headers do not offer.
DOORS = {"distributed": {"facility/solve.h", "linkage/raw_tree.h", "linkage/tree_options.h"}}
# The only paths that may include a library or a facility.
OWNERS = {
    r"oneapi/|tbb/|thread$": "src/core/executor.",
    r"cblas\.h|\w*intrin\.h|arm_neon\.h": "src/kernels/",
    r"hwy/|(unsupported/)?Eigen/|fmt/": "src/",
    r"nanobind/|Python\.h": "bindings/",
    r"random$": "src/core/file_format.cpp",  # It names partial files, which no seed may decide.
}


def is_allowed(path, header):
    """Whether the file at `path` may include `header`, which has its quotes or brackets."""
    name = header[1:-1]
    if header.startswith("<"):
        return all(path.startswith(owner) for use, owner in OWNERS.items() if re.match(use, name))
    top, folder = path.split("/")[:2]
    source = name.split("/")[0]
    if top != "src":
        return source == "lowdist" or (top == "bindings" and "/" not in name)
    usable = list(SHARED)[: list(SHARED).index(folder) + 1] if folder in SHARED else list(SHARED)
    if source == "lowdist":
        return folder not in SHARED or Path(name).stem in " ".join(map(SHARED.get, usable)).split()
    return source in [folder, *usable] or name in DOORS.get(folder, ())


def test_no_include_goes_against_the_layers():
    includes = [
        (path.relative_to(ROOT).as_posix(), header)
        for top in ("include", "src", "bindings")
        for path in sorted((ROOT / top).rglob("*"))
        if path.suffix in (".h", ".cpp", ".cu", ".cuh")
        for header in re.findall(r'^#\s*include\s*([<"].*?[>"])', path.read_text(), re.MULTILINE)
    ]
    assert len(includes) > 1000
    assert [include for include in includes if not is_allowed(*include)] == []


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("src/sketch/screen.h", '"neighbors/index.h"'),
        ("src/neighbors/index.h", '"lowdist/spanning_tree.h"'),
        ("src/embed/cube.cpp", '"search/marks.h"'),
        ("src/distributed/cut.cpp", '"linkage/forest.h"'),
        ("src/graph/spanner.cpp", "<random>"),
        ("src/stream/plan.cpp", "<oneapi/tbb/task_group.h>"),
        ("src/regress/gram.cpp", "<cblas.h>"),
        ("include/lowdist/knn.h", '"core/basics.h"'),
        ("include/lowdist/knn.h", "<Eigen/Core>"),
        ("bindings/knn.cpp", '"neighbors/index.h"'),
    ],
)
def test_a_wrong_include_is_caught(path, header):
    assert not is_allowed(path, header)
