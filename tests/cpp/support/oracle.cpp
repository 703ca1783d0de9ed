#include "oracle.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <tuple>

namespace lowdist::oracle {
namespace {

using Row = std::vector<double>;

/// The l2 length, without overflow or underflow.
double length(const Row& values) {
  double largest = 0.0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  if (largest == 0.0) return 0.0;
  const double unit = std::ldexp(1.0, std::ilogb(largest));
  double squares = 0.0;
  for (const double value : values) squares += (value / unit) * (value / unit);
  return std::sqrt(squares) * unit;
}

Table rows_of(PointsView points, Metric metric) {
  Table rows(points.rows());
  for (std::size_t row = 0; row < points.rows(); ++row) {
    for (std::size_t dim = 0; dim < points.columns(); ++dim) rows[row].push_back(points(row, dim));
    const double divisor = metric == Metric::cosine ? length(rows[row]) : 1.0;
    for (double& value : rows[row]) value /= divisor;
  }
  return rows;
}

/// Vincenty's form, which is accurate at every distance.
double arc(const Row& x, const Row& y) {
  constexpr double kDegree = std::numbers::pi / 180.0;
  const double a = x[0] * kDegree;
  const double b = y[0] * kDegree;
  const double turn = (x[1] - y[1]) * kDegree;
  const double sine =
      std::hypot(std::cos(b) * std::sin(turn),
                 std::cos(a) * std::sin(b) - std::sin(a) * std::cos(b) * std::cos(turn));
  const double cosine = std::sin(a) * std::sin(b) + std::cos(a) * std::cos(b) * std::cos(turn);
  return 6371.0088 * std::atan2(sine, cosine);
}

double distance(const Row& x, const Row& y, Metric metric, Row& gaps) {
  for (std::size_t dim = 0; dim < x.size(); ++dim) gaps[dim] = std::abs(x[dim] - y[dim]);
  switch (metric) {
    case Metric::manhattan:
      return std::accumulate(gaps.begin(), gaps.end(), 0.0);
    case Metric::chebyshev:
      return std::ranges::max(gaps);
    case Metric::cosine:
      return std::pow(length(gaps), 2) / 2.0;
    case Metric::hamming:
      return static_cast<double>(std::ssize(gaps) - std::ranges::count(gaps, 0.0)) /
             static_cast<double>(gaps.size());
    case Metric::haversine:
      return arc(x, y);
    default:
      return length(gaps);
  }
}

}  // namespace

Table distances(PointsView first, PointsView second, Metric metric) {
  const Table others = rows_of(second, metric);
  Row gaps(first.columns());
  Table table;
  for (const Row& x : rows_of(first, metric)) {
    table.emplace_back();
    for (const Row& y : others) table.back().push_back(distance(x, y, metric, gaps));
  }
  return table;
}

std::vector<double> core_distances(const Table& distances, std::size_t min_samples) {
  Row cores;
  for (Row row : distances) {
    const auto core = row.begin() + static_cast<std::ptrdiff_t>(min_samples) - 1;
    std::nth_element(row.begin(), core, row.end());
    cores.push_back(*core);
  }
  return cores;
}

Table mutual_reachability(Table distances, std::size_t min_samples) {
  const Row cores = core_distances(distances, min_samples);
  for (std::size_t row = 0; row < cores.size(); ++row) {
    for (std::size_t other = 0; other < cores.size(); ++other) {
      distances[row][other] = std::max({distances[row][other], cores[row], cores[other]});
    }
  }
  return distances;
}

std::vector<double> prim_heights(const Table& weights) {
  std::vector<std::size_t> outside(weights.size() - 1);
  std::iota(outside.begin(), outside.end(), 1);
  Row reach = weights[0];
  Row heights;
  while (!outside.empty()) {
    const std::size_t next = std::ranges::min(outside, {}, [&](auto row) { return reach[row]; });
    heights.push_back(reach[next]);
    std::erase(outside, next);
    for (const std::size_t row : outside) reach[row] = std::min(reach[row], weights[next][row]);
  }
  std::ranges::sort(heights);
  return heights;
}

std::vector<Edge> kruskal_edges(const Table& weights, const Table& distances) {
  std::vector<std::tuple<double, double, std::int64_t, std::int64_t>> pairs;
  for (std::int64_t to = 0; to < std::ssize(weights); ++to) {
    for (std::int64_t from = 0; from < to; ++from) {
      pairs.emplace_back(weights[from][to], distances[from][to], from, to);
    }
  }
  std::ranges::sort(pairs);
  std::vector<int> labels(weights.size());
  std::iota(labels.begin(), labels.end(), 0);
  std::vector<Edge> edges;
  for (const auto& [weight, plain, from, to] : pairs) {
    if (labels[from] == labels[to]) continue;
    std::ranges::replace(labels, int{labels[from]}, int{labels[to]});
    edges.push_back({from, to});
  }
  std::ranges::sort(edges, {}, [&](Edge edge) {
    return std::tuple(weights[edge.from][edge.to], edge.from, edge.to);
  });
  return edges;
}

Table merge_heights(const SpanningTree& tree) {
  Table heights(tree.rows(), Row(tree.rows()));
  std::vector<std::vector<std::size_t>> clusters(tree.rows());
  std::vector<std::size_t> labels(tree.rows());
  for (std::size_t row = 0; row < tree.rows(); ++row) clusters[labels[row] = row] = {row};
  for (std::size_t rank = 0; rank < tree.edges.size(); ++rank) {
    const std::size_t kept = labels[tree.edges[rank].from];
    const auto joining = std::move(clusters[labels[tree.edges[rank].to]]);
    for (const std::size_t row : joining) {
      for (const std::size_t other : clusters[kept]) {
        heights[row][other] = heights[other][row] = tree.weights[rank];
      }
      labels[row] = kept;
    }
    clusters[kept].insert(clusters[kept].end(), joining.begin(), joining.end());
  }
  return heights;
}

double rounding(Metric metric, double distance) {
  if (metric == Metric::haversine) return 1e-6;
  return 1e-12 * distance + (metric == Metric::cosine ? 2e-15 * std::sqrt(distance) + 1e-30 : 0.0);
}

}  // namespace lowdist::oracle
