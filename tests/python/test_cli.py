"""`lowdist cluster`, against SciPy and scikit-learn."""

import csv
import json

import lowdist
import numpy as np
import pytest
from lowdist.cli import main
from scipy.cluster import hierarchy
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

RNG = np.random.default_rng(0)
BLOBS = np.concatenate([RNG.normal(centre, 1, (40, 3)) for centre in (5, 25, 45)]) * [1, 1, 9]


@pytest.fixture(autouse=True)
def _in_a_folder_with_points(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"p{i:03},{x!r},{y!r},{z!r}\n" for i, (x, y, z) in enumerate(BLOBS.tolist()))
    (tmp_path / "blobs.csv").write_text("name,x,y,z\n" + rows)


@pytest.fixture
def cluster(capsys, tmp_path):
    """Runs the command on blobs.csv or on `content`, and returns its output and its errors."""

    def cluster(options, content=None, status=0):
        if content is not None:
            (tmp_path / "data.csv").write_text(content, encoding="utf-8")
        file = "blobs.csv" if content is None else "data.csv"
        assert main(["cluster", file, *options.split()]) == status
        return capsys.readouterr()

    return cluster


def written(name="out.csv"):
    return np.genfromtxt(name, delimiter=",", names=True)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev", "cosine"])
def test_single_linkage_agrees_with_scipy(cluster, metric):
    expected = hierarchy.linkage(BLOBS, "single", metric)
    report = json.loads(cluster(f"-k 5 --metric {metric} --json --verify -o out.csv").out)
    labels = hierarchy.fcluster(expected, 5, "maxclust")
    assert adjusted_rand_score(written()["cluster"], labels) == 1
    assert report["cost"] == pytest.approx(expected[:, 2].sum(), rel=1e-9)
    assert report["lower_bound"] == pytest.approx(report["cost"])
    assert sorted(report["sizes"]) == sorted(np.bincount(labels)[1:])
    facts = {"rows": 120, "columns": ["x", "y", "z"], "left_out": {"name": "text"}, "clusters": 5}
    assert report.items() >= (facts | {"ratio": 1, "exact": True, "verified": True}).items()


def test_the_summary_has_the_columns_the_certificate_and_the_time(cluster):
    out, err = cluster("-k 3 --columns x,y")
    cost = hierarchy.linkage(BLOBS[:, :2])[:, 2].sum()
    for fact in ["120 rows", "Used: x, y", "Left out: name, z", "3 clusters", "40, 40, 40", "Time"]:
        assert fact in out
    assert f"{cost:.10g}" in out.partition("Certificate: Exact")[2]
    assert err == ""


def test_a_cut_includes_its_distance(cluster):
    cluster("--distance 2 -o out.csv", "x\n0\n1\n3\n7\n")
    assert written()["cluster"].tolist() == [0, 0, 0, 1]


def test_a_tied_cut_is_noticed(cluster):
    grid = "x,y\n" + "".join(f"{i // 10},{i % 10}\n" for i in range(100))
    out, err = cluster("-k 2 --json", grid)
    assert "tied" in err
    assert (json.loads(out)["clusters"], json.loads(out)["cost"]) == (2, 99)


def test_the_summary_explains_a_tie_and_a_lack_of_clusters(cluster):
    assert "cut at the height 1\n" in cluster("-k 2", "x\n1\n2\n3\n").out
    assert "--allow-single-cluster" in cluster("--min-cluster-size 100").out


def test_letters_that_the_font_lacks_get_one_notice(cluster):
    err = cluster("-k 1 --plot plot.png", "身長,体重\n1,2\n3,5\n").err
    assert len(err.splitlines()) == 1
    assert "font" in err


def test_one_row(cluster):
    assert json.loads(cluster("-k 1 --json --edges e.csv", "x,y\n3,4\n").out)["cost"] == 0


def test_eps_brackets_the_optimum(cluster):
    report = json.loads(cluster("--eps 0.5 --json --edges out.csv").out)
    heights = hierarchy.linkage(BLOBS)[:, 2]
    assert (written()["lower_bound"] <= heights * (1 + 1e-12)).all()
    assert (written()["weight"] <= heights * 1.5 * (1 + 1e-12)).all()
    assert report["ratio"] <= 1.5


