#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "core/rows.h"
#include "kernels/distance.h"
#include "lowdist/metric.h"
#include "lowdist/points.h"

namespace lowdist::neighbors {

class PackedCategories;

struct SpaceOptions {
  /// For errors.
  std::string_view points_name = "X";
  std::string_view queries_name = "queries";
  /// Parts of one data set have the same keys if each is given the `range()` of all.
  kernels::Magnitudes whole = {0.0, kInfinity, true};
};

/// Checked points, and perhaps queries, in a form in which a metric is a function of a norm's key
/// and no key overflows. It borrows the input unless that form needs a copy.
class Space {
 public:
  /// Throws Error, naming the row and column, for what `metric` cannot take.
  Space(PointsView points, std::optional<PointsView> queries, Metric metric, Executor& executor,
        const SpaceOptions& options = {});

  /// The same points, in the same form, with these queries, which have the same columns. Returns
  /// nothing in the rare case that the two together need another form.
  [[nodiscard]] std::optional<Space> with_queries(PointsView queries, Executor& executor) const;

  [[nodiscard]] const Rows& points() const { return points_; }
  /// Has no rows if there are no queries.
  [[nodiscard]] const Rows& queries() const { return queries_; }
  [[nodiscard]] Norm norm() const { return norm_; }
  /// Of the input.
  [[nodiscard]] std::size_t columns() const { return columns_; }
  /// Of the input's values.
  [[nodiscard]] const kernels::Magnitudes& range() const { return range_; }
  /// Coordinates are the input's times two to this power.
  [[nodiscard]] int exponent() const { return exponent_; }
  /// No coordinate is larger in magnitude.
  [[nodiscard]] double largest() const { return largest_; }

  /// Throws Error if the distance is too large for a double.
  [[nodiscard]] double distance(double key) const;
  /// The inverse of `distance`, to rounding.
  [[nodiscard]] double key(double distance) const;
  /// The largest key whose distance is at most `radius`. Throws Error unless that is 0 or more.
  [[nodiscard]] double largest_key_within(double radius) const;
  /// Keys within this factor of each other have distances within `factor`.
  [[nodiscard]] double key_factor(double factor) const;

 private:
  [[nodiscard]] double distance_or_infinity(double key) const;
  template <class Convert>
  Rows convert(PointsView input, std::size_t dims, Executor& executor, const Convert& convert_row);
  Rows prepared(PointsView input, std::string_view name, Executor& executor);
  Rows rescaled(PointsView input, Executor& executor);
  Rows normalized(PointsView input, std::string_view name, Executor& executor);
  Rows on_sphere(PointsView input, std::string_view name, Executor& executor);

  Metric metric_;
  Norm norm_;
  std::size_t columns_;
  kernels::Magnitudes range_;
  int exponent_ = 0;
  double largest_ = 1.0;
  Rows points_;
  Rows queries_;
  std::shared_ptr<const PackedCategories> categories_;
  std::vector<std::shared_ptr<const void>> copies_;
};

}  // namespace lowdist::neighbors
