#include "sketch/random_maps.h"

#include <bit>
#include <cmath>

#include "core/random.h"
#include "kernels/hadamard.h"

namespace lowdist::sketch {
namespace {

constexpr std::size_t kShortVector = 256;

/// Keeps the maps independent of each other, and of whatever else uses the same seed.
enum class MapFamily : std::uint64_t { hadamard = 1, gaussian = 2, sparse = 3 };

std::uint64_t key_of(MapFamily family, std::uint64_t seed) {
  return mix_bits(mix_bits(seed) + static_cast<std::uint64_t>(family));
}

}  // namespace

void gaussian_column(std::uint64_t seed, std::uint64_t input, std::span<float> column) {
  Random random(key_of(MapFamily::gaussian, seed), input);
  // Marsaglia's polar method turns a point of the unit disc into two normals.
  for (std::size_t index = 0; index < column.size();) {
    const std::uint64_t bits = random.bits();
    const double x = (static_cast<double>(bits >> 32) + 0.5) * 0x1p-31 - 1.0;
    const double y = (static_cast<double>(bits & 0xFFFFFFFF) + 0.5) * 0x1p-31 - 1.0;
    const double square = x * x + y * y;
    if (square >= 1.0) continue;
    const double factor = std::sqrt(-2.0 * std::log(square) / square);
    column[index++] = static_cast<float>(x * factor);
    if (index < column.size()) column[index++] = static_cast<float>(y * factor);
  }
}

SparseSigns::SparseSigns(std::size_t outputs, std::size_t sparsity, std::uint64_t seed)
    : starts_(sparsity + 1), key_(key_of(MapFamily::sparse, seed)) {
  for (std::size_t block = 0; block <= sparsity; ++block) {
    starts_[block] = static_cast<std::uint32_t>(block * outputs / sparsity);
  }
}

double SparseSigns::scale() const { return 1.0 / std::sqrt(static_cast<double>(sparsity())); }

void SparseSigns::column(std::uint64_t input, kernels::Target* targets) const {
  Random random(key_, input);
  std::uint64_t bits = 0;
  for (std::size_t block = 0, blocks = sparsity(); block < blocks; ++block) {
    bits = block % 2 == 0 ? random.bits() : bits >> 32;
    // Thirty-two bits choose among the block's outputs, each with two signs.
    const std::uint64_t choices = 2 * std::uint64_t{starts_[block + 1] - starts_[block]};
    targets[block].bits =
        2 * starts_[block] + static_cast<std::uint32_t>((bits & 0xFFFFFFFF) * choices >> 32);
  }
}

template <class T>
SampledHadamard<T>::SampledHadamard(std::size_t inputs, std::size_t outputs, std::uint64_t seed)
    : inputs_(inputs),
      padded_(std::bit_ceil(inputs)),
      rounds_(padded_ <= kShortVector ? 3 : 2),
      signs_(rounds_ * padded_),
      scale_(static_cast<T>(
          1.0 / std::sqrt(static_cast<double>(outputs * padded_ * (rounds_ == 3 ? padded_ : 1))))) {
  Random random(key_of(MapFamily::hadamard, seed), 0);
  for (T& sign : signs_) sign = static_cast<T>(1 - 2 * static_cast<int>(random.bits() & 1));
  // Selection sampling, which leaves the positions in order.
  for (Id position = 0; kept_.size() < outputs; ++position) {
    if (random.below(padded() - position) < outputs - kept_.size()) kept_.push_back(position);
  }
}

template <class T>
void SampledHadamard<T>::apply(const T* vector, T* scratch, T* out, const T* upcoming) const {
  kernels::hadamard(vector, inputs_, signs_.data(), padded_, scratch, upcoming);
  for (std::size_t round = 1; round < rounds_; ++round) {
    kernels::hadamard(scratch, padded_, &signs_[round * padded_], padded_, scratch);
  }
  for (const T scale = scale_; const Id position : kept_) *out++ = scratch[position] * scale;
}

template class SampledHadamard<float>;
template class SampledHadamard<double>;

}  // namespace lowdist::sketch
