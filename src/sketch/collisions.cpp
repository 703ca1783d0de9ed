#include "sketch/collisions.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lowdist::sketch {
namespace {

using std::numbers::pi;
using std::numbers::sqrt2;

/// The mean magnitude of a standard normal.
constexpr double kMeanMagnitude = sqrt2 * std::numbers::inv_sqrtpi;

/// The sum of `term(k) / k^2` over the odd k up to 41.
template <class Term>
double odd_series(const Term& term) {
  double sum = 0.0;
  for (int k = 41; k > 0; k -= 2) sum += term(k) / (k * k);
  return sum;
}

/// Legendre's chi function, for x up to sqrt(2) - 1.
double chi(double x) {
  return odd_series([=](int k) { return std::pow(x, k); });
}

/// The chance that two standard normals with correlation cos(angle) are within x and y of zero, by
/// Plackett's integral from the angle 0.
double within_rectangle(double x, double y, double angle) {
  constexpr int kSteps = 16;
  double lost = 0.0;
  for (int step = 0; step < kSteps; ++step) {
    // The steps crowd near 0, where the integrand is steep if x is close to y.
    const double root = (step + 0.5) / kSteps;
    const double turn = angle * root * root;
    const double spread = 2.0 * std::sin(turn) * std::sin(turn);
    const double cross = 2.0 * x * y * std::cos(turn);
    lost +=
        2.0 * root *
        (std::exp((cross - x * x - y * y) / spread) - std::exp((-cross - x * x - y * y) / spread));
  }
  return std::max(std::erf(std::min(x, y) / sqrt2) - lost * angle / (kSteps * pi), 0.0);
}

}  // namespace

double angle_of(double cosine_distance) {
  return 2.0 * std::asin(std::sqrt(std::min(cosine_distance / 2.0, 1.0)));
}

double gaussian_collision(double widths) {
  if (widths > 1e8) return kMeanMagnitude / (2.0 * widths);
  const double t = 1.0 / widths;
  return std::erf(t / sqrt2) + kMeanMagnitude * widths * std::expm1(-t * t / 2.0);
}

double cauchy_collision(double widths) {
  if (widths > 1e8) return 1.0 / (pi * widths);
  if (widths < 1e-20) return 1.0;
  const double t = 1.0 / widths;
  return (2.0 * std::atan(t) - widths * std::log1p(t * t)) / pi;
}

// A difference of z widths flips the parity with a chance that is a triangle wave in z. The mean of
// that wave's Fourier series needs only the characteristic function of z.

double gaussian_parity_flip(double widths) {
  if (widths < 0.1) return kMeanMagnitude * widths;
  const double decay = pi * pi * widths * widths / 2.0;
  return 0.5 - 4.0 / (pi * pi) * odd_series([=](int k) { return std::exp(-decay * k * k); });
}

double cauchy_parity_flip(double widths) {
  const double decay = pi * widths;
  if (std::exp(-decay) <= sqrt2 - 1.0) return 0.5 - 4.0 / (pi * pi) * chi(std::exp(-decay));
  // Landen's identity turns the slow series into a fast one.
  const double mirrored = std::tanh(decay / 2.0);
  if (mirrored == 0.0) return 0.0;
  return 4.0 / (pi * pi) * (chi(mirrored) - decay / 2.0 * std::log(mirrored));
}

/// One of the 2 dim signed axes must win for both vectors. With x and y their coordinates along it,
/// the other coordinates must all fall in the rectangle that these span.
double cross_polytope_collision(double angle, std::size_t dim) {
  if (angle < 1e-5) return 1.0 - angle;
  constexpr int kSteps = 48;
  constexpr double kEnd = 6.0;
  const double acute = std::min(angle, pi - angle);
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  if (acute < 1e-5) return 0.0;
  double sum = 0.0;
  for (int row = 0; row < kSteps; ++row) {
    const double x = kEnd * (row + 0.5) / kSteps;
    // y = x cos + z sin must be positive.
    const double least = std::max(-kEnd, -x * cosine / sine);
    const double step = (kEnd - least) / kSteps;
    for (int column = 0; column < kSteps && least < kEnd; ++column) {
      const double z = least + step * (column + 0.5);
      const double others = within_rectangle(x, x * cosine + z * sine, acute);
      sum += step * std::exp(-(x * x + z * z) / 2.0) * std::pow(others, dim - 1);
    }
  }
  return std::min(sum * kEnd / kSteps * static_cast<double>(dim) / pi, 1.0);
}

}  // namespace lowdist::sketch
