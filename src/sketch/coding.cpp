#include "sketch/coding.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "sketch/cells.h"

namespace lowdist::sketch {
namespace {

/// Scaled coordinates stay below two to this power, which leaves float keys the widest range.
constexpr int kTopExponent = 48;
constexpr std::size_t kRangeSampleSize = 64;

template <class T>
T quantile(std::span<T> values, double share) {
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

/// The least value, if all are whole numbers within a byte of it.
std::optional<double> least_of_small_integers(const ScreenInput& input) {
  double least = kInfinity;
  double most = -kInfinity;
  std::vector<double> values(input.points.dims);
  const std::size_t members = input.members.size();
  for (std::size_t point = 0; point < members + input.guests.count; ++point) {
    if (point < members) {
      input.points.read(input.members[point], values.data());
    } else {
      input.guests.read(point - members, values.data());
    }
    for (const double value : values) {
      least = std::min(least, value);
      most = std::max(most, value);
      if (value != std::floor(value)) return std::nullopt;
    }
    if (most - least > 255.0) return std::nullopt;
  }
  return least;
}

/// Clamps only values so far above most rows, such as codes for missing data, that float could not
/// hold both.
kernels::Scaling scaling_for(const ScreenInput& input, std::span<const Id> sample) {
  std::vector<double> largest;
  for (const Id row : sample) {
    largest.push_back(input.points.multiplier(row) *
                      input.points.visit(row, [&](const auto* values) {
                        return kernels::magnitudes(values, input.points.dims).largest;
                      }));
  }
  const double typical = std::max(quantile<double>(largest, 0.25), 0x1p-450);
  const double limit = std::min(input.largest, 0x1p50 * typical);
  return {2.0 * limit, std::ldexp(1.0, kTopExponent - 2 - std::ilogb(limit))};
}

/// Whether rounding to one step would blur the distances among the central rows.
bool has_heavy_tails(const ScreenInput& input, std::span<const Id> sample,
                     kernels::Scaling scaling) {
  const std::vector<double> centre = typical_centre(input.points, sample);
  std::vector<float> values(input.points.dims);
  std::vector<float> largest;
  std::vector<float> means;
  for (const Id row : sample) {
    kernels::shift_row(input.points, row, centre.data(), scaling, values.data());
    largest.push_back(
        static_cast<float>(kernels::magnitudes(values.data(), values.size()).largest));
    means.push_back(0.0F);
    for (const float value : values)
      means.back() += std::abs(value) / static_cast<float>(values.size());
  }
  const float step = typical_step(largest);
  return input.norm == Norm::l1 ? step > 0.4F * quantile<float>(means, 0.25)
                                : step > 0.04F * quantile<float>(largest, 0.25);
}

}  // namespace

Coding choose_coding(const ScreenInput& input, bool lasting) {
  if (input.norm == Norm::hamming) return {Coding::Kind::exact, {}};
  if (input.norm == Norm::linf && !lasting) {
    if (const auto least = least_of_small_integers(input)) return {Coding::Kind::exact, {}, *least};
  }
  std::vector<Id> sample(std::min(input.members.size(), kRangeSampleSize));
  for (std::size_t index = 0; index < sample.size(); ++index) {
    sample[index] = input.members[index * input.members.size() / sample.size()];
  }
  const kernels::Scaling scaling = scaling_for(input, sample);
  const bool wide = input.norm != Norm::l2 && has_heavy_tails(input, sample, scaling);
  return {wide ? Coding::Kind::floats : Coding::Kind::bytes, scaling};
}

float typical_step(std::span<float> largest) {
  // Fewer than 127 steps leave some room for the others.
  return std::max(quantile(largest, 0.9) / 112.0F, 0x1p-55F);
}

}  // namespace lowdist::sketch
