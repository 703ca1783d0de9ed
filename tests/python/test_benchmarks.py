"""The benchmark harness must not flatter lowdist. No peer is installed here."""

import importlib
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import cdist

from benchmarks import checks, datasets, environment, page, worker
from benchmarks.measure import Contender, ContenderError, Measurement, measure, race
from benchmarks.outcome import COLUMNS, Outcome
from benchmarks.suites import _linkage_calls as adapters

command = importlib.import_module("benchmarks.__main__")
CASES = command.CASES
CASE = {case.name: case for case in CASES}
HEIGHTS = np.array([0.0, 1.0, 2.0, 4.0])


@pytest.fixture
def local_peers(monkeypatch):
    """SciPy and scikit-learn run from this environment."""
    monkeypatch.setattr(environment, "peer_python", lambda: Path(sys.executable))


@pytest.fixture
def blank_page(tmp_path, monkeypatch):
    path = tmp_path / "benchmarks.md"
    path.write_text(
        page.TABLE.sub(r"<!-- table: \1 -->\n<!-- end -->", environment.PAGE.read_text())
    )
    monkeypatch.setattr(environment, "PAGE", path)
    return path


def row(name, ours, *peers, heights=HEIGHTS, peak_bytes=2**20):
    """The cells of a case in which lowdist and the peers took these times."""
    case = CASE[name]
    lowdist = Measurement(case.lowdist, "1", ours, peak_bytes, "avx2", {"heights": heights})
    others = [
        Measurement(peer, "2", seconds, answer={"heights": HEIGHTS})
        for peer, seconds in zip(case.peers, peers, strict=False)
    ]
    return dict(zip(COLUMNS, Outcome(case, lowdist, others).cells(), strict=True))


def test_gaussian_rows_are_those_of_the_known_weights():
    expected = np.random.default_rng(0).standard_normal((50, 3))
    assert np.array_equal(datasets.load("gaussian-50x3"), expected)


def test_awkward_inputs_are_as_described():
    assert len(np.unique(datasets.load("duplicates-1000x3"), axis=0)) == 100
    full_grid = datasets.load("grid-2187x7")
    assert np.array_equal(linkage(full_grid, "single")[:, 2], np.ones(2186))
    norms = np.sort(np.linalg.norm(datasets.load("outlier-100x3"), axis=1))
    assert norms[-1] > 1e7 * norms[-2]
    assert (np.abs(datasets.load("globe-1000x2")) <= [90, 180]).all()


@pytest.mark.parametrize("name", ["gaussian", "nothing-5x2", "gaussian-0x2", "spiral-10x3"])
def test_a_bad_dataset_name_is_refused(name):
    with pytest.raises(ValueError, match=name):
        datasets.load(name)


def test_cases_have_their_own_names_a_table_and_a_dataset():
    assert len(CASE) == len(CASES)
    tables = page.read_tables(environment.PAGE.read_text())
    assert {case.table for case in CASES} == set(tables) - {page.MACHINES}
    assert all(datasets.parse(case.dataset) for case in CASES if case.dataset)


def test_patterns_select_tables_and_names():
    assert [case.table for case in command.select(["low"])] == ["low"] * 8
    assert [case.name for case in command.select(["*/help"])] == ["command/help"]
    with pytest.raises(ValueError, match="no case matches 'lwo'"):
        command.select(["low", "lwo"])


def test_our_own_peer_code_is_right():
    points = datasets.load("clustered-300x20")
    job = adapters.gram_prim(points)
    assert job.answer(job.timed())["heights"] == pytest.approx(linkage(points, "single")[:, 2])
    job = adapters.scipy_knn(points, 3)
    nearest = np.sort(cdist(points, points))[:, 1:4]
    assert job.answer(job.timed())["distances"] == pytest.approx(nearest)


@pytest.mark.parametrize(
    "theirs",
    [
        {"heights": HEIGHTS + np.array([0, 1e-6, 0, 0])},
        {"heights": HEIGHTS * np.nan},
        {"heights": HEIGHTS[1:]},
        {"heights": HEIGHTS, "labels": np.array([0, 1, 0, 1, 2])},
        {"distances": HEIGHTS},
    ],
)
def test_a_different_answer_is_caught(theirs):
    ours = {"heights": HEIGHTS, "labels": np.array([0, 0, 1, 1, 2])}
    renamed = {"heights": HEIGHTS, "labels": np.array([2, 2, 0, 0, 1])}
    assert checks.compare(ours, renamed, 1e-9) == "heights equal, ARI 1.0000 on 3 clusters"
    with pytest.raises(checks.Disagreement):
        checks.compare(ours, theirs, 1e-9)


def test_one_huge_height_hides_no_error():
    assert checks.relative_error(np.array([1, 2, 1e15]), np.array([1, 3, 1e15])) == 0.5


