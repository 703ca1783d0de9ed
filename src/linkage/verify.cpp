// The claims of a spanning tree that need no search, and the choice of how to check the rest.
#include <algorithm>
#include <numbers>
#include <numeric>

#include "linkage/merges.h"
#include "linkage/tree_checks.h"
#include "linkage/tree_options.h"

namespace lowdist {
namespace verification {

void check_weight(const SpanningTree& tree, std::size_t rank, double distance) {
  const auto [from, to] = tree.edges[rank];
  const auto& cores = tree.core_distances;
  const double weight = cores.empty() ? distance : std::max({distance, cores[from], cores[to]});
  if (!Tolerance(tree.metric).equal(tree.weights[rank], weight)) {
    fail("edge {}, between rows {} and {}, has weight {}, but the tree says {}", rank, from, to,
         weight, tree.weights[rank]);
  }
}

void check_core(const SpanningTree& tree, std::size_t row, double core) {
  if (tree.core_distances[row] <= tree.exact_above && core <= tree.core_distances[row]) return;
  if (!Tolerance(tree.metric).equal(tree.core_distances[row], core)) {
    fail("row {} has core distance {}, but the tree says {}", row, core, tree.core_distances[row]);
  }
}

void reject_pair(std::size_t first, std::size_t second, double weight, double height) {
  fail("rows {} and {} are {} apart, but the tree does not join them below height {}", first,
       second, weight, height);
}

}  // namespace verification

namespace {

using verification::Tolerance;

void check_shape(const SpanningTree& tree, std::size_t rows) {
  if (tree.rows() != rows) fail("the tree joins {} rows, but X has {}", tree.rows(), rows);
  check_tree_options(tree.eps, tree.min_samples, rows);
  check_sorted_edges(tree);
  if (!(tree.exact_above == 0.0 || (tree.exact_above > 0.0 && tree.eps == 0.0))) {
    fail("no tree is exact above {} and has eps {}", tree.exact_above, tree.eps);
  }
  if (tree.lower_weights.size() != rows - 1) {
    fail("the tree has {} lower weights for {} edges", tree.lower_weights.size(), rows - 1);
  }
  if (tree.core_distances.size() != (tree.min_samples > 1 ? rows : 0)) {
    fail("the tree has {} core distances for {} rows and min_samples {}",
         tree.core_distances.size(), rows, tree.min_samples);
  }
  UnionFind sets(rows);
  replay_merges(tree, rows - 1, sets, [](auto...) {});
}

void check_total(std::string_view name, double claimed, double actual) {
  if (!(std::isfinite(actual) && std::abs(claimed - actual) <= Tolerance::kRelative * actual)) {
    fail("the tree's {} is {}, but it says {}", name, actual, claimed);
  }
}

/// Checks the certificate's arithmetic. If no pair merges at more than the returned factor times
/// its weight, then the lower weights and the promise of eps both hold.
double check_certificate(const SpanningTree& tree) {
  double worst = 1.0;
  double factor = 1.0 + tree.eps;
  for (std::size_t rank = 0; rank < tree.weights.size(); ++rank) {
    const double weight = tree.weights[rank];
    const double lower = tree.lower_weights[rank];
    if (!(lower >= 0.0 && lower <= weight)) {
      fail("merge {} has lower weight {}, which is not from 0 to its weight {}", rank, lower,
           weight);
    }
    if (weight == 0.0) continue;
    worst = std::max(worst, weight / lower);
    if (weight <= tree.exact_above) {
      if (lower == 0.0) continue;
      fail("merge {} has lower weight {}, but nothing is proved up to {}", rank, lower,
           tree.exact_above);
    }
    factor = std::min(factor, weight / lower);
  }
  const auto sum = [](const std::vector<double>& values) {
    return static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L));
  };
  check_total("cost", tree.cost, sum(tree.weights));
  check_total("lower_bound", tree.lower_bound, sum(tree.lower_weights));
  if (tree.exact_above > 0.0 && worst == kInfinity && tree.ratio == worst && !tree.exact)
    return factor;
  check_total("ratio", tree.ratio, worst);
  if (worst > (1.0 + tree.eps) * (1.0 + Tolerance::kRelative) || (tree.exact && worst > 1.0)) {
    fail("the tree has ratio {}, but it says that exact is {} and eps is {}", worst, tree.exact,
         tree.eps);
  }
  return factor;
}

}  // namespace

void verify(const SpanningTree& tree, PointsView points, const VerifyOptions& options) {
  Executor executor(options.run);
  const neighbors::Space space(points, std::nullopt, tree.metric, executor);
  check_shape(tree, points.rows());
  const double factor = check_certificate(tree);
  if (options.brute) return verification::check_all_pairs(tree, points, factor, executor);
  verification::check_by_search(tree, space, factor, options.run, executor);
}

}  // namespace lowdist
