"""The inputs. `load("gaussian-1000000x3")` makes one; a name is FAMILY-ROWSxCOLUMNS."""

import gzip
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks import environment, published

Array = NDArray[Any]

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
DICTIONARY = Path("/usr/share/dict/american-english-huge")  # Debian's wamerican-huge


def uniform(rng: Generator, rows: int, columns: int) -> Array:
    return rng.random((rows, columns))


def gaussian(rng: Generator, rows: int, columns: int) -> Array:
    return rng.standard_normal((rows, columns))


def decaying(rng: Generator, rows: int, columns: int) -> Array:
    """Gaussian, with the variance 1 / j in column j, so that no rank is a natural place to stop."""
    points = gaussian(rng, rows, columns)
    points /= np.sqrt(np.arange(1, columns + 1))
    return points


def clustered(rng: Generator, rows: int, columns: int) -> Array:
    """30 round clusters of unequal widths in a cube of side 100, and 5% uniform noise."""
    centers, widths = rng.uniform(0, 100, (30, columns)), rng.uniform(0.5, 3, (30, 1))
    cluster = rng.integers(30, size=rows)
    points: Array = centers[cluster] + widths[cluster] * gaussian(rng, rows, columns)
    noise = rng.random(rows) < 0.05
    points[noise] = rng.uniform(0, 100, (noise.sum(), columns))
    return points


def sheets(rng: Generator, rows: int, columns: int) -> Array:
    """Like embeddings: 50 overlapping float32 clusters, each near a 20-dimensional plane."""
    cluster = rng.integers(50, size=rows)
    points = 0.1 * rng.standard_normal((rows, columns), np.float32)
    for chosen in (np.flatnonzero(cluster == label) for label in range(50)):
        plane, center = gaussian(rng, 20, columns) / 20**0.5, 0.5 * gaussian(rng, 1, columns)
        points[chosen] += center + gaussian(rng, len(chosen), 20) @ plane
    return points


