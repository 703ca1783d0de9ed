"""Published tables, against sums worked out in exact decimal arithmetic."""

from pathlib import Path

import pytest
from lowdist.tables import read_table

TABLES = Path(__file__).parents[3] / "shared/data/tables"
pytestmark = pytest.mark.skipif(not TABLES.is_dir(), reason="the shared data is absent")

WORLD_BANK = "API_SP.POP.TOTL_DS2_en_csv_v2.csv"


@pytest.mark.parametrize(
    ("name", "rows", "incomplete", "numeric", "text", "empty"),
    [
        ("AirQualityUCI.csv", 300, 0, 13, 2, 2),
        ("GLB.Ts+dSST.csv", 143, 1, 19, 0, 0),
        (WORLD_BANK, 264, 6, 57, 4, 2),
        ("co-est2019-alldata.csv", 299, 0, 162, 2, 0),
        ("btw21_strukturdaten.csv", 316, 0, 49, 3, 0),
        ("12411-0001.csv", 69, 0, 1, 1, 0),
        ("eurofxref-hist.csv", 300, 0, 32, 1, 10),
        ("co2_annmean_mlo.csv", 64, 0, 3, 0, 0),
    ],
)
def test_rows_and_columns(name, rows, incomplete, numeric, text, empty):
    table = read_table(TABLES / name, drop_missing=incomplete > 0)
    assert table.values.shape == (rows - incomplete, numeric)
    assert table.dropped == incomplete
    assert sorted(table.left_out.values()) == ["empty"] * empty + ["text"] * text


@pytest.mark.parametrize(
    ("name", "column", "count", "total"),
    [
        ("AirQualityUCI.csv", "T", 300, 4634.8),
        ("AirQualityUCI.csv", "AH", 300, 254.2628),
        ("AirQualityUCI.csv", "CO(GT)", 300, -2064.1),
        ("GLB.Ts+dSST.csv", "J-D", 143, 8.57),
        ("GLB.Ts+dSST.csv", "D-N", 142, 8.67),
        (WORLD_BANK, "1960", 260, 30_742_863_006),
        (WORLD_BANK, "2016", 262, 78_835_762_094),
        ("co-est2019-alldata.csv", "POPESTIMATE2019", 299, 75_751_266),
        ("btw21_strukturdaten.csv", "4", 316, 32_426),
        ("btw21_strukturdaten.csv", "5", 316, 1_072_736.40),
        ("btw21_strukturdaten.csv", "6", 316, 249_499.711),
        ("12411-0001.csv", "2", 69, 4_720_254_248),
        ("eurofxref-hist.csv", "USD", 300, 336.5459),
        ("co2_annmean_mlo.csv", "mean", 64, 22_930.89),
    ],
)
def test_sums(name, column, count, total):
    values = read_table(TABLES / name, columns=[column], drop_missing=True).values
    assert (len(values), values.sum()) == (count, pytest.approx(total, rel=1e-12))


def test_a_code_for_missing_values():
    options = {"missing": ["-200"], "drop_missing": True}
    assert read_table(TABLES / "AirQualityUCI.csv", **options).dropped == 121
    table = read_table(TABLES / "AirQualityUCI.csv", columns="CO(GT)", **options)
    assert (table.dropped, table.values.sum()) == (14, pytest.approx(735.9))


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("GLB.Ts+dSST.csv", r'line 3, column "D-N": "\*\*\*"'),
        (WORLD_BANK, 'line 73, column "2012"'),
    ],
)
def test_gaps_are_refused(name, place):
    with pytest.raises(ValueError, match=place + ".*--drop-missing"):
        read_table(TABLES / name)
