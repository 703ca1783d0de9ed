#pragma once

#include <array>
#include <cstddef>

#include "core/basics.h"
#include "core/buffer.h"

/// Upper bounds on the load anywhere in a box. Coordinates are a Space's.
namespace lowdist::facility {

/// In more dimensions, a useful bound would take too many boxes.
inline constexpr std::size_t kMaxBoxDims = 5;

using Coordinates = std::array<double, kMaxBoxDims>;

/// What a client pays, as a convex function of the centre.
enum class Shape {
  length,
  square,
  arc,  ///< Between unit vectors. Only centres on the sphere count.
  sum,
  largest,
};

/// Clients by column, padded with weightless ones to whole vectors.
class Crowd {
 public:
  static constexpr std::size_t kPadding = 8;

  Crowd() = default;
  Crowd(std::size_t dims, std::size_t size)
      : dims_(dims), size_(size), stride_(size + kPadding), values_(columns() * stride_) {}

  [[nodiscard]] std::size_t dims() const { return dims_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// The coordinates, and then these three.
  [[nodiscard]] std::size_t columns() const { return dims_ + 3; }
  [[nodiscard]] const double* weights() const { return column(dims_); }
  [[nodiscard]] const double* radii() const { return column(dims_ + 1); }
  [[nodiscard]] const double* rows() const { return column(dims_ + 2); }
  [[nodiscard]] const double* column(std::size_t index) const { return &values_[index * stride_]; }
  [[nodiscard]] double* column(std::size_t index) { return &values_[index * stride_]; }

  /// Call this once the columns are filled.
  void pad() {
    for (std::size_t index = 0; index < columns(); ++index) {
      std::fill_n(column(index) + size_, kPadding, 0.0);
    }
  }

 private:
  std::size_t dims_ = 0;
  std::size_t size_ = 0;
  std::size_t stride_ = 0;
  Buffer<double> values_;
};

/// A box, seen from a place where a centre may stand.
struct Probe {
  Shape shape;
  Coordinates at{};
  Coordinates offset{};  ///< From there to the middle of the box.
  Coordinates half{};
};

struct BoxLoad {
  double at = 0.0;    ///< The load at the probe.
  double most = 0.0;  ///< No place in the box has more, rounding included.
  std::size_t reaching = 0;
  double mean_radius = 0.0;  ///< Of the clients that reach the box, by weight.
};

/// Each cost is replaced by its tangent plane at the probe, and each client's share of the load by
/// the chord over that plane's range in the box. The sum is linear, and its error is of second
/// order in the size of the box.
BoxLoad bound_load(const Crowd& crowd, const Probe& probe);

/// The `count` clients that `bound_load` found to reach the box.
Crowd reaching_clients(const Crowd& crowd, const Probe& probe, std::size_t count);

}  // namespace lowdist::facility
