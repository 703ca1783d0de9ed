#include "stream/vector_loops.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <vector>

#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stream/vector_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lowdist::stream::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<std::uint64_t, 8> kWords;
constexpr hn::CappedTag<float, 16> kFloats;
constexpr hn::RebindToUnsigned<decltype(kFloats)> kBits;
constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
using Floats = hn::Vec<decltype(kFloats)>;
using Bits = hn::Vec<decltype(kBits)>;

// The integer loops are written for the compiler to vectorise, with whatever the target has. Each
// prepares the places and the changes of a piece, which scalar code then scatters.
constexpr std::size_t kPiece = 256;

template <class Body>
HWY_INLINE void for_pieces(Batch batch, const Body& body) {
  for (std::size_t first = 0; first < batch.size(); first += kPiece) {
    const std::size_t size = std::min(kPiece, batch.size() - first);
    // The processor would stop reading ahead while a piece is scattered.
    for (std::size_t next = first + size; next < std::min(first + 2 * size, batch.size());
         next += 8) {
      __builtin_prefetch(&batch.keys[next]);
    }
    body(Batch{batch.keys.subspan(first, size), batch.counts.subspan(first, size)});
  }
}

CountSum count_loop(std::span<const std::int64_t> counts) {
  std::uint64_t lows = 0;
  std::int64_t highs = 0;
  std::uint64_t magnitudes = 0;
  for (const std::int64_t count : counts) {
    const auto bits = static_cast<std::uint64_t>(count);
    lows += bits & 0xFFFFFFFF;
    highs += count >> 32;
    magnitudes |= count < 0 ? 0 - bits : bits;
  }
  return {(static_cast<Wide>(highs) << 32) + lows, magnitudes};
}

struct SignedPiece {
  HWY_INLINE SignedPiece(Batch piece, sketch::KeyHash hash, std::uint32_t width) {
    for (std::size_t index = 0; index < piece.size(); ++index) {
      const std::uint64_t hashed = hash(piece.keys[index]);
      buckets[index] = bucket_of(hashed, width);
      changes[index] = with_sign(hashed, static_cast<std::uint64_t>(piece.counts[index]));
    }
  }

  alignas(64) std::uint64_t buckets[kPiece];
  alignas(64) std::uint64_t changes[kPiece];
};

void signed_loop(Batch batch, sketch::KeyHash hash, std::uint32_t width, std::uint64_t* sums) {
  for_pieces(batch, [=](Batch piece) HWY_ATTR {
    const SignedPiece ready(piece, hash, width);
    for (std::size_t index = 0; index < piece.size(); ++index) {
      sums[ready.buckets[index]] += ready.changes[index];
    }
  });
}

void key_bits_loop(Batch batch, sketch::KeyHash hash, std::uint32_t width, std::size_t bits,
                   std::uint64_t* sums) {
  constexpr std::size_t kAhead = 4;
  alignas(64) static constexpr std::uint64_t kPowers[8] = {1, 2, 4, 8, 16, 32, 64, 128};
  for_pieces(batch, [=](Batch piece) HWY_ATTR {
    const SignedPiece ready(piece, hash, width);
    const auto powers = hn::Load(kWords, kPowers);
    for (std::size_t index = 0; index < piece.size(); ++index) {
      const auto plus = hn::Set(kWords, ready.changes[index]);
      const auto minus = hn::Set(kWords, 0 - ready.changes[index]);
      auto key = hn::Set(kWords, piece.keys[index]);
      std::uint64_t* bucket = sums + ready.buckets[index] * bits;
      const std::uint64_t* later =
          sums + ready.buckets[std::min(index + kAhead, piece.size() - 1)] * bits;
      for (std::size_t bit = 0; bit < bits; bit += hn::Lanes(kWords)) {
        __builtin_prefetch(later + bit);
        const auto change = hn::IfThenElse(hn::TestBit(key, powers), plus, minus);
        hn::StoreU(hn::LoadU(kWords, bucket + bit) + change, kWords, bucket + bit);
        key = hn::ShiftRight<hn::MaxLanes(kWords)>(key);
      }
    }
  });
}

