"""`lowdist regress`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lowdist.cli import main
from sklearn.linear_model import LinearRegression, QuantileRegressor

rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"size": rng.normal(80, 20, 41), "age": rng.normal(30, 9, 41)})
TABLE["area"] = rng.choice(["north", "north", "north", "east", "west"], 41)
TABLE["price"] = 3 * TABLE["size"] - TABLE["age"] + 50 * (TABLE["area"] == "west")
TABLE["price"] += rng.standard_t(2, 41)


@pytest.fixture
def regress(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def regress(options, text=None, status=0):
        Path("in.csv").write_text(text or TABLE.to_csv(index=False))
        assert main(["regress", "in.csv", *options.split()]) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in options else printed.out + printed.err

    return regress


@pytest.mark.parametrize(
    ("option", "peer"),
    [
        ("", LinearRegression()),
        ("--no-intercept", LinearRegression(fit_intercept=False)),
        ("--loss huber --threshold 1e6", LinearRegression()),
        ("--loss lp --p 2 --orlicz", LinearRegression()),
        ("--loss absolute", QuantileRegressor(alpha=0)),
        ("--quantile 0.8", QuantileRegressor(quantile=0.8, alpha=0)),
    ],
)
def test_named_coefficients_and_written_rows_agree_with_scikit_learn(regress, option, peer):
    facts = regress(f"--target price {option} --json --verify -o out.csv --coefficients terms.csv")
    X = TABLE[["size", "age"]]
    peer.fit(X, TABLE["price"])
    assert facts["coefficients"] == pytest.approx(dict(zip(X, peer.coef_, strict=True)))
    assert (facts["intercept"] or 0, facts["exact"]) == (pytest.approx(peer.intercept_), True)
    written = pd.read_csv("out.csv")
    assert written["fitted"].to_numpy() == pytest.approx(peer.predict(X))
    assert (written["fitted"] + written["residual"]).tolist() == pytest.approx(
        TABLE["price"].tolist()
    )
    assert pd.read_csv("terms.csv")["coefficient"][:2].to_numpy() == pytest.approx(peer.coef_)
    again = regress(f"--target price {option} --json", Path("out.csv").read_text())
    assert again["columns"] == ["size", "age"]


def test_labels_are_compared_with_the_commonest(regress):
    facts = regress("--target price --categories area --json")
    X = pd.get_dummies(TABLE.drop(columns="price"), prefix_sep="=").drop(columns="area=north")
    expected = dict(zip(X, LinearRegression().fit(X, TABLE["price"]).coef_, strict=True))
    assert (facts["coefficients"], facts["baselines"]) == (
        pytest.approx(expected),
        {"area": "north"},
    )


@pytest.mark.parametrize(("loss", "cost"), [("squared", 10**0.5), ("absolute", 6)])
def test_collinear_columns_are_named_and_dropped(regress, loss, cost):
    text = "g,h,k,y\n1,0,5,1\n1,0,5,2\n1,0,5,3\n0,1,5,5\n0,1,5,7\n0,1,5,9\n"
    facts = regress(f"--target y --loss {loss} --json --verify", text)
    assert facts["collinear"] == {"h": ["g", "(intercept)"], "k": ["(intercept)"]}
    assert facts["coefficients"] == pytest.approx({"g": -5, "h": 0, "k": 0})
    assert [facts["intercept"], facts["rank"], facts["cost"]] == pytest.approx([7, 2, cost])
    assert "h is collinear with g, (intercept)" in regress(f"--target y --loss {loss}", text)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_a_nearly_constant_column_is_dropped_without_a_false_proof(regress, loss):
    text = "x,y\n" + "".join(f"{17 * 10**14 + i},{2 * i + 1}\n" for i in range(10))
    facts = regress(f"--target y --loss {loss} --json --verify", text)
    assert (facts["exact"], facts["lower_bound"]) == (False, 0)
    assert "x is constant to within rounding" in regress(f"--target y --loss {loss}", text)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_unix_times_keep_their_slope(regress, loss):
    text = "x,y\n" + "".join(f"{1700000000 + i},{2 * i + 1}\n" for i in range(10))
    facts = regress(f"--target y --loss {loss} --json", text)
    assert [facts["coefficients"]["x"], facts["intercept"]] == pytest.approx(
        [2, -3399999999], rel=1e-12
    )


def test_a_name_stays_text_in_the_summary_and_the_picture(regress):
    text = "$\\x$,y\x1b[0m\n0,1\n1,3\n2,5\n3,70\n4,9\n"
    summary = regress("--target 2 --quantile 0.5 --plot fit.svg", text)
    assert "  $\\x$          2\n" in summary
    assert "\x1b" not in summary
    assert "$\\x$" in Path("fit.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target prize", "Did you mean"),
        ("--target area", "line 2"),
        ("--target price --quantile 90", "--quantile must be between 0 and 1"),
        ("--target price --quantile 0.5 --loss huber", "not allowed with"),
        ("--target price --loss lp", "needs --p"),
        ("--target price --threshold 1", "needs --loss huber"),
        ("--target price --categories price", "is the target"),
    ],
)
def test_mistakes_are_named(regress, options, message):
    assert message in regress(options, status=2)
