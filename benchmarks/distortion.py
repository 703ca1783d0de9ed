# mypy: disable-error-code="import-untyped"
"""Prints the tables of measured distortion in docs/embeddings.md."""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import lowdist as ld
import numpy as np
from numpy.random import Generator
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from benchmarks.datasets import Array
from benchmarks.outcome import number

SEEDS = range(5)
LENGTH = 1024


def moved_sets(rng: Generator) -> Array:
    """Five sets of 50 points in the unit square, each also under noise of three sizes."""
    bases = rng.random((5, 50, 2))
    noisy = [bases + size * rng.normal(size=bases.shape) for size in (0.003, 0.03, 0.1)]
    return np.concatenate([bases, *noisy])


def matching(first: Array, second: Array) -> float:
    costs = cdist(first, second)
    return float(costs[linear_sum_assignment(costs)].mean())


def with_edits(rng: Generator, text: str, count: int) -> str:
    for place in rng.integers(len(text) - count, size=count):
        new, gone = [("", 1), (rng.choice(list("ACGT")), 0), ("N", 1)][rng.integers(3)]
        text = text[:place] + new + text[place + gone :]
    return text


def random_dna(rng: Generator, length: int) -> str:
    return "".join(rng.choice(list("ACGT"), length))


def edited_strings(rng: Generator) -> list[str]:
    """Three strings of DNA, each also with 1 to 64 random edits."""
    texts = [random_dna(rng, LENGTH) for _ in range(3)]
    return [with_edits(rng, text, count) for text in texts for count in (0, 1, 4, 16, 64)]


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def print_ratios(items: Any, distance: Callable[..., float], maps: dict[str, Any]) -> None:
    truth = np.array([distance(*pair) for pair in itertools.combinations(items, 2)])
    pairs = np.triu_indices(len(items), 1)
    for name, embed in maps.items():
        draws = [embed(items, seed=seed) for seed in SEEDS]
        ratios = np.array([draw.distances()[pairs] / truth for draw in draws])
        distortion = np.median(ratios.max(axis=1) / ratios.min(axis=1))
        figures = [*np.quantile(ratios, [0, 0.5, 1]), distortion]
        print_row(f"`{name}`", *map(number, figures), number(len(draws[0].values) / len(items)))


def print_block_edits(rng: Generator, options: Sequence[dict[str, bool]]) -> None:
    text = random_dna(rng, 4 * LENGTH)
    ends = np.sort(rng.integers(len(text), size=(30, 2)))
    changes = {
        "one deletion": [text[:i] + text[i + 1 :] for i, _ in ends],
        "one move": [text[:i] + text[j:] + text[i:j] for i, j in ends],
        "one copy": [text + text[i:j] for i, j in ends],
        "one reversal": [text[:i] + text[i:j][::-1] + text[j:] for i, j in ends],
        "an unrelated string": [random_dna(rng, len(text)) for _ in ends],
    }
    maps = [
        ld.embed.block_edit([text], copies=o["copies"], reversals=o["reversals"]) for o in options
    ]
    for name, others in changes.items():
        found = [each.distances(each.transform(others)) for each in maps]
        print_row(name, *(f"{np.median(row):.0f} ({row.max():.0f})" for row in found))


def main() -> None:
    rng = np.random.default_rng(0)
    sets = moved_sets(rng)
    print_ratios(sets, matching, {"emd": ld.embed.emd})
    hausdorff_maps = {
        "hausdorff": ld.embed.hausdorff,
        "hausdorff, landmarks=256": partial(ld.embed.hausdorff, landmarks=256),
        "hausdorff_grids": ld.embed.hausdorff_grids,
    }
    print_ratios(sets, ld.hausdorff, hausdorff_maps)
    edit_maps = {"edit_l1": ld.embed.edit_l1, "edit_hamming": ld.embed.edit_hamming}
    print_ratios(edited_strings(rng), ld.edit_distance, edit_maps)
    print()
    print_block_edits(
        rng, [{"copies": c, "reversals": r} for r in (False, True) for c in (False, True)]
    )


if __name__ == "__main__":
    main()
