#pragma once

#include <cstddef>
#include <vector>

#include "lowdist/spanning_tree.h"

/// Slow and obvious answers, which share no code with the library.
namespace lowdist::oracle {

using Table = std::vector<std::vector<double>>;

Table distances(PointsView first, PointsView second, Metric metric);

std::vector<double> core_distances(const Table& distances, std::size_t min_samples);
Table mutual_reachability(Table distances, std::size_t min_samples);

/// The minimum tree's sorted heights, by Prim's algorithm.
std::vector<double> prim_heights(const Table& weights);

/// Kruskal's algorithm over all pairs in order of weight, plain distance and rows. The edges are
/// returned by weight and rows.
std::vector<Edge> kruskal_edges(const Table& weights, const Table& distances);

/// The height at which each pair merges in a tree.
Table merge_heights(const SpanningTree& tree);

/// How far a right answer in float64 may be from `distance`.
double rounding(Metric metric, double distance);

}  // namespace lowdist::oracle
