"""Fast geometric algorithms for large sets of vectors, with proof of each answer's quality."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from lowdist import embed, graph, lsh, stream
from lowdist._basis_pursuit import BasisPursuit, PartialFourier, basis_pursuit
from lowdist._core import version as __version__
from lowdist._dimension import (
    SaturatedWarning,
    doubling_dimension,
    intrinsic_dimension,
    projection_loss,
    target_dimension,
)
from lowdist._distortion import Distortion, distortion
from lowdist._edits import edit_distance, nearest_strings, similar_strings
from lowdist._facility import Facilities, facility_location, k_median
from lowdist._farthest_first import FarthestFirst, farthest_first
from lowdist._hausdorff import HausdorffPair, hausdorff, hausdorff_pair
from lowdist._hdbscan import CondensedTree, Hdbscan, hdbscan
from lowdist._index import Audit, Calibration, Index, Matches
from lowdist._k_center import KCenter, k_center
from lowdist._k_means import k_means
from lowdist._knn import knn
from lowdist._least_squares import LeastSquares, least_squares
from lowdist._low_rank import LowRank, low_rank, sketch_product
from lowdist._max_cut import MaxCut, cut_value, max_cut
from lowdist._nearest_sets import nearest_sets
from lowdist._pairs import (
    NearDuplicates,
    count_similar_pairs,
    iter_similar_pairs,
    near_duplicates,
    similar_pairs,
)
from lowdist._partition import Partition
from lowdist._projection import Projection, project, projection_dimension
from lowdist._robust import RobustFit, collinear_columns, quantile_regression, robust_regression
from lowdist._run import build_info
from lowdist._subspace import (
    RowSample,
    SubspaceEmbedding,
    embedding_rows,
    leverage_scores,
    lewis_weights,
    sample_rows,
)
from lowdist._transport import Matching, Transport, emd, min_cost_matching
from lowdist._tree import SpanningTree, TiedCutWarning, linkage, spanning_tree
from lowdist._verify import verify

__all__ = [
    "Audit",
    "BasisPursuit",
    "Calibration",
    "CondensedTree",
    "Distortion",
    "Facilities",
    "FarthestFirst",
    "HausdorffPair",
    "Hdbscan",
    "Index",
    "KCenter",
    "LeastSquares",
    "LowRank",
    "Matches",
    "Matching",
    "MaxCut",
    "NearDuplicates",
    "PartialFourier",
    "Partition",
    "Projection",
    "RobustFit",
    "RowSample",
    "SaturatedWarning",
    "SpanningTree",
    "SubspaceEmbedding",
    "TiedCutWarning",
    "Transport",
    "__version__",
    "basis_pursuit",
    "build_info",
    "collinear_columns",
    "count_similar_pairs",
    "cut_value",
    "distortion",
    "doubling_dimension",
    "edit_distance",
    "embed",
    "embedding_rows",
    "emd",
    "facility_location",
    "farthest_first",
    "graph",
    "hausdorff",
    "hausdorff_pair",
    "hdbscan",
    "intrinsic_dimension",
    "iter_similar_pairs",
    "k_center",
    "k_means",
    "k_median",
    "knn",
    "least_squares",
    "leverage_scores",
    "lewis_weights",
    "linkage",
    "low_rank",
    "lsh",
    "max_cut",
    "min_cost_matching",
    "near_duplicates",
    "nearest_sets",
    "nearest_strings",
    "project",
    "projection_dimension",
    "projection_loss",
    "quantile_regression",
    "robust_regression",
    "sample_rows",
    "similar_pairs",
    "similar_strings",
    "sketch_product",
    "spanning_tree",
    "stream",
    "target_dimension",
    "verify",
]

if TYPE_CHECKING:
    from lowdist import estimators as estimators
    from lowdist import plots as plots
    from lowdist import spark as spark
    from lowdist import tables as tables
else:

    def __getattr__(name: str) -> ModuleType:
        """Load the modules that need scikit-learn, matplotlib, PySpark or pyarrow on first use."""
        if name in ("estimators", "plots", "spark", "tables"):
            return importlib.import_module(f"lowdist.{name}")
        raise AttributeError(f"module 'lowdist' has no attribute {name!r}")
