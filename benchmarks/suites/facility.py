# mypy: disable-error-code="import-not-found, import-untyped"
"""Facility location and k-median, against HiGHS and FasterPAM."""

from typing import Any

import numpy as np

from benchmarks import checks
from benchmarks.case import Case, Check, Target, faster, growth
from benchmarks.datasets import Array
from benchmarks.job import Answer, Job
from benchmarks.measure import Contender, Measurement


def _answer(points: Array, centers: Array, opening_cost: float, lower_bound: float) -> Answer:
    """The cost is computed here, in the same way for every contender."""
    from scipy.spatial import KDTree, distance

    if points.shape[1] <= 3:
        nearest = KDTree(centers).query(points)[0]
    else:
        nearest = distance.cdist(points, centers).min(axis=1)
    cost = nearest.sum() + opening_cost * len(centers)
    return {"figures": np.array([cost, lower_bound, len(centers)])}


def lowdist_solver(points: Array, k: int = 0, opening_cost: float = 0, **options: Any) -> Job:
    import lowdist

    solve: Any = lowdist.k_median if k else lowdist.facility_location
    return Job(
        lambda: solve(points, k or opening_cost, **options),
        lambda result: _answer(points, result.centers, opening_cost, result.lower_bound),
    )


def faster_pam(points: Array, k: int) -> Job:
    import kmedoids
    from sklearn.metrics import pairwise_distances

    return Job(
        lambda: kmedoids.fasterpam(pairwise_distances(points), k, random_state=0),
        lambda result: _answer(points, points[result.medoids], 0, 0),
    )


def highs_milp(points: Array, opening_cost: float, eps: float) -> Job:
    """The strong formulation. Building the model is not timed."""
    import highspy
    from scipy import sparse
    from scipy.spatial.distance import cdist

    count = len(points)
    pairs, each, ones = count * count, sparse.eye(count), np.ones((count, 1))
    matrix = sparse.bmat(
        [[sparse.kron(each, ones.T), None], [sparse.eye(pairs), -sparse.kron(ones, each)]], "csc"
    )
    matrix.eliminate_zeros()
    model = highspy.HighsLp()
    model.num_row_, model.num_col_ = matrix.shape
    model.col_cost_ = np.r_[cdist(points, points).ravel(), np.full(count, opening_cost)]
    model.col_lower_, model.col_upper_ = np.zeros(pairs + count), np.ones(pairs + count)
    model.row_lower_ = np.r_[np.ones(count), np.full(pairs, -np.inf)]
    model.row_upper_ = np.r_[np.ones(count), np.zeros(pairs)]
    model.a_matrix_.start_, model.a_matrix_.index_ = matrix.indptr, matrix.indices
    model.a_matrix_.value_ = matrix.data
    kinds = highspy.HighsVarType
    model.integrality_ = [kinds.kContinuous] * pairs + [kinds.kInteger] * count

    def solve() -> Any:
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("mip_rel_gap", eps)
        highs.passModel(model)
        highs.run()
        return highs

    def answer(highs: Any) -> Answer:
        is_open = np.array(highs.getSolution().col_value[pairs:]) > 0.5
        return _answer(points, points[is_open], opening_cost, highs.getInfo().mip_dual_bound)

    return Job(solve, answer)


def _certified(ratio: float, *, no_costlier: bool = False) -> Check:
    def check(ours: Measurement, peers: list[Measurement]) -> str:
        cost, bound, centers = ours.answer["figures"]
        if not 1 <= cost / bound <= ratio:
            raise checks.Disagreement(f"the ratio is {cost / bound:.5f}, not within {ratio}")
        remark = f"{centers:,.0f} centres, ratio {cost / bound:.5f}"
        for peer in peers:
            its_cost, its_bound, _ = peer.answer["figures"]
            if (
                bound > its_cost
                or its_bound > cost * (1 + 1e-9)
                or (no_costlier and cost > its_cost)
            ):
                raise checks.Disagreement(f"cost {cost:.9g} against {its_cost:.9g}")
            remark += f", peer's cost {its_cost / cost - 1:+.3%}"
        return remark

    return check


def _ours(remark: str = "", dataset: str = "", **options: Any) -> Contender:
    return Contender("lowdist", lowdist_solver, options, remark, dataset=dataset)


def _against_pam(dataset: str, k: int, eps: float, target: Target | None) -> Case:
    peer = Contender("kmedoids", faster_pam, {"k": k}, "FasterPAM", dtype="float32")
    check = _certified(1 + eps, no_costlier=target is not None)
    return Case(
        "facility", dataset, f"k={k}", _ours(k=k, sites="rows", eps=eps), (peer,), target, check
    )


def _alone(dataset: str, ratio: float, **options: Any) -> Case:
    variant = " ".join(f"{name}={value}" for name, value in options.items())
    return Case("facility_alone", dataset, variant, _ours(**options), (), None, _certified(ratio))


def cases() -> list[Case]:
    return [
        Case(
            "facility",
            "uniform-500x2",
            "opening_cost=1",
            _ours(opening_cost=1, sites="rows", eps=0.001),
            (Contender("highspy", highs_milp, {"opening_cost": 1, "eps": 0.001}, "MILP"),),
            faster(100),
            _certified(1.001),
        ),
        _against_pam("rl-5934x2", 200, 0.001, faster(5)),
        _against_pam("fashion-10000x784", 100, 0.002, faster(3)),
        _against_pam("gaussian-1000x2", 10, 0.005, None),
        _against_pam("gaussian-3000x20", 10, 0.05, None),
        Case(
            "facility",
            "uniform-1000000x2",
            "opening_cost=0.0316",
            _ours(opening_cost=0.0316, sites="rows", eps=0.003),
            # At these costs, a centre serves about 30 rows of either input.
            (_ours("100,000 rows", "uniform-100000x2", opening_cost=0.1, sites="rows", eps=0.003),),
            growth(12),
            _certified(1.003),
        ),
        _alone("rl-5934x2", 1.005, k=200),
        _alone("uniform-100000x2", 1.005, opening_cost=0.1),
        _alone("uniform-1000000x2", 1.005, k=10),
        _alone("gaussian-1000000x2", 1.01, k=10),
        _alone("fashion-10000x784", 1.3, k=100),
    ]