def test_known_weights_and_approximate_heights_are_checked():
    assert checks.compare_weight(HEIGHTS + 0.01, "7.0")
    with pytest.raises(checks.Disagreement):
        checks.compare_weight(HEIGHTS + 0.01, "7.000")
    assert "1.050" in checks.compare_approximate(HEIGHTS * 1.05, HEIGHTS, 0.1)
    for factor in (0.99, 1.11):
        with pytest.raises(checks.Disagreement):
            checks.compare_approximate(HEIGHTS * factor, HEIGHTS, 0.1)


def test_results_show_losses():
    assert row("low/spiral-1000000x2", 1, 3)["result"] == "met"
    assert row("low/spiral-1000000x2", 1, 2.99)["result"] == "**missed**"
    assert row("low/spiral-1000000x2", 1, 9, heights=2 * HEIGHTS)["result"] == "**void**"
    assert row("low/gaussian-1000000x2", 1, 9)["answers"].startswith("**DIFFER: weight 7.0")
    loss = row("awkward/grid-78125x7", 2, 1)
    assert (loss["ratio"], loss["result"]) == ("0.5x", "**slower**")
    assert row("scale/gaussian-11000000x3/time", 16, 1)["result"] == "**missed (16)**"
    memory = row("scale/gaussian-11000000x3/memory", 1, 1, peak_bytes=11 * 10**8)
    assert memory["result"] == "met (100)"
    assert row("command/help", 0.4)["result"] == "**missed (0.4)**"


def test_a_rerun_keeps_other_rows_with_their_machines(blank_page):
    def record(name, seconds, machine):
        page.record(blank_page, "low", list(row(name, seconds, 9).values()), machine)
        tables = page.read_tables(blank_page.read_text())
        machines = dict(tables[page.MACHINES].values())
        return [(r[0], r[1], machines[r[-1]]) for r in tables["low"].values()], len(machines)

    prose = page.TABLE.sub("", blank_page.read_text())
    record("low/spiral-1000000x2", 1, "old")
    lattice = ("lattice-1000000x2", "2 s", "new")
    assert record("low/lattice-1000000x2", 2, "new") == (
        [lattice, ("spiral-1000000x2", "1 s", "old")],
        2,
    )
    assert record("low/spiral-1000000x2", 3, "new") == (
        [lattice, ("spiral-1000000x2", "3 s", "new")],
        1,
    )
    assert page.TABLE.sub("", blank_page.read_text()) == prose


@pytest.mark.parametrize(
    ("times", "again"),
    [([0.1] * 5, True), ([2, 2], True), ([2, 2, 2], False), ([6], True), ([6, 5], False)],
)
def test_repeat_rule(times, again):
    assert worker.needs_another_run(times) == again


@pytest.mark.parametrize(
    "flags", ["-O3 -march=native", "-O3 -march=native -O2 -fopenmp", "-fopenmp"]
)
def test_a_peer_compiled_without_its_flags_is_refused(flags):
    good = "g++ -O2 -O3 -march=native -c a.cpp -fopenmp\n"
    environment.check_compiler_flags(good)
    with pytest.raises(RuntimeError, match=r"b\.cpp"):
        environment.check_compiler_flags(f"{good}g++ {flags} -c b.cpp")


def test_no_contender_inherits_forced_kernels_or_threads(monkeypatch):
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "LOWDIST_KERNELS", "OMP_NUM_THREADS"):
        monkeypatch.setenv(name, "forced")
    assert "forced" not in environment.fair_environment().values()


def test_a_race_stops_a_slower_peer(local_peers):
    quick = Contender("scipy", adapters.scipy_knn, {"k": 1}, dataset="gaussian-50x2")
    # Ten thousand times the work, so the outcome does not hang on the machine's load.
    slow = replace(quick, dataset="gaussian-20000x50")
    winner, loser = race([quick, slow], "unused")
    assert (winner.stopped, loser.stopped) == (False, True)
    assert loser.seconds > winner.seconds
    assert winner.answer["distances"].shape == (50, 1)


def test_a_crash_is_not_a_time(local_peers):
    with pytest.raises(ContenderError, match="TypeError"):
        measure(Contender("scipy", adapters.scipy_knn), "gaussian-50x2")


def test_a_whole_case_is_measured_checked_and_written(local_peers, blank_page):
    before = blank_page.read_text()
    assert command.main(["--only", "small/gaussian-100x3", "--lowdist-only"]) == 0
    assert blank_page.read_text() == before
    assert command.main(["--only", "small/gaussian-100x3"]) == 0
    written = page.read_tables(blank_page.read_text())["small"]["gaussian-100x3"]
    cells = dict(zip(COLUMNS, written, strict=False))
    assert cells["peers, fastest first"].startswith("scipy ")
    assert cells["answers"].startswith("heights ")
