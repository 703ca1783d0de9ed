#include "stream/cauchy_buckets.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/fail.h"
#include "stream/tables.h"
#include "stream/vector_loops.h"

namespace lowdist::stream {
namespace {

/// Of the mean of a pair's two logarithms, in a bucket of many keys.
constexpr double kPairVariance = std::numbers::pi * std::numbers::pi / 8;
/// The buckets' norms are uneven, most of all when there are about as many keys as buckets.
constexpr double kUnevenness = 2.5;
/// Two large keys share a bucket too often for one row to be surer than this.
constexpr double kLeastRowFailure = 0.002;
/// Up to here one group of pairs has a negligible bias. The bias falls with the square of the
/// pairs.
constexpr double kOneGroupEps = 0.01;
/// Allows for a deviation that is itself estimated.
constexpr double kDeviationMargin = 1.4;

struct BucketNorm {
  double value;
  double variance;
};

/// `logs` is room for a value for each pair.
BucketNorm bucket_norm(std::span<const Wide> sums, std::span<double> logs) {
  const auto size_of = [&](std::size_t index) {
    return std::max(std::abs(signed_value(sums[index])), 0.5);
  };
  for (std::size_t pair = 0; pair < logs.size(); ++pair) {
    logs[pair] = std::log(size_of(2 * pair) * size_of(2 * pair + 1)) / 2;
  }
  const auto pairs = static_cast<double>(logs.size());
  const double mean = std::accumulate(logs.begin(), logs.end(), 0.0) / pairs;
  // Sums that have wrapped are random, and so nearly all of them are still above this.
  if (mean > 116 * std::numbers::ln2) {
    fail("the norm is over 2^{} units, which is too much for the sketch",
         116 - kCauchyFractionBits);
  }
  double squares = 0.0;
  double cubes = 0.0;
  for (const double each : logs) {
    squares += (each - mean) * (each - mean);
    cubes += (each - mean) * (each - mean) * (each - mean);
  }
  // The mean is unbiased for the norm's logarithm. Two cumulants take the bias out of its power.
  const double variance = squares / (pairs - 1) / pairs;
  const double skew = cubes / ((pairs - 1) * (pairs - 2)) / pairs;
  const double value = std::exp(mean - variance / 2 + skew / 3);
  return {value, value * value * variance};
}

}  // namespace

CauchyBuckets::CauchyBuckets(Plan& plan, double eps, double failure)
    : log_error_(std::log1p(eps)),
      pairs_(kCauchyPairs * counter_count(std::sqrt(kOneGroupEps / eps))) {
  std::size_t rows = 1;
  while (row_failure(rows, failure) < kLeastRowFailure) rows += 2;
  const double each = row_failure(rows, failure);
  reach_ = normal_reach(each);
  const double all_pairs = kUnevenness * kPairVariance * std::pow(reach_ / log_error_, 2);
  width_ = counter_count(std::max(all_pairs / static_cast<double>(pairs_), 2 / each));
  first_ = plan.layout.take(&Layout::wide, rows * row_size());
  for (std::size_t row = 0; row < rows; ++row) hashes_.push_back(table_hash(plan, row));
}

void CauchyBuckets::add(Batch batch, Counters& counters) const {
  for (std::size_t row = 0; row < hashes_.size(); ++row) {
    add_cauchy(batch, hashes_[row], width_, pairs_, &counters.wide[first_ + row * row_size()]);
  }
}

Estimate CauchyBuckets::row_norm(std::span<const Wide> sums) const {
  std::vector<double> logs(pairs_);
  BucketNorm total{};
  for (; !sums.empty(); sums = sums.subspan(2 * pairs_)) {
    if ((sums[0] | sums[1]) == 0) continue;
    const BucketNorm bucket = bucket_norm(sums, logs);
    total = {total.value + bucket.value, total.variance + bucket.variance};
  }
  if (total.value == 0.0) return {};
  const double deviation = std::sqrt(total.variance) / total.value;
  const double factor = std::exp(std::max(log_error_, kDeviationMargin * reach_ * deviation));
  return {total.value, total.value / factor, total.value * factor};
}

Estimate CauchyBuckets::norm(std::span<const Wide> wide) const {
  std::vector<Estimate> rows(hashes_.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    rows[row] = row_norm(wide.subspan(first_ + row * row_size(), row_size()));
  }
  Estimate median;
  for (const auto field : {&Estimate::value, &Estimate::lower, &Estimate::upper}) {
    std::ranges::sort(rows, {}, field);
    median.*field = rows[rows.size() / 2].*field;
  }
  return scaled(median, std::ldexp(1.0, -kCauchyFractionBits));
}

}  // namespace lowdist::stream
