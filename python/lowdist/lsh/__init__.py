"""Locality-sensitive hashing: families, an index, bit sketches and one-probe tables.

Every probability here is over the seed, for data and queries chosen without seeing the hashes.
"""

from lowdist.lsh._families import (
    BitSampling,
    Cauchy,
    CrossPolytope,
    Family,
    Gaussian,
    Hyperplane,
    MinHash,
)
from lowdist.lsh._index import Index
from lowdist.lsh._sketch import BitSketch, Estimates
from lowdist.lsh._tables import DecisionTable, GridTable

__all__ = [
    "BitSampling",
    "BitSketch",
    "Cauchy",
    "CrossPolytope",
    "DecisionTable",
    "Estimates",
    "Family",
    "Gaussian",
    "GridTable",
    "Hyperplane",
    "Index",
    "MinHash",
]