struct LevelPiece {
  HWY_INLINE LevelPiece(Batch piece, sketch::KeyHash hash, std::uint32_t width) {
    for (std::size_t index = 0; index < piece.size(); ++index) {
      const std::uint64_t hashed = hash(piece.keys[index]);
      // The level is the number of trailing zeros, which a float's exponent tells.
      const std::uint32_t low = static_cast<std::uint32_t>(hashed) | (1U << (kOccupancyLevels - 1));
      const auto power = static_cast<float>(static_cast<std::int32_t>(low & (0 - low)));
      const std::uint32_t level = ((std::bit_cast<std::uint32_t>(power) >> 23) & 0xFF) - 127;
      cells[index] = level * width + static_cast<std::uint32_t>(bucket_of(hashed, width));
      prints[index] = static_cast<std::int32_t>((hashed * sketch::KeyHash::kSpread) >> 34) + 1;
    }
  }

  alignas(64) std::uint32_t cells[kPiece];
  alignas(64) std::int32_t prints[kPiece];  ///< From 1 to 2^30, by the bits that the cell leaves.
};

/// Products modulo an odd prime below 2^31, by Montgomery's reduction.
class PrimeField {
 public:
  explicit PrimeField(std::uint32_t prime)
      : prime_(static_cast<std::int32_t>(prime)),
        inverse_(prime),
        restore_(static_cast<std::int32_t>((0 - std::uint64_t{prime}) % prime)) {
    for (int step = 0; step < 4; ++step) inverse_ *= 2 - prime * inverse_;
  }

  /// Congruent to the product, and less than the prime in magnitude. `print` is below the prime.
  [[nodiscard]] HWY_INLINE std::int32_t times(std::int32_t count, std::int32_t print) const {
    return shrunk(shrunk(count, print), restore_);
  }

 private:
  /// The product over 2^32.
  [[nodiscard]] HWY_INLINE std::int32_t shrunk(std::int32_t first, std::int32_t second) const {
    const std::int64_t product = std::int64_t{first} * second;
    const auto multiple = static_cast<std::int32_t>(static_cast<std::uint32_t>(product) * inverse_);
    return static_cast<std::int32_t>((product - std::int64_t{multiple} * prime_) >> 32);
  }

  std::int32_t prime_;
  std::uint32_t inverse_;
  std::int32_t restore_;  ///< 2^64, which undoes two reductions.
};

void marks_loop(Batch batch, sketch::KeyHash hash, std::uint32_t width, std::uint32_t prime,
                std::uint32_t* marks) {
  const PrimeField field(prime);
  for_pieces(batch, [=](Batch piece) HWY_ATTR {
    const LevelPiece ready(piece, hash, width);
    alignas(64) std::int32_t counts[kPiece];
    std::uint64_t magnitudes = 0;
    for (std::size_t index = 0; index < piece.size(); ++index) {
      counts[index] = static_cast<std::int32_t>(piece.counts[index]);
      magnitudes |= static_cast<std::uint64_t>(std::abs(piece.counts[index]));
    }
    for (std::size_t index = 0; magnitudes >> 31 != 0 && index < piece.size(); ++index) {
      counts[index] = static_cast<std::int32_t>(piece.counts[index] % prime);
    }
    alignas(64) std::uint32_t gaps[kPiece];  // The prime less each change.
    const auto prepare = [&](auto times) HWY_ATTR {
      for (std::size_t index = 0; index < piece.size(); ++index) {
        const auto change = static_cast<std::uint32_t>(times(counts[index], ready.prints[index]));
        gaps[index] = prime - std::min(change, change + prime);
      }
    };
    if (magnitudes <= 1) {
      prepare(std::multiplies<std::int32_t>());
    } else {
      prepare([&](std::int32_t count, std::int32_t print)
                  HWY_ATTR { return field.times(count, print); });
    }
    const std::uint32_t modulus = prime;  // A local, which the stores cannot alias.
#pragma GCC unroll 4
    for (std::size_t index = 0; index < piece.size(); ++index) {
      // GCC would take a minimum through vector registers, which is slower here.
      std::uint32_t& mark = marks[ready.cells[index]];
      const std::uint32_t sum = mark - gaps[index];
      mark = mark < gaps[index] ? sum + modulus : sum;
    }
  });
}

void parities_loop(Batch batch, sketch::KeyHash hash, std::uint32_t width,
                   std::uint16_t* parities) {
  for_pieces(batch, [=](Batch piece) HWY_ATTR {
    const LevelPiece ready(piece, hash, width);
    for (std::size_t index = 0; index < piece.size(); ++index) {
      const std::int64_t print = ready.prints[index] % 0xFFFF + 1;
      parities[ready.cells[index]] ^= static_cast<std::uint16_t>((piece.counts[index] & 1) * print);
    }
  });
}

// The functions below use only operations that IEEE 754 defines to the last bit. A system's sine
// or a fused multiplication would give other bits on another machine, and deletions would fail.

HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }

template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return all(constant);
  } else {
    return all(constant) + x * polynomial(x, rest...);
  }
}

/// sin(x pi / 2), for x from 0 to 1.
HWY_INLINE Floats quarter_sine(Floats x) {
  return x * polynomial(x * x, 1.5707963F, -0.6459641F, 0.07969263F, -0.004681754F, 0.00016044F);
}

HWY_INLINE Floats binary_log(Floats x) {
  constexpr std::int32_t kRootOfHalf = 0x3F3504F3;
  const auto exponent = hn::ShiftRight<23>(hn::BitCast(kInts, x) - hn::Set(kInts, kRootOfHalf));
  const Floats rest = hn::BitCast(kFloats, hn::BitCast(kInts, x) - hn::ShiftLeft<23>(exponent));
  const Floats ratio = (rest - all(1.0F)) / (rest + all(1.0F));
  return hn::ConvertTo(kFloats, exponent) +
         ratio * polynomial(ratio * ratio, 2.88539F, 0.9617967F, 0.577078F, 0.4121986F);
}

/// 2^x, for x from -100 to 126.
HWY_INLINE Floats binary_power(Floats x) {
  const auto biased = hn::ConvertTo(kInts, x + all(127.5F));
  const Floats rest = x - (hn::ConvertTo(kFloats, biased) - all(127.0F));
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(biased)) *
         polynomial(rest, 1.0F, 0.6931472F, 0.2402265F, 0.05550411F, 0.009618129F, 0.001333356F);
}

/// Between the counters from which a key's variables are scrambled.
constexpr std::uint32_t kDrawStep = 0x9E3779B9;

HWY_INLINE Bits scrambled(Bits x, Bits twist) {
  x = (x ^ hn::ShiftRight<16>(x)) * hn::Set(kBits, 0x21F0AAADU) + twist;
  x = (x ^ hn::ShiftRight<15>(x)) * hn::Set(kBits, 0x735A2D97U);
  return x ^ hn::ShiftRight<15>(x);
}

/// Negated where bit `Bit` is set.
template <int Bit>
HWY_INLINE Floats signed_by(Bits drawn, Floats magnitude) {
  return hn::Xor(magnitude, hn::BitCast(kFloats, hn::ShiftLeft<31>(hn::ShiftRight<Bit>(drawn))));
}

/// The buckets of a piece's keys, and the seeds of their variables.
struct CauchyPiece {
  HWY_INLINE CauchyPiece(Batch piece, sketch::KeyHash hash, std::uint32_t width) {
    for (std::size_t index = 0; index < piece.size(); ++index) {
      const std::uint64_t hashed = hash(piece.keys[index]);
      const std::uint64_t more = mix_bits(hashed);
      buckets[index] = static_cast<std::uint32_t>(bucket_of(hashed, width));
      starts[index] = static_cast<std::uint32_t>(hashed);
      twists[index] = static_cast<std::uint32_t>(more);
      offsets[index] =
          (static_cast<float>(static_cast<std::int32_t>(more >> 41)) + 0.5F) * 0x1p-23F;
    }
  }

  /// Writes one pair's variables for the keys from `index` on.
  HWY_INLINE void draw(std::size_t index, std::size_t pair, float* first, float* second) const {
    const Bits step = hn::Set(kBits, static_cast<std::uint32_t>(pair) * kDrawStep);
    const Bits drawn =
        scrambled(hn::Load(kBits, starts + index) + step, hn::Load(kBits, twists + index));
    // An angle of up to an eighth of a turn resolves both tails. The offset adds to its bits.
    const Floats whole = hn::ConvertTo(kFloats, hn::BitCast(kInts, hn::ShiftRight<3>(drawn)));
    const Floats angle = (whole + hn::Load(kFloats, offsets + index)) * all(0x1p-30F);
    const Floats sine = quarter_sine(angle);
    const Floats cosine = quarter_sine(all(1.0F) - angle);
    const Floats unit = all(1 << kCauchyFractionBits);
    const Floats small = sine / cosine * unit;
    const Floats large = hn::Min(cosine / sine * unit, all(0x1p62F));
    const auto swapped = hn::RebindMask(kFloats, hn::TestBit(drawn, hn::Set(kBits, 4)));
    hn::Store(signed_by<0>(drawn, hn::IfThenElse(swapped, large, small)), kFloats, first + index);
    hn::Store(signed_by<1>(drawn, hn::IfThenElse(swapped, small, large)), kFloats, second + index);
  }

