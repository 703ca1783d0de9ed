"""`lowdist facilities`, the estimators and the map."""

import json
from pathlib import Path

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from lowdist.cli import main
from lowdist.estimators import FacilityLocation, KMedian
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

SHOPS = """name,x,y,demand,rent
Alder,0,0,1,9
Birch,1,0,1,9
=Cedar,2,0,5,9
Dogwood,100,0,1,1
Elm,103,4,2,50
"""
XY = ["--columns", "x,y"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shops.csv").write_text(SHOPS)
    Path("plots.csv").write_text(
        "plot,y,x,price,slope\nNorth,4,100,3,0\nWest,0,-1,2,-1\nEast,0,500,1,2\n"
    )


@pytest.fixture
def facts(capsys):
    def run(*arguments, file="shops.csv"):
        assert main(["facilities", file, *arguments, "--json", "--verify"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_writes_the_rows_the_centres_and_the_map(capsys):
    options = ["-k", "2", "--weight", "demand", "--sites", "rows", "--exclude", "rent"]
    outputs = ["-o", "out.csv", "--centers", "centers.csv", "--plot", "map.png"]
    assert main(["facilities", "shops.csv", *options, *outputs]) == 0
    printed = capsys.readouterr().out
    assert "Used: x, y\n" in printed
    assert "2 centres for 5 rows (euclidean) at a cost of 8," in printed
    assert Path("centers.csv").read_text().splitlines()[:2] == [
        "center,name,x,y,rows,load,mean_distance,max_distance",
        f"0,'=Cedar,2,0,3,7,{3 / 7},2",
    ]
    rows = pd.read_csv("out.csv")
    assert rows["center"].tolist() == [0, 0, 0, 1, 1]
    assert rows["center_distance"].tolist() == [2, 1, 0, 5, 0]
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")


def test_a_column_gives_each_row_its_opening_cost(facts):
    found = facts("--opening-cost", "rent", "--weight", "demand")
    assert [center["name"] for center in found["centers"]] == ["=Cedar", "Dogwood"]
    assert (found["columns"], found["opening_cost"], found["cost"]) == (["x", "y"], 10, 23)


def test_sites_are_matched_by_column_name(facts):
    found = facts(*XY, "--opening-cost", "price", "--sites", "plots.csv")
    assert [(c["name"], c["x"], c["y"]) for c in found["centers"]] == [
        ("North", 100, 4),
        ("West", -1, 0),
    ]
    assert found["cost"] == 18


def test_existing_centres_come_first(facts):
    Path("open.csv").write_text("x,y\n1,0\n")
    found = facts(*XY, "-k", "2", "--existing", "open.csv", "--weight", "demand")
    assert [(c["name"], c["existing"]) for c in found["centers"]] == [
        ("line 2", True),
        ("near Elm", False),
    ]


def test_standardized_centres_are_reported_in_the_files_units(facts):
    (center,) = facts(*XY, "-k", "1", "--squared", "--standardize")["centers"]
    assert (center["x"], center["y"]) == pytest.approx((41.2, 0.8))


def test_latitude_and_longitude_give_kilometres(facts):
    Path("cities.csv").write_text(
        "city,lon,lat,people\nParis,2.3522,48.8566,2\nLondon,-0.1278,51.5074,9\n"
    )
    found = facts("-k", "1", "--metric", "haversine", "--weight", "people", file="cities.csv")
    assert found["cost"] == pytest.approx(2 * 343.556535)
    assert found["centers"][0]["lat"] == 51.5074


def test_a_row_without_a_weight_can_be_dropped(facts):
    Path("shops.csv").write_text(SHOPS.replace("103,4,2", "103,4,"))
    found = facts(*XY, "-k", "1", "--weight", "demand", "--drop-missing")
    assert (found["dropped_rows"], found["centers"][0]["load"]) == (1, 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "one of the arguments -k --opening-cost is required"),
        (["-k", "9"], "-k must be from 1 to 5, since shops.csv has 5 rows"),
        (["-k", "4", "--sites", "plots.csv", *XY], "since plots.csv has 3 rows"),
        (["-k", "2", "--weight", "demnad"], 'no column "demnad". Did you mean "demand"?'),
        (["-k", "2", "--weight", "name"], 'line 2, column "name"'),
        (["-k", "2", "--weight", "x:y"], "must be one column"),
        (["-k", "2", "--sites", "plots.csv"], 'plots.csv: there is no column "demand"'),
        (
            ["--opening-cost", "slope", "--sites", "plots.csv", *XY],
            'plots.csv, line 3, column "slope": -1 is negative',
        ),
        (["--opening-cost", "nan"], "needs a number that is 0 or more"),
        (["--opening-cost", "1", "--squared"], "--squared needs -k"),
        (["-k", "2", "--sites", "plots.csv", "--centers", "plots.csv"], "plots.csv"),
    ],
)
def test_mistakes_get_one_line(capsys, arguments, message):
    before = Path("plots.csv").read_text()
    assert main(["facilities", "shops.csv", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert Path("plots.csv").read_text() == before


def test_the_map_joins_each_row_to_its_centre():
    X = np.random.default_rng(0).random((50, 2))
    result = ld.k_median(X, 3, existing=[[2.0, 2.0]])
    ax = result.plot(X, Figure().subplots())
    spokes = np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == "None"])
    drawn = spokes.reshape(-1, 6)[:, :4]
    assert sorted(drawn.tolist()) == sorted(np.c_[X, result.centers[result.labels]].tolist())
    assert ax.collections[0].get_offsets().tolist() == [[2, 2]]


@parametrize_with_checks([KMedian(3, eps=0.05), FacilityLocation(eps=0.05)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_an_estimator_gives_the_functions_answer():
    rng = np.random.default_rng(0)
    X, weights = rng.random((80, 3)), rng.random(80)
    model = FacilityLocation(2.0, metric="manhattan").fit(X, sample_weight=weights)
    result = ld.facility_location(X, 2.0, weights, metric="manhattan")
    assert np.array_equal(model.center_indices_, result.rows)
    assert np.array_equal(model.predict(X), result.labels)
    assert model.transform(X) == pytest.approx(cdist(X, result.centers, "cityblock"))
    assert model.score(X, sample_weight=weights) == pytest.approx(-result.cost)
