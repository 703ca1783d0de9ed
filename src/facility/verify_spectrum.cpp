#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/fail.h"
#include "core/plain_distance.h"
#include "facility/witness_checks.h"
#include "kernels/dense.h"
#include "kernels/symmetric.h"
#include "neighbors/space.h"

namespace lowdist::verification {
namespace {

using kernels::Dense;

constexpr std::size_t kMostBatchRows = 4096;

/// The capped squared distances of a batch, in the Space's units.
Dense capped_keys(const Payers& payers, const neighbors::Space& space, std::span<const Id> rows,
                  bool brute, Executor& executor) {
  Dense keys =
      brute ? Dense(rows.size(), rows.size()) : kernels::key_matrix(space.points(), rows, executor);
  const PlainDistances distance(payers.points, Metric::euclidean);
  std::vector<double> radii;
  for (const Id row : rows) radii.push_back(std::ldexp(payers.radii[row], 2 * space.exponent()));
  for (std::size_t first = 0; first < rows.size(); ++first) {
    for (std::size_t second = 0; second < first; ++second) {
      const double key =
          brute ? std::pow(std::ldexp(distance(rows[first], rows[second]), space.exponent()), 2)
                : keys(first, second);
      keys(first, second) = keys(second, first) = std::min(key, radii[first] + radii[second]);
    }
    executor.poll();
  }
  return keys;
}

/// Centres the keys as classical scaling does, and leaves out the k - 1 largest eigenvalues.
/// The weights sum to one.
double least_cost(Dense keys, const std::vector<double>& weights, std::size_t k,
                  std::size_t columns, Executor& executor) {
  std::vector<double> means(keys.rows);
  std::vector<double> roots(keys.rows);
  for (std::size_t row = 0; row < keys.rows; ++row) {
    means[row] = std::inner_product(weights.begin(), weights.end(), keys.row(row).begin(), 0.0);
    roots[row] = std::sqrt(weights[row]);
  }
  const double mean = std::inner_product(weights.begin(), weights.end(), means.begin(), 0.0);
  double norm = 0.0;
  for (std::size_t row = 0; row < keys.rows; ++row) {
    norm = std::max(norm,
                    roots[row] / 2.0 *
                        std::inner_product(roots.begin(), roots.end(), keys.row(row).begin(), 0.0));
    for (std::size_t other = 0; other < keys.rows; ++other) {
      keys(row, other) =
          (means[row] + means[other] - mean - keys(row, other)) * roots[row] * roots[other] / 2.0;
    }
  }
  const double rounding = static_cast<double>(k * (keys.rows + columns + 16)) * 0x1p-50 * norm;
  std::vector<double> values = kernels::eigenvalues(std::move(keys), executor);
  double cost = mean / 2.0 - rounding;
  for (; k > 1 && !values.empty() && values.back() > 0.0; --k, values.pop_back()) {
    cost -= values.back();
  }
  return std::max(cost, 0.0);
}

}  // namespace

double bound_from_spectra(const Payers& payers, std::span<const std::int64_t> batch_of,
                          std::size_t k, const VerifyOptions& options, Executor& executor) {
  if (batch_of.size() != payers.points.rows()) fail("the witness needs one batch for each row");
  std::map<std::int64_t, std::vector<Id>> by_number;
  for (Id row = 0; row < batch_of.size(); ++row) {
    if (batch_of[row] >= 0 && payers.weights[row] > 0.0) by_number[batch_of[row]].push_back(row);
  }
  std::vector<std::vector<Id>> batches;
  for (auto& [number, rows] : by_number) {
    if (rows.size() > kMostBatchRows) {
      fail("batch {} has {} rows, but the limit is {}", number, rows.size(), kMostBatchRows);
    }
    batches.push_back(std::move(rows));
  }

  const neighbors::Space space(payers.points, std::nullopt, Metric::euclidean, executor);
  const kernels::SerialBlas serial;
  std::vector<long double> bounds(batches.size());
  executor.for_each(batches.size(), 1, [&](std::size_t batch) {
    std::vector<double> weights;
    for (const Id row : batches[batch]) weights.push_back(payers.weights[row]);
    const double mass = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= mass;
    bounds[batch] = static_cast<long double>(mass) *
                    least_cost(capped_keys(payers, space, batches[batch], options.brute, executor),
                               weights, k, space.columns(), executor);
  });
  return static_cast<double>(
      std::ldexp(std::accumulate(bounds.begin(), bounds.end(), 0.0L), -2 * space.exponent()));
}

}  // namespace lowdist::verification
