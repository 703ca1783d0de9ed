"""lowdist on Apache Spark, for data that does not fit one machine. Needs the `spark` extra."""

from lowdist.spark._aggregate import aggregate
from lowdist.spark._centers import Centers, facility_location, k_center, k_median
from lowdist.spark._emd import TransportInterval, emd
from lowdist.spark._least_squares import least_squares
from lowdist.spark._project import project
from lowdist.spark._tree import SpanningTree, spanning_tree

__all__ = [
    "Centers",
    "SpanningTree",
    "TransportInterval",
    "aggregate",
    "emd",
    "facility_location",
    "k_center",
    "k_median",
    "least_squares",
    "project",
    "spanning_tree",
]