def mixture(rng: Generator, rows: int, columns: int) -> Array:
    """Two sets to compare: a Gaussian, and then five narrow ones around it."""
    rng = np.random.default_rng(1)
    first, centers = gaussian(rng, rows // 2, columns), 2 * gaussian(rng, 5, columns)
    second = centers[rng.integers(0, 5, len(first))] + 0.4 * gaussian(rng, len(first), columns)
    return np.vstack([first, second])


def lattice(rng: Generator, rows: int, columns: int) -> Array:
    """Draws from a unit lattice with about as many sites as rows, so about 37% are repeats."""
    return rng.integers(round(rows ** (1 / columns)), size=(rows, columns)).astype(float)


def grid(rng: Generator, rows: int, columns: int) -> Array:
    """Distinct sites of the smallest integer cube that has enough: ties everywhere, no repeats."""
    side = round(rows ** (1 / columns))
    side += side**columns < rows
    sites = rng.choice(side**columns, rows, replace=False)
    return np.column_stack(np.unravel_index(sites, (side,) * columns)).astype(float)


def spiral(rng: Generator, rows: int, columns: int) -> Array:
    """Ten turns in the plane, 2 pi apart and 0.01 thick."""
    angle = rng.uniform(0, 20 * np.pi, (rows, 1))
    curve: Array = angle * np.hstack([np.cos(angle), np.sin(angle)])
    return curve + 0.01 * gaussian(rng, rows, 2)


def cauchy(rng: Generator, rows: int, columns: int) -> Array:
    """Heavy tails in every column."""
    return rng.standard_cauchy((rows, columns))


def outlier(rng: Generator, rows: int, columns: int) -> Array:
    """Gaussian, with one row a billion times as far out."""
    points = gaussian(rng, rows, columns)
    points[rows // 2] *= 1e9
    return points


def duplicates(rng: Generator, rows: int, columns: int) -> Array:
    """Gaussian rows, each ten times over, shuffled."""
    return gaussian(rng, rows, columns)[rng.permutation(rows) // 10]


def bits(rng: Generator, rows: int, columns: int) -> Array:
    return rng.integers(2, size=(rows, columns)).astype(float)


def categories(rng: Generator, rows: int, columns: int) -> Array:
    """Ten values a column. Eight columns of bits would give only 256 distinct rows."""
    return rng.integers(10, size=(rows, columns)).astype(float)


def documents(rng: Generator, rows: int, columns: int) -> Array:
    """Word numbers from 1 by Zipf's law, padded with 0. Every third row edits the one before it."""
    words = np.floor(np.exp(rng.uniform(0, np.log(1e6), (rows, columns))))
    words[np.arange(columns) >= rng.integers(columns // 4, columns + 1, (rows, 1))] = 0
    edits = np.arange(2, rows, 3)
    kept = rng.random((len(edits), columns)) > rng.uniform(0, 0.4, (len(edits), 1))
    words[edits] = np.where(kept, words[edits - 1], words[edits])
    return words


def updates(rng: Generator, rows: int, columns: int) -> Array:
    """An int64 key, uniform among a fifth as many as the rows, and a count of 1 or -1."""
    return np.column_stack([rng.integers(0, rows // 5, rows), rng.choice([-1, 1], rows)])


def zipf(rng: Generator, rows: int, columns: int) -> Array:
    """An int64 key whose rank is Zipf with exponent 1.1, spread over 64 bits, and the count 1."""
    return np.column_stack([rng.zipf(1.1, rows) * 0x2545F4914F6CDD1D, np.ones(rows, np.int64)])


def globe(rng: Generator, rows: int, columns: int) -> Array:
    """Latitude and longitude in degrees: the clustered family, seen from its cube's centre."""
    x, y, z = (clustered(rng, rows, 3) - 50).T
    latitude, longitude = np.degrees([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return np.column_stack([latitude, longitude])


def surface(rng: Generator, rows: int, columns: int) -> Array:
    """A curved square in float32: each column is a plane wave in its two coordinates."""
    waves = rng.normal(0, 3, (3, columns)).astype(np.float32)
    points: Array = np.c_[rng.random((rows, 2)), np.ones(rows)].astype(np.float32) @ waves
    return np.cos(points, out=points)


def sphere(rng: Generator, rows: int, columns: int) -> Array:
    points = gaussian(rng, rows, columns)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points


def toggles(rng: Generator, rows: int, columns: int) -> Array:
    """Random edges among 8,192 vertices with a count of 1, and then a third of them with -1."""
    inserted = rng.integers(8192, size=(rows - rows // 4, 2))
    deleted = inserted[rng.choice(len(inserted), rows // 4, replace=False)]
    counts = np.repeat([1, -1], [len(inserted), len(deleted)])
    return np.column_stack([np.vstack([inserted, deleted]), counts])


def _code_points(strings: Array, columns: int) -> Array:
    """A row for each string, filled up with zeros."""
    return strings.astype(f"U{columns}").view(np.uint32).reshape(-1, columns)


def _dictionary() -> Array:
    return np.array(re.findall(r"^[a-z]+$", DICTIONARY.read_text(), re.MULTILINE))


def words(rng: Generator, rows: int, columns: int) -> Array:
    """Distinct English words in lower case, in random order."""
    return _code_points(rng.permutation(_dictionary())[:rows], columns)


def names(rng: Generator, rows: int, columns: int) -> Array:
    """Two words each, drawn from 5,000."""
    first, last = rng.choice(rng.choice(_dictionary(), 5000), (2, rows))
    return _code_points(first + " " + last, columns)


def addresses(rng: Generator, rows: int, columns: int) -> Array:
    """Words behind one long prefix."""
    return _code_points("https://www.example.org/pages/" + rng.choice(_dictionary(), rows), columns)


def reads(rng: Generator, rows: int, columns: int) -> Array:
    """Random DNA in families of five, each read with a deletion and three substitutions."""
    bases = rng.integers(4, size=(-(-rows // 5), columns + 1))[rng.permutation(rows) // 5]
    kept = np.arange(columns + 1) != rng.integers(columns + 1, size=(rows, 1))
    bases = bases[kept].reshape(rows, columns)
    np.put_along_axis(
        bases, rng.integers(columns, size=(rows, 3)), rng.integers(4, size=(rows, 3)), 1
    )
    letters: Array = np.array([*map(ord, "ACGT")], np.uint32)[bases]
    return letters


def fashion(rng: Generator, rows: int, columns: int) -> Array:
    """The first of Fashion-MNIST's 60,000 training and then 10,000 test images, as float32."""
    files = [FASHION / f"{part}-images-idx3-ubyte.gz" for part in ("train", "t10k")]
    pixels = b"".join(gzip.decompress(file.read_bytes())[16:] for file in files)
    return np.frombuffer(pixels, np.uint8).reshape(-1, 784)[:rows].astype(np.float32)


def glosses(rng: Generator, rows: int, columns: int) -> Array:
    """The first of 30,000 text embeddings, as float32 unit vectors. They are made once."""
    path = environment.cache() / "glosses.npy"
    if not path.exists():
        python = environment.peer_python()
        print(f"Embedding WordNet's glosses in {path}", file=sys.stderr)
        subprocess.run(
            [python, "-m", "benchmarks.embed_glosses", path], cwd=environment.ROOT, check=True
        )
    vectors: Array = np.load(path)
    return vectors[:rows]


FAMILIES: dict[str, Callable[[Generator, int, int], Array]] = {
    family.__name__: family
    for family in (
        gaussian, clustered, lattice, grid, spiral, cauchy, outlier, duplicates, bits, categories,
        surface, sheets, documents, globe, fashion, glosses, uniform, mixture, decaying,
        updates, zipf, toggles, published.facebook, published.california,
        sphere, words, names, addresses, reads, published.adult, published.bunny, published.rl,
    )
}  # fmt: skip


def parse(name: str) -> tuple[str, int, int]:
    """The family, rows and columns that a dataset's name gives."""
    match = re.fullmatch(r"([a-z]+)-([1-9]\d*)x([1-9]\d*)", name)
    if not match or match[1] not in FAMILIES:
        raise ValueError(f"{name!r} is not FAMILY-ROWSxCOLUMNS for any of {', '.join(FAMILIES)}")
    return match[1], int(match[2]), int(match[3])


def load(name: str) -> Array:
    """The dataset of this name: the same on every call, and float64 unless it says otherwise."""
    family, rows, columns = parse(name)
    points = FAMILIES[family](np.random.default_rng(0), rows, columns)
    if points.shape != (rows, columns):
        raise ValueError(f"there is no {name}; the nearest has the shape {points.shape}")
    return points
