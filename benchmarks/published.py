"""Published inputs that no package brings. Their gzipped files go in the cache by hand."""

import gzip
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks import environment


class Absent(Exception):
    pass


def _text(name: str) -> str:
    path = environment.cache() / "published" / name
    if not path.exists():
        raise Absent(f"it needs {path}")
    return gzip.decompress(path.read_bytes()).decode()


def rl(rng: Generator, rows: int, columns: int) -> NDArray[Any]:
    """One of TSPLIB's circuit boards (Reinelt 1991), such as rl5934."""
    numbers = _text(f"rl{rows}.tsp.gz").partition("NODE_COORD_SECTION")[2].replace("EOF", "")
    return np.array(numbers.split(), float).reshape(-1, 3)[:, 1:].copy()


def bunny(rng: Generator, rows: int, columns: int) -> NDArray[Any]:
    """The vertices of the Stanford Bunny (Turk and Levoy 1994)."""
    lines = _text("bun_zipper.ply.gz").partition("end_header\n")[2].splitlines()
    return np.loadtxt(lines[:rows], usecols=range(3))


def adult(rng: Generator, rows: int, columns: int) -> NDArray[Any]:
    """The Adult census (Becker and Kohavi 1996): six standardized columns, and sex by race."""
    cells = np.loadtxt(_text("adult.data.gz").splitlines(), str, delimiter=",", max_rows=rows)
    numbers = cells[:, [0, 2, 4, 10, 11, 12]].astype(float)
    groups = np.unique(cells[:, [9, 8]], axis=0, return_inverse=True)[1]
    return np.column_stack([(numbers - numbers.mean(axis=0)) / numbers.std(axis=0), groups])


def facebook(rng: Generator, rows: int, columns: int) -> NDArray[Any]:
    """The edges of SNAP's ego-Facebook graph (McAuley and Leskovec 2012)."""
    return np.loadtxt(_text("facebook_combined.txt.gz").splitlines(), np.int64, max_rows=rows)


def california(rng: Generator, rows: int, columns: int) -> NDArray[Any]:
    """The ends and the lengths, in millionths, of California's roads (Li and others 2005)."""
    roads = np.loadtxt(_text("cal.cedge.gz").splitlines(), max_rows=rows)
    whole: NDArray[Any] = np.rint(roads[:, 1:] * [1, 1, 1e6]).astype(np.int64)
    return whole
