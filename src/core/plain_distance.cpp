#include "core/plain_distance.h"

#include <algorithm>
#include <numbers>

namespace lowdist::verification {
namespace {

// On x86 its range holds the square of any double.
using Wide = long double;

Wide square(Wide value) { return value * value; }

std::vector<Wide> lengths(PointsView points, Metric metric) {
  std::vector<Wide> all(metric == Metric::cosine ? points.rows() : 0);
  for (std::size_t row = 0; row < all.size(); ++row) {
    for (std::size_t dim = 0; dim < points.columns(); ++dim) all[row] += square(points(row, dim));
    all[row] = std::sqrt(all[row]);
  }
  return all;
}

}  // namespace

PlainDistances::PlainDistances(PointsView first, PointsView second, Metric metric)
    : first_(first),
      second_(second),
      metric_(metric),
      first_lengths_(lengths(first, metric)),
      second_lengths_(lengths(second, metric)) {}

double PlainDistances::operator()(std::size_t first, std::size_t second) const {
  if (metric_ == Metric::haversine) return great_circle(first, second);
  Wide total = 0.0L;
  for (std::size_t dim = 0; dim < first_.columns(); ++dim) {
    const Wide x = first_(first, dim);
    const Wide y = second_(second, dim);
    if (metric_ == Metric::euclidean) total += square(x - y);
    if (metric_ == Metric::manhattan) total += std::abs(x - y);
    if (metric_ == Metric::chebyshev) total = std::max(total, std::abs(x - y));
    if (metric_ == Metric::hamming) total += x != y ? 1 : 0;
    if (metric_ == Metric::cosine) {
      total += square(x / first_lengths_[first] - y / second_lengths_[second]) / 2;
    }
  }
  if (metric_ == Metric::euclidean) total = std::sqrt(total);
  if (metric_ == Metric::hamming) total /= first_.columns();
  return static_cast<double>(total);
}

double PlainDistances::great_circle(std::size_t first, std::size_t second) const {
  constexpr double kRadians = std::numbers::pi / 180.0;
  const auto haversine = [&](std::size_t column) {
    return std::pow(std::sin((first_(first, column) - second_(second, column)) * kRadians / 2), 2);
  };
  const double rings =
      std::cos(first_(first, 0) * kRadians) * std::cos(second_(second, 0) * kRadians);
  const double half_chord = std::sqrt(haversine(0) + rings * haversine(1));
  return 2.0 * kEarthRadiusKm * std::asin(std::min(half_chord, 1.0));
}

double Tolerance::around(double distance) const {
  const double relative = kRelative * distance + 0x1p-1070;
  // Unit vectors are rounded before they are subtracted, which moves a chord by this much.
  constexpr double kChord = 1e-14;
  if (metric_ == Metric::cosine) return relative + kChord * (std::sqrt(2.0 * distance) + kChord);
  if (metric_ != Metric::haversine) return relative;
  const double slope = std::abs(std::cos(distance / (2.0 * kEarthRadiusKm)));
  return relative + kEarthRadiusKm * kChord / std::max(slope, 1e-7);
}

}  // namespace lowdist::verification