  alignas(64) std::uint32_t buckets[kPiece + 8] = {};
  alignas(64) std::uint32_t starts[kPiece] = {};
  alignas(64) std::uint32_t twists[kPiece] = {};
  alignas(64) float offsets[kPiece] = {};
};

void cauchy_loop(Batch batch, sketch::KeyHash hash, std::uint32_t width, std::size_t pairs,
                 Wide* sums) {
  for_pieces(batch, [=](Batch piece) HWY_ATTR {
    const CauchyPiece ready(piece, hash, width);
    alignas(64) float values[2 * kCauchyPairs][kPiece + 16];  // Padded against cache conflicts.
    for (std::size_t first = 0; first < pairs; first += kCauchyPairs) {
      for (std::size_t pair = 0; pair < kCauchyPairs; ++pair) {
        for (std::size_t index = 0; index < piece.size(); index += hn::Lanes(kFloats)) {
          ready.draw(index, first + pair, values[2 * pair], values[2 * pair + 1]);
        }
      }
      const auto bucket = [&](std::size_t index) {
        return sums + 2 * (ready.buckets[index] * pairs + first);
      };
      for (std::size_t index = 0; index < piece.size(); ++index) {
        const Wide* later = bucket(index + 8);
        Wide* own = bucket(index);
        const __int128_t count = piece.counts[index];
#pragma GCC unroll 16
        for (std::size_t sum = 0; sum < 2 * kCauchyPairs; ++sum) {
          if (sum % 4 == 0) __builtin_prefetch(later + sum);
          own[sum] += static_cast<Wide>(count * static_cast<std::int64_t>(values[sum][index]));
        }
      }
    }
  });
}

/// Random bits for each of a key's sums.
struct Draws {
  explicit Draws(std::uint64_t hash)
      : start(static_cast<std::uint32_t>(hash)),
        twist(static_cast<std::uint32_t>(hash >> 32)),
        offset((static_cast<float>(mix_bits(hash) >> 41) + 0.5F) * 0x1p-23F) {}

  [[nodiscard]] HWY_INLINE Bits bits(Bits steps) const {
    return scrambled(steps + hn::Set(kBits, start), hn::Set(kBits, twist));
  }

  /// In (0, 1]. The offset resolves the smallest values, and so the tails, to 2^-55.
  [[nodiscard]] HWY_INLINE Floats uniform(Bits drawn) const {
    const Floats whole = hn::ConvertTo(kFloats, hn::BitCast(kInts, hn::ShiftRight<1>(drawn)));
    return (whole + all(offset)) * all(0x1p-31F);
  }

  std::uint32_t start;
  std::uint32_t twist;
  float offset;
};

/// |X| in fixed point by the formula of Chambers, Mallows and Stuck, for the angle (1 - u) pi / 2
/// and the exponential variable -ln(1 - w).
HWY_INLINE Floats stable_magnitude(float p, Floats u, Floats w) {
  const Floats angle = all(1.0F) - u;
  const Floats small = w * polynomial(w, 1.0F, 0.5F, 1.0F / 3, 0.25F);
  const Floats large = binary_log(hn::Max(all(1.0F) - w, all(0x1p-25F))) * all(-0.6931472F);
  const Floats exponential = hn::IfThenElse(w < all(1.0F / 32), small, large);
  const Floats cosine = quarter_sine(all(1.0F) - all(std::abs(1.0F - p)) * angle);
  const Floats exponent = binary_log(cosine / exponential) * all((1.0F - p) / p) -
                          binary_log(quarter_sine(u)) * all(1.0F / p) + all(kStableFractionBits);
  const Floats turned = all(p) * angle;
  return quarter_sine(hn::Min(turned, all(2.0F) - turned)) *
         binary_power(hn::Min(hn::Max(exponent, all(-100.0F)), all(125.0F)));
}

/// Writes the variables of one key and tile. Those that fit go to `narrow`, which is 0 for the
/// others. Returns whether all fit.
HWY_INLINE bool draw_tile(const Draws& angles, const Draws& radii, float p, std::size_t first,
                          float* values, std::int32_t* narrow) {
  const Bits lanes = hn::Iota(kBits, 0) * hn::Set(kBits, kDrawStep);
  Floats largest = hn::Zero(kFloats);
  for (std::size_t lane = 0; lane < kStableTile; lane += hn::Lanes(kFloats)) {
    const Bits steps = lanes + hn::Set(kBits, static_cast<std::uint32_t>(first + lane) * kDrawStep);
    const Bits drawn = angles.bits(steps);
    const Floats u = angles.uniform(drawn);
    const Floats magnitude = stable_magnitude(p, u, radii.uniform(radii.bits(steps)));
    const Floats value = signed_by<0>(drawn, magnitude);
    largest = hn::Max(largest, magnitude);
    hn::Store(value, kFloats, values + lane);
    const Floats fitting = hn::IfThenElseZero(magnitude < all(0x1p31F), value);
    hn::Store(hn::ConvertTo(kInts, fitting), kInts, narrow + lane);
  }
  return hn::AllTrue(kFloats, largest < all(0x1p31F));
}

