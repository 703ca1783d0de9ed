"""Undirected graphs: components under deletions, spanners, distance oracles and embeddings.

A graph is a square SciPy sparse matrix, an array with a row `u, v` or `u, v, weight` for each edge,
or a NetworkX graph. Loops are ignored, and of parallel edges the lightest counts.
"""

from lowdist.graph._connectivity import Connectivity
from lowdist.graph._embeddings import Embedding, bourgain, matousek
from lowdist.graph._oracle import DistanceOracle
from lowdist.graph._spanner import spanner, stretch

__all__ = [
    "Connectivity",
    "DistanceOracle",
    "Embedding",
    "bourgain",
    "matousek",
    "spanner",
    "stretch",
]
