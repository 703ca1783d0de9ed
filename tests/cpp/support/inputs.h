#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lowdist/metric.h"
#include "lowdist/points.h"
#include "lowdist/run.h"

namespace lowdist::inputs {

struct PointSet {
  std::string name;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values;
  std::vector<float> floats;  ///< The same values, if the set is float32.

  double& at(std::size_t row, std::size_t column) { return values[row * columns + column]; }
  [[nodiscard]] PointsView view() const { return slice(0, rows); }
  [[nodiscard]] PointsView slice(std::size_t first, std::size_t count) const {
    return floats.empty() ? PointsView(values.data() + first * columns, count, columns)
                          : PointsView(floats.data() + first * columns, count, columns);
  }
};

PointSet gaussian(std::size_t rows, std::size_t columns, std::uint64_t seed = 0);
/// Whole numbers from 1 to `levels`: ties everywhere, and every sum is exact.
PointSet grid(std::size_t rows, std::size_t columns, std::size_t levels, std::uint64_t seed = 0);
/// Unit Gaussian clusters whose centres have the given spread.
PointSet clusters(std::size_t rows, std::size_t columns, std::size_t count, double spread,
                  std::uint64_t seed = 0);
/// A Gaussian of the given rank, with a little noise in every column.
PointSet low_rank(std::size_t rows, std::size_t columns, std::size_t rank, std::uint64_t seed = 0);

/// Ties, duplicates, outliers, offsets, extreme scales and float32, as `metric` can take them.
std::vector<PointSet> awkward(std::size_t rows, std::size_t columns, Metric metric,
                              std::uint64_t seed = 0);

/// The searches that can serve a metric and a width.
std::vector<Search> searches(Metric metric, std::size_t columns);

/// Whether this build has CUDA and this machine a GPU.
bool has_gpu();
inline const RunOptions kOnGpu = {.search = Search::screen, .device = Device::cuda};

/// A few dozen rows this wide get a table from the automatic search.
inline constexpr std::size_t kTabledColumns = 131;

/// Each of the searches, the automatic one for wide rows, and the GPU's if there is one.
std::vector<RunOptions> runs(Metric metric, std::size_t columns);
std::string name_of(const RunOptions& run);

inline const std::vector<Metric> kMetrics = {Metric::euclidean, Metric::manhattan,
                                             Metric::chebyshev, Metric::cosine,
                                             Metric::hamming,   Metric::haversine};

/// Runs a test once with each kernel set that this processor has.
class EachKernelSet : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { use_kernels(GetParam()); }
  void TearDown() override { use_kernels(available_kernels().front()); }
};

#define INSTANTIATE_FOR_EACH_KERNEL_SET(suite)                                     \
  INSTANTIATE_TEST_SUITE_P(Kernels, suite, testing::ValuesIn(available_kernels()), \
                           [](const auto& set) { return set.param; })

/// The message of the Error that `call` throws, or a text that says it threw none.
std::string error_of(const std::function<void()>& call);

}  // namespace lowdist::inputs