def test_min_samples_counts_the_row_itself(cluster):
    report = json.loads(cluster("--min-samples 3 --json", "x\n0\n1\n3\n7\n15\n").out)
    assert report["largest_merges"] == [12, 6, 3, 3]


@pytest.mark.parametrize("scale", [1, 1e300, 1e-300])
def test_standardize(cluster, scale):
    rows = "".join(f"{x * scale!r},{y + 1e6!r},0.1\n" for x, y, _ in BLOBS.tolist())
    out, err = cluster("--standardize --json", "x,y,same\n" + rows)
    scaled = BLOBS[:, :2] / BLOBS[:, :2].std(axis=0)
    assert json.loads(out)["cost"] == pytest.approx(hierarchy.linkage(scaled)[:, 2].sum())
    assert "Constant columns become 0: same" in err


def test_haversine_finds_its_columns_in_any_order(cluster):
    cities = "city,lon,people,lat\nParis,2.3522,2,48.8566\nLondon,-0.1278,9,51.5074\n"
    report = json.loads(cluster("--metric haversine --json", cities).out)
    assert (report["columns"], report["cost"]) == (["lat", "lon"], pytest.approx(343.556535))
    assert "--metric haversine" in cluster("-k 1", cities).err


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_samples": 3, "cluster_selection_method": "leaf"},
        {"min_samples": 1, "cluster_selection_method": "leaf", "cluster_selection_epsilon": 12.0},
        {"allow_single_cluster": True},
    ],
)
def test_hdbscan_options_reach_the_library(cluster, options):
    flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())
    flags = flags.replace(" True", "")
    report = json.loads(cluster(f"--min-cluster-size 6 {flags} --scores --json -o out.csv").out)
    expected = lowdist.hdbscan(BLOBS, 6, **options)
    assert written()["cluster"].tolist() == expected.labels.tolist()
    assert written()["cluster_probability"].tolist() == expected.probabilities.tolist()
    assert written()["outlier_score"].tolist() == expected.outlier_scores.tolist()
    assert (report["noise"], report["cost"]) == ((expected.labels < 0).sum(), expected.tree.cost)


def test_hdbscan_agrees_with_scikit_learn(cluster):
    assert "HDBSCAN: 3 clusters" in cluster("--min-cluster-size 25 --verify -o out.csv").out
    expected = HDBSCAN(min_cluster_size=25, copy=True).fit_predict(BLOBS)
    assert adjusted_rand_score(written()["cluster"], expected) == 1


def test_the_tree_is_written_as_a_linkage_matrix(cluster):
    cluster("--linkage z.npy")
    cluster("--linkage z.csv")
    assert np.allclose(np.load("z.npy"), hierarchy.linkage(BLOBS), rtol=1e-12)
    assert np.array_equal(np.loadtxt("z.csv", delimiter=",", skiprows=1), np.load("z.npy"))


def test_outputs_count_the_dropped_rows_too(cluster):
    options = "-k 2 --drop-missing --edges out.csv -o labels.npy --answer-only --json"
    report = json.loads(cluster(options, "n,x\na,0\nb,\nc,1\nd,5\n").out)
    assert written().tolist() == [(0, 2, 1), (2, 3, 4)]
    assert np.array_equal(np.load("labels.npy"), [0, np.nan, 0, 1], equal_nan=True)
    assert (report["rows"], report["dropped_rows"]) == (3, 1)


def test_a_table_on_standard_output_moves_the_summary(cluster):
    out, err = cluster("-k 2 -o -", "code,x\n007,1\n008,2.50\n020,9\n")
    assert list(csv.reader(out.splitlines()))[1:3] == [["007", "1", "0"], ["008", "2.50", "0"]]
    assert "2 clusters" in err


