// Parallel algebra on matrices of many rows and few columns, whose columns are the vectors.
#pragma once

#include <cstddef>
#include <span>

#include "core/buffer.h"
#include "core/executor.h"
#include "core/random.h"
#include "kernels/linear.h"
#include "kernels/strips.h"

namespace lowdist::lowrank {

using kernels::Block;
using kernels::ConstBlock;
using kernels::Dense;
using kernels::kStrip;
using kernels::Op;

/// Its values start uninitialised, and each row has room for whole strips.
class Tall {
 public:
  Tall() = default;
  Tall(std::size_t rows, std::size_t columns)
      : values_(rows * round_up(columns, kStrip<double>)),
        block_{values_.data(), rows, columns, round_up(columns, kStrip<double>)} {}

  [[nodiscard]] Block block() { return block_; }
  [[nodiscard]] ConstBlock block() const { return block_; }
  operator Block() { return block_; }             // NOLINT(google-explicit-constructor)
  operator ConstBlock() const { return block_; }  // NOLINT(google-explicit-constructor)

 private:
  Buffer<double> values_;
  Block block_;
};

/// Entries uniform in [-1, 1).
Tall random_vectors(std::size_t rows, std::size_t columns, Random& random);

Tall copy_of(ConstBlock vectors, Executor& executor);

/// The columns in groups of kStrip<T>, padded with zeros: every row's first strip, then its second.
/// Rows of zeros make up the `height`.
template <class T>
Buffer<T> to_strips(ConstBlock vectors, std::size_t height, Executor& executor);

/// left^T right.
Dense cross(ConstBlock left, ConstBlock right, Executor& executor);

/// out = factor * vectors * weights + kept * out.
void combine(ConstBlock vectors, ConstBlock weights, Block out, Executor& executor,
             double factor = 1.0, double kept = 0.0);

/// Replaces the vectors by orthonormal ones, orthogonal to the orthonormal `earlier`, with which
/// they span what they did. Dependent vectors become random ones, for which there must be room.
void orthonormalize(Block vectors, std::span<const Tall> earlier, Random& random,
                    Executor& executor);

}  // namespace lowdist::lowrank
