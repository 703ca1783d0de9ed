"""`lowdist summarize`."""

import json

import lowdist as ld
import numpy as np
import pandas as pd
import pytest
from lowdist.cli import main

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "name": [f"p{i:03}" for i in range(120)],
        "sex": RNG.choice(["F", "M"], 120),
        "region": RNG.choice([1, 2, 3], 120, p=[0.7, 0.2, 0.1]),
        "x": RNG.normal(size=120).round(3),
        "y": RNG.normal(size=120).round(3),
    }
)
FAIR = "-k 8 --groups sex,region --quotas proportional --min-size 5"


@pytest.fixture
def summarize(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def summarize(options, people=PEOPLE, status=0):
        people.to_csv("people.csv", index=False)
        assert main(["summarize", "people.csv", "--effort", "200", *options.split()]) == status
        return capsys.readouterr()

    return summarize


def test_it_writes_the_librarys_picks_and_reports_their_shares(summarize):
    out = summarize(f"{FAIR} -o picks.csv --labels all.csv --verify --plot picks.svg").out
    expected = ld.k_center(
        PEOPLE[["x", "y"]], 8, PEOPLE[["sex", "region"]], "proportional", 5, effort=200
    )
    picks = pd.read_csv("picks.csv")
    assert picks[PEOPLE.columns].equals(PEOPLE.iloc[expected.rows].reset_index(drop=True))
    assert picks["pick_size"].tolist() == expected.sizes.tolist()
    assert pd.read_csv("all.csv")["pick"].tolist() == expected.labels.tolist()
    rows, count = ((PEOPLE.sex == "F") & (PEOPLE.region == 1)).sum(), expected.group_counts["F", 1]
    assert f"F/1 {rows} {rows / 120:.1%} {count} {count / 8:.1%}" in " ".join(out.split())
    assert "Used: x, y\n" in out
    assert "Price of fairness" in out


def test_json_has_the_price_of_fairness(summarize):
    facts = json.loads(summarize(f"{FAIR} --json").out)
    free = ld.k_center(PEOPLE[["x", "y"]], 8, effort=200)
    assert facts["price_of_fairness"] == pytest.approx(facts["cost"] / free.cost)
    assert sum(group["picks"] for group in facts["groups"]) == len(facts["picks"]) == 8


def test_listed_quotas_and_required_lines(summarize):
    summarize("-k 7 --groups sex --exclude region --quotas f=2,M=1: --required 2,121 -o picks.csv")
    picks = pd.read_csv("picks.csv")
    assert picks.sex.value_counts().to_dict() == {"F": 2, "M": 5}
    assert {"p000", "p119"} <= set(picks.name)


@pytest.mark.parametrize("spelling", ["f ", "F.", "\N{FULLWIDTH LATIN CAPITAL LETTER F}"])
def test_another_spelling_makes_no_new_group(summarize, spelling):
    clean = json.loads(summarize(f"{FAIR} --json").out)
    typed = PEOPLE.sex.where(PEOPLE.index % 5 > 0, PEOPLE.sex.replace("F", spelling))
    messy = json.loads(summarize(f"{FAIR} --json", PEOPLE.assign(sex=typed)).out)
    assert (messy["picks"], messy["groups"]) == (clean["picks"], clean["groups"])
    assert "joined a commoner spelling" in messy["notices"][0]


def test_dropped_rows_do_not_shift_the_groups_or_the_picks(summarize):
    summarize(
        f"{FAIR} --drop-missing -o holed.csv", PEOPLE.assign(x=PEOPLE.x.where(PEOPLE.index > 9))
    )
    summarize(f"{FAIR} -o whole.csv", PEOPLE[10:])
    assert pd.read_csv("holed.csv").equals(pd.read_csv("whole.csv"))


def test_a_groups_name_stays_text(summarize):
    people = PEOPLE.assign(sex=PEOPLE.sex.map({"F": r"$\bad{$", "M": "=1+1"}))
    summarize("-k 4 --groups sex --quotas equal --plot picks.png -o picks.csv", people)
    assert set(pd.read_csv("picks.csv").sex) == {r"$\bad{$", "'=1+1"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-k 3 --quotas equal", "--quotas needs --groups"),
        ("-k 3 --groups sexx", 'Did you mean "sex"'),
        ("-k 3 --groups sex --quotas F=x", "needs proportional, equal, or a list"),
        ("-k 3 --groups sex --quotas W=1", 'group "W", which has no rows'),
        ("-k 4 --groups sex --quotas equal --min-size 31", "The largest --min-size is 30"),
        ("-k 3 --required 1", "line 1 of people.csv is not among the data"),
    ],
)
def test_a_bad_request_is_one_line(summarize, options, message):
    error = summarize(options, status=2).err
    assert message in error
    assert error.count("\n") == 1
