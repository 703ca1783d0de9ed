#include "lowdist/max_cut.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "cut/relaxation.h"
#include "cut/search.h"
#include "kernels/dense.h"
#include "neighbors/space.h"

namespace lowdist {
namespace {

constexpr std::size_t kSampleRows = 1024;

/// Small enough to cost less than the sum over all pairs.
std::size_t quick_sample_rows(std::size_t rows) {
  return std::clamp<std::size_t>(rows / 10, 32, kSampleRows);
}

/// From the units of the Space to those of the input.
double unscaled(double length, const neighbors::Space& space) {
  const double value = std::ldexp(length, -space.exponent());
  if (length == 0.0 || std::isnormal(value)) return value;
  fail("sums of the distances in X are too {0} for float64. Scale the data {1}",
       value > 1.0 ? "large" : "small", value > 1.0 ? "down" : "up");
}

}  // namespace

MaxCut max_cut(PointsView points, const CutOptions& options) {
  const RunOptions& run = options.run;
  Executor executor(run);
  const neighbors::Space space(points, std::nullopt, Metric::euclidean, executor);
  const Rows& rows = space.points();
  const kernels::SerialBlas serial;
  Random random(run.seed, rows.count);

  const bool is_small = rows.count <= kEnumeratedCutRows;
  cut::Signs signs =
      is_small ? cut::best_of_all(rows, executor)
               : cut::first_cut(rows, options.bound ? kSampleRows : quick_sample_rows(rows.count),
                                random, executor);
  cut::Sums sums = cut::sums_over_pairs(rows, signs, executor);
  MaxCut result;
  result.exact = is_small || sums.distances[0] == 0.0;
  if (!result.exact) cut::improve(rows, signs, sums, random, executor);
  for (const double sign : signs) result.labels.push_back(sign == signs[0] ? 0 : 1);
  result.upper_bound = result.value = unscaled(cut::value_of(signs, sums), space);
  if (result.exact) return result;

  cut::Bound bound = options.bound ? cut::bound_cuts(rows, sums, run.seed, executor)
                                   : cut::bound_by_all_pairs(rows, sums);
  result.upper_bound = unscaled(bound.value, space);
  result.ratio = result.upper_bound / result.value;
  result.batches = std::move(bound.batches);
  result.diagonal = std::move(bound.diagonal);
  for (double& value : result.diagonal) value = unscaled(value, space);
  return result;
}

double cut_value(PointsView points, std::span<const std::int64_t> labels, const RunOptions& run) {
  Executor executor(run);
  const neighbors::Space space(points, std::nullopt, Metric::euclidean, executor);
  const cut::Signs signs = cut::signs_of(labels, points.rows());
  return unscaled(cut::sum_across(space.points(), signs, executor), space);
}

}  // namespace lowdist
