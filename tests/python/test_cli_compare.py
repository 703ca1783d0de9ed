"""`lowdist compare`, against SciPy."""

import json
from pathlib import Path

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from lowdist.cli import main
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

A, B = np.random.default_rng(0).random((2, 40, 2))


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    """Runs the command on A and B, or on the given texts. B's columns are in the other order."""
    monkeypatch.chdir(tmp_path)

    def compare(options="", first=None, second=None, status=0):
        Path("a.csv").write_text(first or pd.DataFrame(A, columns=["x", "y"]).to_csv(index=False))
        reordered = pd.DataFrame(B[:, ::-1], columns=["y", "x"])
        Path("b.csv").write_text(second or reordered.to_csv(index=False))
        assert main(["compare", "a.csv", "b.csv", *options.split()]) == status
        return capsys.readouterr()

    return compare


@pytest.mark.parametrize(
    ("option", "power"), [("", 1), ("--squared", 2), ("--metric sqeuclidean", 2)]
)
def test_both_distances_and_the_plan_agree_with_scipy(compare, option, power):
    facts = json.loads(compare(f"{option} --json --verify -o out.csv --plan plan.csv").out)
    distances = cdist(A, B)
    rows, targets = linear_sum_assignment(distances**power)
    costs = distances[rows, targets] ** power
    assert (facts["cost"], facts["exact"]) == (pytest.approx(costs.mean()), True)
    assert facts["hausdorff"] == pytest.approx(max(distances.min(0).max(), distances.min(1).max()))
    assert distances[tuple(facts["hausdorff_rows"])] == pytest.approx(facts["hausdorff"])
    for table in (pd.read_csv("out.csv"), pd.read_csv("plan.csv")):
        assert table["target"].tolist() == targets.tolist()
        assert table["move_cost"].to_numpy() == pytest.approx(costs)


def test_masses_and_dropped_rows(compare):
    first, second = "x,n\n0.5,4\n,1\n9.5,0\n", "n,x\n1,\n1,1.5\n3,3.5\n"
    out = compare("--masses n --drop-missing -o out.csv --plan plan.csv", first, second).out
    assert "Earth mover's distance: 10 (total mass 4, mean move 2.5)" in out
    assert "Hausdorff distance: 6, from a.csv, line 4 to b.csv, line 4" in out
    assert pd.read_csv("plan.csv").to_numpy().tolist() == [[0, 1, 1, 1], [0, 2, 3, 3]]
    written = pd.read_csv("out.csv").fillna(-9)
    assert written[["target", "move_cost"]].to_numpy().tolist() == [[2, 2.5], [-9, -9], [-1, 0]]


@pytest.mark.parametrize(
    ("options", "second", "message"),
    [
        ("--masses n", "x,n\n1,2\n3,1\n", "those of b.csv total 3, but a plan needs equal totals"),
        ("--masses n", "x,n\n1,3\n3,-1\n", 'b.csv, line 3, column "n": the mass is -1'),
        ("--masses n", "x,n\n1,0\n3,0\n", "b.csv has a total mass of 0"),
        ("", "x,m\n1,1\n3,1\n", 'b.csv: the column "n", which a.csv has, is missing'),
        ("--metric cosine", "x,n\n1,1\n0,0\n", "b.csv, line 3: it is a zero vector"),
        ("--metric l1 --squared", "x,n\n1,1\n", "--squared is for Euclidean distance"),
        ("--plan b.csv", "x,n\n1,1\n", "b.csv"),
    ],
)
def test_errors_point_into_the_files(compare, options, second, message):
    assert message in compare(options, "x,n\n5,1\n2,1\n", second, status=2).err
    assert Path("b.csv").read_text() == second


def test_the_picture_draws_each_move_between_its_rows(compare):
    compare("--plot plan.png")
    assert Path("plan.png").read_bytes().startswith(b"\x89PNG")
    result = ld.min_cost_matching(A, B)
    ax = ld.plots.transport(result, A, B, Figure().subplots(), names=("_$x", "B"))
    drawn = sorted(line.ravel().tolist() for line in ax.collections[0].get_segments())
    assert drawn == sorted(np.hstack([A, B[result.permutation]]).tolist())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_$x: 40", "B: 40"]
