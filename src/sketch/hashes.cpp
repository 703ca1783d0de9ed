#include "sketch/hashes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "core/fail.h"
#include "core/random.h"
#include "kernels/dispatch.h"
#include "kernels/hadamard.h"
#include "kernels/strips.h"
#include "sketch/collisions.h"

namespace lowdist::sketch {
namespace {

using lsh::Family;

constexpr std::int64_t kMaxHashes = 1 << 24;
constexpr std::int64_t kMaxDim = 1 << 14;
/// Random numbers in all the functions together.
constexpr std::size_t kMaxEntries = std::size_t{1} << 27;
constexpr std::size_t kDoubleStrip = kernels::kStrip<double>;
constexpr std::size_t kRounds = 3;
/// Shorter transforms mix sparse rows too poorly to follow the formula.
constexpr std::size_t kLeastPadded = 256;

void check(const lsh::FamilyOptions& options) {
  const auto check_range = [](std::string_view name, std::int64_t value, std::int64_t least,
                              std::int64_t most) {
    if (value < least || value > most) {
      fail("{} must be from {} to {}, but it is {}", name, least, most, value);
    }
  };
  check_range("hashes", options.hashes, 1, kMaxHashes);
  if (options.family != Family::min_hash) check_range("columns", options.columns, 1, kMaxColumns);
  if (options.family == Family::cross_polytope) check_range("dim", options.dim, 2, kMaxDim);
  if (!(options.width > 0.0 && options.width < kInfinity)) {
    fail("width must be a finite number above 0, but it is {}", options.width);
  }
}

template <class T, class Draw>
std::vector<T> drawn(std::size_t count, const Draw& draw) {
  if (count > kMaxEntries) {
    fail("these hashes need {} random numbers, but the limit is {}. Use fewer hashes or columns",
         count, kMaxEntries);
  }
  std::vector<T> values(count);
  std::ranges::generate(values, draw);
  return values;
}

/// A whole number stands for itself, and any other value for its scrambled bits.
std::int64_t symbol_of(double value) {
  if (std::abs(value) < 0x1p53 && value == std::trunc(value)) {
    return static_cast<std::int64_t>(value);
  }
  return static_cast<std::int64_t>(mix_bits(std::bit_cast<std::uint64_t>(value)));
}

std::int64_t interval_of(double position) {
  return static_cast<std::int64_t>(std::floor(std::clamp(position, -0x1p62, 0x1p62)));
}

template <class T>
std::int64_t signed_axis(const T* values, std::size_t dim) {
  std::size_t axis = 0;
  T largest = 0;
  for (std::size_t index = 0; index < dim; ++index) {
    axis = std::abs(values[index]) > largest ? index : axis;
    largest = std::max(largest, std::abs(values[index]));
  }
  return static_cast<std::int64_t>(2 * axis) + (values[axis] < 0 ? 1 : 0);
}

}  // namespace

Hashes::Hashes(const lsh::FamilyOptions& options)
    : options_(options), columns_(static_cast<std::size_t>(options.columns)) {
  check(options);
  kernels::choose_kernels();
  const Family family = options.family;
  const auto dim = static_cast<std::size_t>(family == Family::cross_polytope ? options.dim : 1);
  Random random(options.seed, 0x4C5348);
  if (family == Family::bit_sampling) {
    sampled_columns_ = drawn<std::size_t>(count(), [&] { return random.below(columns_); });
  } else if (family == Family::min_hash) {
    min_hashes_.resize(divide_up(count(), kernels::kMinHashGroup));
    for (std::size_t index = 0; index < count(); ++index) {
      auto& [a, b, c] = min_hashes_[index / kernels::kMinHashGroup];
      for (std::uint32_t* numbers : {a, b, c}) {
        numbers[index % kernels::kMinHashGroup] = static_cast<std::uint32_t>(random.bits());
      }
    }
  } else if (family == Family::cross_polytope && options.hadamard) {
    padded_ = std::bit_ceil(std::max({columns_, dim, kLeastPadded}));
    signs_ = drawn<float>(count() * kRounds * padded_,
                          [&] { return random.below(2) == 0 ? 1.0F : -1.0F; });
  } else {
    outputs_ = count() * dim;
    directions_ = drawn<double>(round_up(outputs_, kDoubleStrip) * columns_, [&] {
      return family == Family::cauchy ? std::tan(std::numbers::pi * (random.uniform() - 0.5))
                                      : random.normal();
    });
    offsets_ = drawn<double>(count(), [&] { return random.uniform(); });
  }
}

std::size_t Hashes::block() const {
  const std::size_t work = directions_.size() + 8 * signs_.size() + 128 * count();
  return std::clamp<std::size_t>((std::size_t{1} << 27) / work, 1, 128);
}

Buffer<double> Hashes::project(const Rows& rows, std::span<const Id> ids) const {
  constexpr std::size_t kRun = 128;  // Columns whose strips fit the first-level cache.
  const std::size_t stride = round_up(outputs_, kDoubleStrip);
  const Buffer<double> values = rows.gather(ids);
  Buffer<double> products(ids.size() * stride, 0.0);
  for (std::size_t column = 0; column < columns_; column += kRun) {
    for (std::size_t output = 0; output < stride; output += kDoubleStrip) {
      kernels::add_products(kernels::StripProduct<double>{
          &values[column], columns_, ids.size(),
          &directions_[output * columns_ + column * kDoubleStrip],
          std::min(kRun, columns_ - column), &products[output], stride});
    }
  }
  for (std::size_t index = 1; index < ids.size() && stride > outputs_; ++index) {
    std::memmove(&products[index * outputs_], &products[index * stride], outputs_ * sizeof(double));
  }
  return products;
}

void Hashes::hash(const Rows& rows, std::span<const Id> ids, std::int64_t* values) const {
  if (padded_ > 0) return rotate_and_hash(rows, ids, values);
  if (options_.family == Family::bit_sampling) {
    for (const Id row : ids) {
      rows.visit(row, [&](const auto* cells) {
        for (const std::size_t column : sampled_columns_) *values++ = symbol_of(cells[column]);
      });
    }
    return;
  }
  const Buffer<double> products = project(rows, ids);
  const auto dim = static_cast<std::size_t>(options_.dim);
  const auto fill = [&](const auto& value_of) {
    for (std::size_t cell = 0; cell < ids.size() * count();) {
      for (const double offset : offsets_) {
        values[cell] = value_of(cell, offset);
        ++cell;
      }
    }
  };
  if (options_.family == Family::hyperplane) {
    // A double's bits, unlike a comparison, are turned into 0 and 1 by the baseline's vectors.
    std::transform(
        products.begin(), products.begin() + ids.size() * count(), values,
        [](double product) { return std::bit_cast<std::uint64_t>(0.0 - product) >> 63; });
  } else if (options_.family == Family::cross_polytope) {
    fill([&](std::size_t cell, double) { return signed_axis(&products[cell * dim], dim); });
  } else {
    fill([&](std::size_t cell, double offset) {
      return interval_of(products[cell] / options_.width + offset);
    });
  }
}

void Hashes::rotate_and_hash(const Rows& rows, std::span<const Id> ids,
                             std::int64_t* values) const {
  std::vector<double> precise(columns_);
  Buffer<float> row(columns_);
  Buffer<float> rotated(padded_);
  for (const Id id : ids) {
    rows.read(id, precise.data());
    std::ranges::copy(precise, row.begin());
    for (std::size_t hash = 0; hash < count(); ++hash) {
      const float* signs = &signs_[hash * kRounds * padded_];
      kernels::hadamard(row.data(), columns_, signs, padded_, rotated.data());
      for (std::size_t round = 1; round < kRounds; ++round) {
        kernels::hadamard(rotated.data(), padded_, signs + round * padded_, padded_,
                          rotated.data());
      }
      *values++ = signed_axis(rotated.data(), static_cast<std::size_t>(options_.dim));
    }
  }
}

void Hashes::hash(SetsView sets, std::span<const Id> ids, std::int64_t* values) const {
  std::vector<std::uint64_t> tokens;
  std::vector<std::uint32_t> least(min_hashes_.size() * kernels::kMinHashGroup);
  const std::uint64_t salt = mix_bits(~options_.seed);
  for (const Id row : ids) {
    tokens.assign(sets.tokens.begin() + sets.offsets[row],
                  sets.tokens.begin() + sets.offsets[row + 1]);
    for (std::uint64_t& token : tokens) token = mix_bits(token + salt);
    kernels::min_hashes(tokens, min_hashes_, least.data());
    values = std::copy_n(least.begin(), count(), values);
  }
}

double Hashes::collision_probability(double distance) const {
  if (!(distance >= 0.0)) fail("distance must be 0 or more, but it is {}", distance);
  switch (options_.family) {
    case Family::gaussian:
      return gaussian_collision(std::abs(distance) / options_.width);
    case Family::cauchy:
      return cauchy_collision(distance / options_.width);
    case Family::hyperplane:
      return 1.0 - angle_of(distance) / std::numbers::pi;
    case Family::cross_polytope:
      return cross_polytope_collision(angle_of(distance), static_cast<std::size_t>(options_.dim));
    default:
      return std::max(1.0 - distance, 0.0);
  }
}

}  // namespace lowdist::sketch
