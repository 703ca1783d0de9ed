"""Fast geometric algorithms for large sets of vectors, with proof of each answer's quality."""

from lowdist._core import version as __version__
from lowdist._knn import knn
from lowdist._run import build_info
from lowdist._tree import SpanningTree, TiedCutWarning, linkage, spanning_tree
from lowdist._verify import verify

__all__ = [
    "SpanningTree",
    "TiedCutWarning",
    "__version__",
    "build_info",
    "knn",
    "linkage",
    "spanning_tree",
    "verify",
]
