#pragma once

#include <cstddef>
#include <span>

#include "core/basics.h"
#include "core/rows.h"
#include "core/shared_array.h"
#include "kernels/distance.h"
#include "kernels/probe.h"

namespace lowdist::sketch {

/// Measures rows against the centres of cells, in float. Nothing that is proved depends on it.
class Router {
 public:
  Router() = default;
  /// Takes the `chosen` rows of `centres`, and borrows the origin.
  Router(const Rows& centres, std::span<const Id> chosen, const double* origin,
         kernels::Scaling scaling);

  [[nodiscard]] std::size_t size() const { return centres_.size() / stride(); }
  /// Floats in a padded row.
  [[nodiscard]] std::size_t stride() const { return round_up(dims_, kernels::kProbeRowUnit); }
  /// Keys for each row: one for each centre, and then infinite ones.
  [[nodiscard]] std::size_t width() const { return panels_.size() / dims_; }
  [[nodiscard]] const float* centre(std::size_t index) const { return &centres_[index * stride()]; }

  /// Writes a padded row.
  void load(const Rows& rows, std::size_t row, float* out) const;

  /// Writes the squared distances from `count` padded rows to the centres.
  void keys(const float* rows, std::size_t count, float* out) const {
    kernels::panel_keys(rows, count, dims_, panels_.data(), width() / kernels::kPanel, out);
  }

 private:
  std::size_t dims_ = 1;
  const double* origin_ = nullptr;
  kernels::Scaling scaling_;
  SharedArray<float> centres_;
  SharedArray<float> panels_;
};

}  // namespace lowdist::sketch