def test_its_own_output_gives_the_same_tree(cluster, tmp_path):
    first = json.loads(cluster("-k 3 --json -o out.csv").out)
    again = json.loads(cluster("-k 3 --json -o again.csv", (tmp_path / "out.csv").read_text()).out)
    assert (again["cost"], again["left_out"]["cluster"]) == (first["cost"], "an earlier answer")
    assert "cluster_2" in again["notices"][0]


@pytest.mark.parametrize(
    ("options", "name", "start"),
    [
        ("-k 3", "plot.png", b"\x89PNG"),
        ("--min-cluster-size 9", "plot.SVG", b"<?xml"),
        ("", "tree.pdf", b"%PDF"),
    ],
)
def test_plot(cluster, tmp_path, options, name, start):
    cluster(f"{options} --plot {name}")
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_failed_plot_leaves_no_file(cluster, tmp_path, monkeypatch):
    def fill_the_disk(_, file, **__):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fill_the_disk)
    assert "plot.png: No space left" in cluster("-k 3 --plot plot.png", status=2).err
    assert [path.name for path in tmp_path.iterdir()] == ["blobs.csv"]


def test_a_failed_verification_writes_nothing(cluster, tmp_path, monkeypatch):
    def tampered(points, *arguments, **options):
        return honest(points * 2, *arguments, **options)

    honest = lowdist.spanning_tree
    monkeypatch.setattr(lowdist, "spanning_tree", tampered)
    cluster("-k 3 --verify -o out.csv", status=2)
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("options", "content", "facts"),
    [
        ("-k 0", None, ["-k", "'0'"]),
        ("-k 2.5", None, ["-k", "'2.5'"]),
        ("-k 121", None, ["-k is 121", "120"]),
        ("-k 2 --distance 1", None, ["not allowed"]),
        ("--distance nan", None, ["--distance"]),
        ("-k 2 --metric nope", None, ["haversine", "nope"]),
        ("-k 2 --min-samples 500", None, ["--min-samples", "500", "120"]),
        ("-k 2 --allow-single-cluster", None, ["needs --min-cluster-size"]),
        ("--min-cluster-size 5 --eps 1", None, ["--eps"]),
        ("--metric haversine --standardize", None, ["--standardize"]),
        ("-o out.csv", None, ["Pass -k"]),
        ("-k 2 -o blobs.csv", None, ["this is the input"]),
        ("-k 2 -o out.xlsx", None, [".parquet"]),
        ("-k 2 --plot out.csv", None, [".png"]),
        ("-k 2 -o - --json", None, ["standard output"]),
        ("-k 2 -o out.csv --edges out.csv", None, ["two outputs"]),
        ("-k 1", "x,y\n1,2\n3,inf\n5,6\n", ['data.csv, line 3, column "y": "inf"']),
        ("-k 1 --metric cosine", "Title\nx,y\n1,0\n\n0,0\n0,1\n", ["data.csv, line 5:", "zero"]),
        (
            "--metric haversine --drop-missing",
            "a,b\n1,\n-122.4194,37.7749\n",
            ['data.csv, line 3, column "a"', "-122.4194", "swapped"],
        ),
    ],
)
def test_an_error_is_one_line_in_the_users_terms(cluster, tmp_path, options, content, facts):
    out, err = cluster(options, content, status=2)
    (line,) = [line for line in err.splitlines() if not line.startswith("lowdist: note:")]
    assert out == ""
    assert line.startswith("lowdist: error: ")
    for fact in facts:
        assert fact in line
    assert {path.name for path in tmp_path.iterdir()} <= {"blobs.csv", "data.csv"}


def test_a_missing_file(capsys):
    assert main(["cluster", "absent.csv", "-k", "2"]) == 2
    assert capsys.readouterr().err == "lowdist: error: absent.csv: No such file or directory.\n"


def test_control_characters_do_not_reach_the_terminal(cluster):
    assert "Used: \\x1b[2Jx\n" in cluster("-k 1", "\x1b[2Jx\n1\n2\n").out
    assert '"a\\nb\\x07"' in cluster("-k 1", 'x\n1\n2\n"a\nb\x07"\n3\n', status=2).err
