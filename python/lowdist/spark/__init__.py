"""lowdist on Apache Spark, for data that does not fit one machine. Needs the `spark` extra."""

from lowdist.spark._emd import TransportInterval, emd
from lowdist.spark._project import project
from lowdist.spark._tree import SpanningTree, spanning_tree

__all__ = ["SpanningTree", "TransportInterval", "emd", "project", "spanning_tree"]
