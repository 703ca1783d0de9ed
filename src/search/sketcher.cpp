#include "search/sketcher.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.h"
#include "core/random.h"
#include "sketch/collisions.h"

namespace lowdist::search {
namespace {

using lsh::Distance;

constexpr std::int64_t kMaxBits = 1 << 16;

double width_of(const lsh::SketchOptions& options) {
  if (options.distance == Distance::euclidean) return 2.5 * options.scale;
  return options.distance == Distance::manhattan ? 4.0 * options.scale : 1.0;
}

/// For Hamming distance, so many that about one sampled column differs at the scale.
std::int64_t hashes_per_bit(const lsh::SketchOptions& options) {
  if (options.distance != Distance::hamming) return 1;
  const auto columns =
      static_cast<double>(std::clamp<std::int64_t>(options.columns, 1, kMaxColumns));
  return std::llround(std::clamp(1.0 / options.scale, 1.0, columns));
}

lsh::FamilyOptions checked_family(const lsh::SketchOptions& options) {
  if (options.bits < 1 || options.bits > kMaxBits) {
    fail("bits must be from 1 to {}, but it is {}", kMaxBits, options.bits);
  }
  const bool scaled = options.distance != Distance::cosine && options.distance != Distance::jaccard;
  if (scaled && !(options.scale > 0.0 && options.scale < 1e300)) {
    fail("this metric needs a scale above 0: a distance like those that you want to estimate");
  }
  return {.family = family_for(options.distance),
          .columns = options.columns,
          .hashes = options.bits * hashes_per_bit(options),
          .width = width_of(options),
          .seed = options.seed};
}

void pack_parities(std::span<const std::int64_t> values, std::uint64_t* words) {
  for (std::size_t first = 0; first < values.size(); first += 64) {
    std::uint64_t word = 0;
#pragma GCC unroll 8
    for (std::size_t bit = std::min(first + 64, values.size()); bit-- > first;) {
      word = 2 * word + static_cast<std::uint64_t>(values[bit] & 1);
    }
    *words++ = word;
  }
}

}  // namespace

double flip_probability(const lsh::SketchOptions& options, double distance) {
  switch (options.distance) {
    case Distance::euclidean:
      return sketch::gaussian_parity_flip(distance / width_of(options));
    case Distance::manhattan:
      return sketch::cauchy_parity_flip(distance / width_of(options));
    case Distance::cosine:
      return sketch::angle_of(distance) / std::numbers::pi;
    default:
      const auto hashes = static_cast<double>(hashes_per_bit(options));
      return -std::expm1(hashes * std::log1p(-std::min(distance, 1.0))) / 2.0;
  }
}

Sketcher::Sketcher(const lsh::SketchOptions& options)
    : options_(options), hashes_(checked_family(options)) {
  if (options.distance != Distance::hamming && options.distance != Distance::jaccard) return;
  Random random(options.seed, 0x53414C54);
  salts_.resize(hashes_.count());
  std::ranges::generate(salts_, [&] { return random.bits(); });
}

std::vector<std::uint64_t> Sketcher::sketch(const HashedItems& items, Executor& executor) const {
  auto sketches = result_vector<std::uint64_t>(items.size() * words());
  const std::size_t group = hashes_.count() / bits();
  executor.stage("sketching");
  items.hash_blocks(hashes_, hashes_.block(), executor,
                    [&](std::span<const Id> rows, const std::int64_t* values) {
                      for (const Id row : rows) {
                        if (salts_.empty()) {
                          pack_parities({values, bits()}, &sketches[row * words()]);
                          values += bits();
                          continue;
                        }
                        for (std::size_t bit = 0, hash = 0; bit < bits(); ++bit) {
                          std::uint64_t parity = 0;
                          for (; hash < (bit + 1) * group; ++hash) {
                            const auto value = static_cast<std::uint64_t>(*values++);
                            parity ^= mix_bits(mix_bits(value) ^ salts_[hash]);
                          }
                          sketches[row * words() + bit / 64] |= (parity & 1) << bit % 64;
                        }
                      }
                    });
  return sketches;
}

}  // namespace lowdist::search
