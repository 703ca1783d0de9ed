#include "transport/slices.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/distance.h"

namespace lowdist::transport {
namespace {

constexpr std::size_t kAllKnots = 128;
constexpr std::size_t kPlanarDirections = 4;
/// Far more than rounding can add, as a share of the lengths involved.
constexpr double kSlack = 1e-7;

}  // namespace

Slices::Slices(Norm norm, const WeightedRows& set)
    : norm_(norm),
      origin_(set.points.dims),
      directions_(norm == Norm::l2 && origin_.size() == 2 ? kPlanarDirections : origin_.size()),
      knots_(std::max<std::size_t>(kAllKnots / directions_.size(), 4)),
      places_(directions_.size()) {
  set.points.read(set.first, origin_.data());
  for (std::size_t row = 0; row < set.masses.size(); ++row) {
    project(set, row);
    for (std::size_t index = 0; Direction & direction : directions_) {
      direction.low = std::min(direction.low, places_[index]);
      direction.high = std::max(direction.high, places_[index++]);
    }
  }
  for (Direction& direction : directions_) {
    const double length = direction.high - direction.low;
    if (length > 0.0) direction.knots_per_length = static_cast<double>(knots_ - 1) / length;
  }
  count(set);
  own_ = histograms_;
}

void Slices::project(const WeightedRows& set, std::size_t row) {
  set.points.read(set.first + row, places_.data());
  for (std::size_t dim = 0; dim < origin_.size(); ++dim) places_[dim] -= origin_[dim];
  if (places_.size() == origin_.size()) return;
  places_[2] = (places_[0] + places_[1]) * (std::numbers::sqrt2 / 2.0);
  places_[3] = (places_[0] - places_[1]) * (std::numbers::sqrt2 / 2.0);
}

void Slices::count(const WeightedRows& set) {
  histograms_.assign(directions_.size() * knots_, 0.0);
  for (Direction& direction : directions_) direction.beyond = 0.0;
  const auto last_gap = static_cast<int>(knots_ - 2);
  for (std::size_t row = 0; row < set.masses.size(); ++row) {
    project(set, row);
    const double mass = set.masses[row];
    for (std::size_t index = 0; index < directions_.size(); ++index) {
      Direction& direction = directions_[index];
      const double inside = std::min(std::max(places_[index], direction.low), direction.high);
      direction.beyond += mass * std::abs(places_[index] - inside);
      const double place = (inside - direction.low) * direction.knots_per_length;
      const int gap = std::min(static_cast<int>(place), last_gap);
      const double upper = mass * (place - gap);
      double* knots = &histograms_[index * knots_] + gap;
      knots[0] += mass - upper;
      knots[1] += upper;
    }
  }
}

double Slices::bound(const WeightedRows& other) {
  count(other);
  double lengths = 0.0;
  double sum = 0.0;
  for (std::size_t index = 0; const Direction& direction : directions_) {
    double carried = 0.0;
    double work = 0.0;
    for (std::size_t knot = index * knots_; knot + 1 < (index + 1) * knots_; ++knot) {
      carried += histograms_[knot] - own_[knot];
      work += std::abs(carried);
    }
    const double length = direction.high - direction.low;
    sum += places_[index++] = work * length / static_cast<double>(knots_ - 1) + direction.beyond;
    lengths += length + direction.beyond;
  }
  const auto norm_from = [&](std::size_t first) {
    const double key = with_norm(norm_, [&](auto norm) {
      return kernels::sum_in_order<norm()>(0.0, first, first + origin_.size(),
                                           [&](std::size_t index) { return places_[index]; });
    });
    return norm_ == Norm::l2 ? std::sqrt(key) : key;
  };
  double bound = norm_from(0);
  if (places_.size() > origin_.size()) {
    // A unit vector's projections on the four directions sum to at most 1 / sin(pi / 8).
    bound = std::max({bound, norm_from(2), sum * std::sin(std::numbers::pi / 8.0)});
  }
  return std::max(bound - kSlack * lengths, 0.0);
}

}  // namespace lowdist::transport
