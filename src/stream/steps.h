// Piecewise constant functions on the keys, and their Haar coefficients.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "core/executor.h"

namespace lowdist::stream {

/// Has `heights[i]` from `edges[i]` up to `edges[i + 1]`, and is zero beyond the last edge.
struct StepFunction {
  std::vector<std::uint64_t> edges{0};
  std::vector<long double> heights;

  [[nodiscard]] long double sum(std::uint64_t begin, std::uint64_t end) const;
};

/// A function's sum over the left half of the `index`-th block of 2^`level` keys, less that over
/// the right half.
struct HaarTerm {
  int level;
  std::uint64_t index;
  long double difference;

  /// The square of the orthonormal coefficient.
  [[nodiscard]] long double energy() const { return std::ldexp(difference * difference, -level); }
};

/// A function on 2^`levels` keys, given by its sum and its terms.
struct HaarSeries {
  int levels;
  long double total;
  std::vector<HaarTerm> terms;
};

/// The series on the keys below `end`, without equal neighbouring steps.
StepFunction to_steps(const HaarSeries& series, std::uint64_t end);
HaarSeries to_series(const StepFunction& steps, int levels);

struct StepFit {
  StepFunction steps;
  double squared_error = 0.0;
};

/// The nearest function in l2 with at most `count` steps.
StepFit fit_steps(const StepFunction& target, std::size_t count, Executor& executor);

}  // namespace lowdist::stream
