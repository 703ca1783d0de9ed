"""Small summaries of streams with insertions and deletions, which add up across machines."""

from lowdist.stream._counts import Distinct, HeavyHitters, Norm, Sample, Sampler, Top
from lowdist.stream._histogram import Buckets, Histogram, Wavelets
from lowdist.stream._points import Points
from lowdist.stream._sketch import Estimate, Sketch

load = Sketch.load
from_bytes = Sketch.from_bytes

__all__ = [
    "Buckets",
    "Distinct",
    "Estimate",
    "HeavyHitters",
    "Histogram",
    "Norm",
    "Points",
    "Sample",
    "Sampler",
    "Sketch",
    "Top",
    "Wavelets",
    "from_bytes",
    "load",
]