/// A piece's products of 31 and 24 bits add up within 64 bits.
void stable_piece(Batch batch, const std::vector<Draws>& draws, float p, std::span<Wide> sums) {
  for (std::size_t first = 0; first < sums.size(); first += kStableTile) {
    alignas(64) std::int64_t partial[kStableTile] = {};
    alignas(64) std::int32_t narrow[kStableTile];
    alignas(64) float values[kStableTile];
    for (std::size_t index = 0; index < batch.size(); ++index) {
      const std::int64_t count = batch.counts[index];
      if (count == 0) continue;
      const bool all_fit =
          draw_tile(draws[2 * index], draws[2 * index + 1], p, first, values, narrow);
      const bool is_small = std::abs(count) < (1 << 24);
      const auto factor = static_cast<std::int32_t>(is_small ? count : 0);
      for (std::size_t lane = 0; lane < kStableTile; ++lane) {
        partial[lane] += std::int64_t{narrow[lane]} * factor;
      }
      if (all_fit && is_small) continue;
      for (std::size_t lane = 0; lane < kStableTile; ++lane) {
        if (is_small && narrow[lane] != 0) continue;
        const __int128_t value =
            narrow[lane] != 0 ? narrow[lane] : static_cast<__int128_t>(values[lane]);
        sums[first + lane] += static_cast<Wide>(value) * static_cast<Wide>(count);
      }
    }
    for (std::size_t lane = 0; lane < kStableTile; ++lane) {
      sums[first + lane] += static_cast<Wide>(partial[lane]);
    }
  }
}

void stable_loop(Batch batch, sketch::KeyHash hash, float p, std::span<Wide> sums) {
  std::vector<Draws> draws;
  for_pieces(batch, [&](Batch piece) HWY_ATTR {
    draws.clear();
    for (const std::uint64_t key : piece.keys) {
      draws.emplace_back(hash(key));
      draws.emplace_back(hash(hash(key)));
    }
    stable_piece(piece, draws, p, sums);
  });
}

}  // namespace
}  // namespace lowdist::stream::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdist::stream {

HWY_EXPORT(count_loop);
HWY_EXPORT(signed_loop);
HWY_EXPORT(key_bits_loop);
HWY_EXPORT(marks_loop);
HWY_EXPORT(parities_loop);
HWY_EXPORT(cauchy_loop);
HWY_EXPORT(stable_loop);

CountSum sum_counts(std::span<const std::int64_t> counts) {
  return HWY_DYNAMIC_DISPATCH(count_loop)(counts);
}

void add_signed(Batch batch, const sketch::KeyHash& hash, std::size_t width, std::uint64_t* sums) {
  HWY_DYNAMIC_DISPATCH(signed_loop)(batch, hash, width, sums);
}

void add_marks(Batch batch, const sketch::KeyHash& hash, std::size_t width, std::uint32_t prime,
               std::uint32_t* marks) {
  HWY_DYNAMIC_DISPATCH(marks_loop)(batch, hash, width, prime, marks);
}

void add_parities(Batch batch, const sketch::KeyHash& hash, std::size_t width,
                  std::uint16_t* parities) {
  HWY_DYNAMIC_DISPATCH(parities_loop)(batch, hash, width, parities);
}

void add_key_bits(Batch batch, const sketch::KeyHash& hash, std::size_t width, std::size_t bits,
                  std::uint64_t* sums) {
  HWY_DYNAMIC_DISPATCH(key_bits_loop)(batch, hash, width, bits, sums);
}

void add_cauchy(Batch batch, const sketch::KeyHash& hash, std::size_t width, std::size_t pairs,
                Wide* sums) {
  HWY_DYNAMIC_DISPATCH(cauchy_loop)(batch, hash, width, pairs, sums);
}

void add_stable(Batch batch, const sketch::KeyHash& hash, float p, std::span<Wide> sums) {
  HWY_DYNAMIC_DISPATCH(stable_loop)(batch, hash, p, sums);
}

}  // namespace lowdist::stream
#endif
