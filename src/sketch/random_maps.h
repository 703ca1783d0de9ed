// The entries of the random linear maps. They are part of the format of a saved Projection.
//
// A map takes vectors of `inputs` coordinates to `outputs`. The Gaussian and the sparse map derive
// each input's column from the seed and its number alone, so the input may be a column of a wide
// matrix or a row of a tall one, and sketches of separate parts add up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/basics.h"
#include "core/buffer.h"
#include "kernels/strips.h"

namespace lowdist::sketch {

/// Fills `column` with independent standard normals. They are rounded to float, which hides how
/// platforms differ in the last bit of a logarithm. A longer column starts with the same values.
void gaussian_column(std::uint64_t seed, std::uint64_t input, std::span<float> column);

/// Kane and Nelson's map: the outputs form `sparsity` blocks, and each input goes to one output of
/// each block with a random sign. With one block it is CountSketch.
class SparseSigns {
 public:
  SparseSigns(std::size_t outputs, std::size_t sparsity, std::uint64_t seed);

  [[nodiscard]] std::size_t outputs() const { return starts_.back(); }
  [[nodiscard]] std::size_t sparsity() const { return starts_.size() - 1; }
  /// What the sums must be multiplied by.
  [[nodiscard]] double scale() const;

  /// Writes `sparsity()` targets, one for each block.
  void column(std::uint64_t input, kernels::Target* targets) const;

 private:
  std::vector<std::uint32_t> starts_;  ///< Of the blocks, and then their end.
  std::uint64_t key_;
};

/// Pads to a power of two, flips random signs and applies the Walsh-Hadamard transform, does that
/// again, and keeps `outputs` coordinates. After one round the image of a sparse vector would have
/// few distinct values, and heavier tails than a Gaussian map's. A short vector gets a third round,
/// since its few signs can line up with the transform in both of the others.
template <class T>
class SampledHadamard {
 public:
  /// `outputs` is at most the padded size.
  SampledHadamard(std::size_t inputs, std::size_t outputs, std::uint64_t seed);

  [[nodiscard]] std::size_t padded() const { return padded_; }

  /// `scratch` holds `padded()` values, and may be `vector`. `upcoming`, if set, is the next
  /// vector.
  void apply(const T* vector, T* scratch, T* out, const T* upcoming = nullptr) const;

 private:
  std::size_t inputs_;
  std::size_t padded_;
  std::size_t rounds_;
  Buffer<T> signs_;
  std::vector<Id> kept_;
  T scale_;
};

}  // namespace lowdist::sketch
