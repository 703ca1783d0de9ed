import io

import lowdist as ld
import matplotlib
import numpy as np
import pandas as pd
import pytest
from lowdist import plots
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def ax():
    return Figure().subplots()


def render(figure, kind="png"):
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=30)
    return file.getvalue()


def blobs(rows, columns=2):
    return make_blobs(rows, columns, centers=4, center_box=(-60, 60), random_state=3)


def ticks(ax):
    return [int(label.get_text().replace(",", "")) for label in ax.get_xticklabels()]


def merge_heights(ax):
    return sorted(a[1] for a, b in ax.collections[0].get_segments() if a[0] != b[0])


def test_a_small_dendrogram_joins_rows_at_their_true_heights(ax):
    tree = ld.spanning_tree(np.random.default_rng(0).normal(size=(25, 2)))
    rows = ticks(tree.plot(ax))
    assert sorted(rows) == list(range(25))
    # Each gap between neighbouring leaves is bridged by one merge.
    heights = squareform(cophenet(tree.linkage()))[rows[:-1], rows[1:]]
    np.testing.assert_array_equal(np.sort(heights), tree.weights)
    np.testing.assert_array_equal(merge_heights(ax), tree.weights)


def test_a_large_dendrogram_shows_the_big_clusters_despite_many_stray_rows(ax):
    strays = np.random.default_rng(0).uniform(-1e5, 1e5, (500, 2))
    tree = ld.spanning_tree(np.vstack([blobs(20_000)[0], strays]))
    between_blobs = ld.spanning_tree(blobs(20_000)[0]).weights[-3:]
    plots.dendrogram(tree, ax, max_leaves=30)
    assert len(ticks(ax)) == 30
    assert {*between_blobs, tree.weights[-1]} <= set(merge_heights(ax))
    assert f"{tree.n_rows - sum(ticks(ax)):,} more" in ax.get_xlabel()


def test_icicles_are_as_wide_as_their_clusters_and_share_the_scatters_colours():
    X, _ = blobs(2000)
    X = X[np.random.default_rng(0).random(2000) < np.linspace(0, 1, 2000)]
    result = ld.hdbscan(X, 150, 5)
    dots, icicles = plots.overview(result, X, result.labels).axes
    shapes = icicles.collections[0]
    widths = [np.ptp(path.vertices[:, 0]) for path in shapes.get_paths()]
    np.testing.assert_allclose(sorted(widths), sorted(result.condensed_tree.sizes), atol=1)
    coloured = {(w, *colour) for w, colour in zip(widths, shapes.get_facecolor(), strict=True)}
    assert {(len(line.get_xdata()), *line.get_color()) for line in dots.lines} <= coloured


def test_scatter_draws_every_row_with_noise_in_grey(ax):
    X, labels = blobs(100)
    plots.scatter(X, labels - 1, ax)
    drawn = {line.get_xydata().tobytes(): line.get_color() for line in ax.lines}
    colours = [drawn[X[labels == label].tobytes()] for label in range(4)]
    assert [np.ptp(colour[:3]) == 0 for colour in colours] == [True, False, False, False]
    assert ax.get_title() == "3 clusters in 100 rows, 25.0% noise"


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_wide_rows_are_drawn_on_principal_components(ax, scale):
    X, _ = blobs(200, 9)
    plots.scatter(X * scale, np.zeros(200, int), ax)
    pca = PCA(2)
    expected = np.abs(pca.fit_transform(X))
    np.testing.assert_allclose(np.abs(ax.lines[0].get_xydata()) / scale, expected, atol=1e-8)
    assert f"{pca.explained_variance_ratio_[1]:.0%}" in ax.get_ylabel()


def test_a_map_has_longitude_across_and_is_not_torn_at_the_date_line(ax):
    plots.scatter([[-17, 178.5], [-18, -179]], [0, 0], ax, metric="haversine")
    assert ax.lines[0].get_xydata().tolist() == [[178.5, -17], [181, -18]]
    assert ax.xaxis.get_major_formatter()(181) == "-179"


def test_column_names_stay_text(ax):
    names = [r"cost in $ or \bad{$", "$x^2$"]
    plots.scatter(pd.DataFrame(np.eye(2), columns=names), [0, 1], ax)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        picture = render(ax.figure, "svg").decode()
    assert all(f">{name}</text>" in picture for name in names)


@pytest.mark.parametrize(
    "X",
    [
        np.ones((1, 4)),
        np.eye(2),
        np.ones((50, 3)),
        np.arange(60.0)[:, None] // 20,
        np.eye(9) * 1e300,
    ],
    ids=["one row", "two rows", "identical", "duplicates", "huge"],
)
def test_degenerate_inputs_draw_without_warnings(X):
    result = ld.hdbscan(X, 2, 1)
    for source in (result, result.tree):
        assert render(plots.overview(source, X, result.labels)).startswith(b"\x89PNG")


def test_results_plot_themselves_on_new_axes():
    result = ld.hdbscan(blobs(200)[0])
    assert result.plot().get_title().startswith("Condensed tree")
    assert result.plot(kind="scatter").get_title().startswith("4 clusters")
    assert result.tree.plot().get_title() == "Dendrogram: 39 of 199 merges"


def test_mismatched_arguments_are_named(ax):
    with pytest.raises(ValueError, match=r"labels must be 2 integers.*\(3,\)"):
        plots.scatter(np.eye(2), [0, 1, 2], ax)
    with pytest.raises(ValueError, match="columns has 1 names, but X has 2"):
        plots.scatter(np.eye(2), [0, 1], ax, columns=["a"])
    with pytest.raises(ValueError, match="max_leaves must be at least 2"):
        plots.dendrogram(ld.spanning_tree(np.eye(2)), ax, max_leaves=1)
