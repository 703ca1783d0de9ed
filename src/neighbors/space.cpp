#include "neighbors/space.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/buffer.h"
#include "core/fail.h"
#include "kernels/dispatch.h"
#include "kernels/distance.h"
#include "kernels/values.h"
#include "neighbors/categories.h"

namespace lowdist::neighbors {
namespace {

using kernels::check_values;
using kernels::Magnitudes;

// Between these, the square of every difference is a normal double with room for sums.
constexpr int kTopExponent = 480;
constexpr double kLargestSafe = 0x1p480;
constexpr double kLeastSafe = 0x1p-450;
/// Rows this short are cheap to copy.
constexpr std::size_t kShortRow = 32;

/// Scaling such a value down would make the squares of the smallest differences vanish.
void refuse_largest(PointsView input, std::string_view name, const Magnitudes& range) {
  for (std::size_t row = 0; row < input.rows(); ++row) {
    for (std::size_t column = 0; column < input.columns(); ++column) {
      if (std::abs(input(row, column)) != range.largest) continue;
      fail(
          "{}, row {}, column {}: float64 cannot hold distances for both {} and values as small as "
          "{}. If it stands for missing data, remove the row",
          name, row, column, input(row, column), range.least);
    }
  }
}

Norm norm_of(Metric metric) {
  if (metric == Metric::manhattan) return Norm::l1;
  if (metric == Metric::chebyshev) return Norm::linf;
  return metric == Metric::hamming ? Norm::hamming : Norm::l2;
}

bool is_rescaled(Metric metric) {
  return metric != Metric::hamming && metric != Metric::cosine && metric != Metric::haversine;
}

int exponent_for(const Magnitudes& range) {
  const bool safe = range.largest <= kLargestSafe && range.least >= kLeastSafe;
  return safe ? 0 : kTopExponent - 1 - std::ilogb(range.largest);
}

bool is_too_wide(const Magnitudes& range, int exponent) {
  return exponent < 0 && std::ldexp(range.least, exponent) < kLeastSafe;
}

}  // namespace

Space::Space(PointsView points, std::optional<PointsView> queries, Metric metric,
             Executor& executor, const SpaceOptions& options)
    : metric_(metric), norm_(norm_of(metric)), columns_(points.columns()) {
  kernels::choose_kernels();
  const auto& [points_name, queries_name, whole] = options;
  if (points.rows() == 0) fail("{} has no rows", points_name);
  if (queries && queries->columns() != columns_) {
    fail("{} has shape ({}, {}) and {} has shape ({}, {}), but their columns must match",
         queries_name, queries->rows(), queries->columns(), points_name, points.rows(), columns_);
  }
  range_ = merged(whole, check_values(points, points_name, executor));
  if (queries) range_ = merged(range_, check_values(*queries, queries_name, executor));

  if (metric == Metric::hamming) {
    categories_ = std::make_shared<const PackedCategories>(points, queries, executor);
    points_ = categories_->rows(0, points.rows());
    queries_ = categories_->rows(points.rows(), queries ? queries->rows() : 0);
    return;
  }
  if (is_rescaled(metric)) {
    exponent_ = exponent_for(range_);
    if (is_too_wide(range_, exponent_)) {
      refuse_largest(points, points_name, range_);
      if (queries) refuse_largest(*queries, queries_name, range_);
    }
    if (range_.largest > 0.0) largest_ = std::ldexp(range_.largest, exponent_);
  }
  points_ = prepared(points, points_name, executor);
  if (queries) queries_ = prepared(*queries, queries_name, executor);
}

std::optional<Space> Space::with_queries(PointsView queries, Executor& executor) const {
  Space space = *this;
  space.range_ = merged(range_, check_values(queries, "queries", executor));
  if (metric_ == Metric::hamming) {
    std::optional<Buffer<std::uint32_t>> words = categories_->pack(queries, executor);
    if (!words) return std::nullopt;
    space.queries_.data = words->data();
    space.queries_.count = queries.rows();
    space.copies_.push_back(std::make_shared<Buffer<std::uint32_t>>(std::move(*words)));
    return space;
  }
  if (is_rescaled(metric_)) {
    if (exponent_for(space.range_) != exponent_ || is_too_wide(space.range_, exponent_)) {
      return std::nullopt;
    }
    space.largest_ = std::max(largest_, std::ldexp(space.range_.largest, exponent_));
  }
  space.queries_ = space.prepared(queries, "queries", executor);
  return space;
}

template <class Convert>
Rows Space::convert(PointsView input, std::size_t dims, Executor& executor,
                    const Convert& convert_row) {
  const auto buffer = std::make_shared<Buffer<double>>(input.rows() * dims);
  copies_.push_back(buffer);
  double* copy = buffer->data();
  executor.for_each(input.rows(), block_for(input.columns()),
                    [&](std::size_t row) { convert_row(row, copy + row * dims); });
  return Rows(PointsView(copy, input.rows(), dims));
}

Rows Space::prepared(PointsView input, std::string_view name, Executor& executor) {
  if (metric_ == Metric::cosine) return normalized(input, name, executor);
  if (metric_ == Metric::haversine) return on_sphere(input, name, executor);
  return exponent_ == 0 ? Rows(input) : rescaled(input, executor);
}

Rows Space::rescaled(PointsView input, Executor& executor) {
  return convert(input, columns_, executor, [&](std::size_t row, double* out) {
    for (std::size_t dim = 0; dim < columns_; ++dim) {
      out[dim] = std::ldexp(input(row, dim), exponent_);
    }
  });
}

Rows Space::normalized(PointsView input, std::string_view name, Executor& executor) {
  const Buffer<double> zeros(columns_, 0.0);
  const Rows origin(PointsView(zeros.data(), 1, columns_));
  const auto length = [&](const Rows& rows, std::size_t row) {
    return std::sqrt(kernels::row_key(Norm::l2, rows, row, origin, 0));
  };
  Id zero_row = kNoId;
  const auto largest_in = [&](std::size_t row) {
    const double largest = kernels::magnitudes(input, row, row + 1).largest;
    if (largest == 0.0) lower_shared(zero_row, static_cast<Id>(row));
    return largest == 0.0 ? 1.0 : largest;
  };

  const Rows given(input);
  Rows rows = given;
  if (input.is_float() && columns_ > kShortRow) {
    const Rows inverses = convert(input, 1, executor, [&](std::size_t row, double* out) {
      largest_in(row);
      *out = 1.0 / length(given, row);
    });
    rows.multipliers = inverses.row<double>(0);
  } else {
    rows = convert(input, columns_, executor, [&](std::size_t row, double* out) {
      // Dividing by the largest value first avoids overflow, and makes parallel rows equal.
      given.read(row, out);
      const double largest = largest_in(row);
      for (std::size_t dim = 0; dim < columns_; ++dim) out[dim] /= largest;
      const double inverse = 1.0 / length(Rows(PointsView(out, 1, columns_)), 0);
      for (std::size_t dim = 0; dim < columns_; ++dim) out[dim] *= inverse;
    });
  }
  if (zero_row != kNoId) {
    fail("{}, row {}: it is a zero vector, which has no cosine distance. Remove the row", name,
         zero_row);
  }
  return rows;
}

Rows Space::on_sphere(PointsView input, std::string_view name, Executor& executor) {
  if (columns_ != 2) {
    fail("haversine needs two columns, latitude and longitude in degrees, but {} has {}", name,
         columns_);
  }
  for (std::size_t row = 0; row < input.rows(); ++row) {
    if (std::abs(input(row, 0)) > 90.0) {
      fail("{}, row {}, column 0: latitude {} is not from -90 to 90. Are the columns swapped?",
           name, row, input(row, 0));
    }
    if (std::abs(input(row, 1)) > 360.0) {
      fail("{}, row {}, column 1: longitude {} is not from -360 to 360", name, row, input(row, 1));
    }
  }
  return convert(input, 3, executor, [&](std::size_t row, double* out) {
    constexpr double kRadians = std::numbers::pi / 180.0;
    // Each place gets one vector, however its longitude is written, at the poles too.
    double east = input(row, 1);
    east += east > 180.0 ? -360.0 : (east <= -180.0 ? 360.0 : 0.0);
    const double north = input(row, 0);
    const double ring = std::abs(north) == 90.0 ? 0.0 : std::cos(north * kRadians);
    out[0] = ring * std::cos(east * kRadians);
    out[1] = ring * std::sin(east * kRadians);
    out[2] = std::sin(north * kRadians);
  });
}

double Space::distance_or_infinity(double key) const {
  if (metric_ == Metric::cosine) return std::min(key / 2.0, 2.0);
  if (metric_ == Metric::hamming) return key / static_cast<double>(columns_);
  const double length = norm_ == Norm::l2 ? std::sqrt(key) : key;
  if (metric_ == Metric::haversine) {
    return 2.0 * kEarthRadiusKm * std::asin(std::min(length / 2.0, 1.0));
  }
  return exponent_ == 0 ? length : std::ldexp(length, -exponent_);
}

double Space::distance(double key) const {
  const double length = distance_or_infinity(key);
  if (exponent_ != 0 && std::isinf(length)) {
    fail("X has rows too far apart for float64. Scale the data down");
  }
  return length;
}

double Space::largest_key_within(double radius) const {
  if (!(radius >= 0.0)) fail("radius must be 0 or more, but it is {}", radius);
  // Doubles that are not negative are in the order of their bits.
  std::uint64_t within = 0;
  for (auto beyond = std::bit_cast<std::uint64_t>(kInfinity); beyond - within > 1;) {
    const std::uint64_t middle = within + (beyond - within) / 2;
    (distance_or_infinity(std::bit_cast<double>(middle)) <= radius ? within : beyond) = middle;
  }
  return std::bit_cast<double>(within);
}

double Space::key(double distance) const {
  if (metric_ == Metric::cosine) return 2.0 * distance;
  if (metric_ == Metric::hamming) return distance * static_cast<double>(columns_);
  const double length = metric_ == Metric::haversine
                            ? 2.0 * std::sin(distance / (2.0 * kEarthRadiusKm))
                            : std::ldexp(distance, exponent_);
  return norm_ == Norm::l2 ? length * length : length;
}

double Space::key_factor(double factor) const {
  // Near antipodes, an arc grows without bound faster than its chord.
  if (metric_ == Metric::haversine) return 1.0;
  // Subnormal distances round too coarsely for any promise.
  if (is_rescaled(metric_) && range_.least < 0x1p-960) return 1.0;
  return metric_ == Metric::euclidean ? factor * factor : factor;
}

}  // namespace lowdist::neighbors
