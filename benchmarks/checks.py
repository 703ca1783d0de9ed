# mypy: disable-error-code="import-untyped"
"""Whether two answers agree. Each check returns a short remark, or raises Disagreement."""

import numpy as np

from benchmarks.datasets import Array
from benchmarks.job import Answer
from benchmarks.measure import Measurement

LEAST_ARI = 0.99
ROUNDING = 1e-9


class Disagreement(Exception):
    pass


def relative_error(ours: Array, theirs: Array) -> float:
    """The worst gap, relative to our value or, if that is smaller, to our median positive one.

    A peer that rounds its input to float32 cannot get the shortest distances relatively right.
    """
    if ours.shape != theirs.shape:
        raise Disagreement(f"shapes {ours.shape} and {theirs.shape}")
    positive = ours[ours > 0]
    floor = np.median(positive) if positive.size else 1.0
    return float(np.max(np.abs(ours - theirs) / np.maximum(ours, floor)))


def compare(ours: Answer, theirs: Answer, tolerance: float, least_ari: float = LEAST_ARI) -> str:
    """Compares every part that both answers have."""
    shared = sorted(ours.keys() & theirs.keys())
    if not shared:
        raise Disagreement("nothing to compare")
    remarks = []
    for part in shared:
        if part == "labels":
            from sklearn.metrics import adjusted_rand_score

            ari = adjusted_rand_score(ours[part], theirs[part])
            clusters = len(np.unique(ours[part][ours[part] >= 0]))
            remark, agreed = f"ARI {ari:.4f} on {clusters} clusters", ari >= least_ari
        else:
            error = relative_error(ours[part], theirs[part])
            remark = f"{part} equal" if error == 0 else f"{part} to {error:.0e}"
            agreed = error <= tolerance  # False for NaN.
        if not agreed:
            raise Disagreement(remark)
        remarks.append(remark)
    return ", ".join(remarks)


def same_answers(ours: Measurement, peers: list[Measurement], least_ari: float = LEAST_ARI) -> str:
    """Every peer is checked. The remark is the fastest's."""
    remarks = [compare(ours.answer, p.answer, p.contender.tolerance, least_ari) for p in peers]
    return "".join(remarks[:1])


def compare_approximate(heights: Array, exact: Array, eps: float) -> str:
    """Each height must lie between the exact one and 1 + eps times it."""
    within = (heights >= exact * (1 - ROUNDING)) & (heights <= exact * (1 + eps + ROUNDING))
    if not within.all():
        raise Disagreement(f"{(~within).sum()} heights outside 1 to {1 + eps} times the exact")
    worst = np.max(heights[exact > 0] / exact[exact > 0], initial=1)
    return f"heights at most {worst:.3f} times the exact"


def compare_weight(heights: Array, known: str) -> str:
    """`known` is a tree's weight as published, and is met to its last digit."""
    weight = float(heights.sum(dtype=np.float64))
    last_digit = 10.0 ** -len(known.partition(".")[2])
    if not abs(weight - float(known)) <= max(last_digit, 1e-12 * weight):
        raise Disagreement(f"weight {weight!r}, not {known}")
    return "known weight"
