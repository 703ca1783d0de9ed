#include "regress/lowrank/tall.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/fail.h"
#include "regress/passes.h"

namespace lowdist::lowrank {
namespace {

/// Rows per task for a product that does `work` multiplications for each.
std::size_t product_block(std::size_t work) {
  return std::clamp<std::size_t>((1U << 21) / (work + 1), 64, 4096);
}

/// Scales a Gram matrix to a unit diagonal, and returns the vectors' lengths, with 1 for 0.
std::vector<double> equilibrate(Dense& gram) {
  std::vector<double> lengths(gram.rows);
  for (std::size_t row = 0; row < gram.rows; ++row) {
    lengths[row] = gram(row, row) > 0x1p-900 ? std::sqrt(gram(row, row)) : 1.0;
  }
  for (std::size_t row = 0; row < gram.rows; ++row) {
    for (std::size_t column = 0; column < gram.rows; ++column) {
      gram(row, column) /= lengths[row] * lengths[column];
    }
  }
  return lengths;
}

/// The inverse of Cholesky's factor, with the least shift of the diagonal that gives one.
Dense inverse_factor(const Dense& gram) {
  for (double shift = 0x1p-52;; shift *= 16.0) {
    Dense factor = gram;
    for (std::size_t row = 0; row < gram.rows; ++row) factor(row, row) += shift;
    if (shift > 1.0) fail("a Gram matrix of {} vectors has no Cholesky factor", gram.rows);
    if (!kernels::cholesky(factor)) continue;
    kernels::invert_upper(factor);
    return factor;
  }
}

/// Adds noise at the level of rounding, which later rounds grow where a vector is dependent.
void perturb(Block vectors, std::span<const double> lengths, Random& random, Executor& executor) {
  const double size = 0x1p-51 / std::sqrt(static_cast<double>(vectors.rows));
  for (std::size_t row = 0; row < vectors.rows; ++row) {
    if (row % 1024 == 0) executor.poll();
    for (std::size_t column = 0; column < vectors.columns; ++column) {
      vectors(row, column) += size * lengths[column] * (random.uniform() - 0.5);
    }
  }
}

}  // namespace

Tall random_vectors(std::size_t rows, std::size_t columns, Random& random) {
  Tall vectors(rows, columns);
  for (std::size_t row = 0; row < rows; ++row) {
    for (double& value : vectors.block().row(row)) value = 2.0 * random.uniform() - 1.0;
  }
  return vectors;
}

Tall copy_of(ConstBlock vectors, Executor& executor) {
  Tall copy(vectors.rows, vectors.columns);
  executor.for_each(vectors.rows, block_for(vectors.columns), [&](std::size_t row) {
    std::ranges::copy(vectors.row(row), copy.block().row(row).begin());
  });
  return copy;
}

template <class T>
Buffer<T> to_strips(ConstBlock vectors, std::size_t height, Executor& executor) {
  Buffer<T> strips(height * round_up(vectors.columns, kStrip<T>));
  executor.for_each(height, block_for(vectors.columns), [&](std::size_t row) {
    for (std::size_t first = 0; first < vectors.columns; first += kStrip<T>) {
      T* strip = &strips[first * height + row * kStrip<T>];
      std::fill_n(strip, kStrip<T>, T{0});
      if (row >= vectors.rows) continue;
      std::copy_n(&vectors(row, first), std::min(kStrip<T>, vectors.columns - first), strip);
    }
  });
  return strips;
}

template Buffer<float> to_strips(ConstBlock, std::size_t, Executor&);
template Buffer<double> to_strips(ConstBlock, std::size_t, Executor&);

Dense cross(ConstBlock left, ConstBlock right, Executor& executor) {
  Dense out(left.columns, right.columns);
  const auto add = [&](std::size_t begin, std::size_t end, std::span<double> sums) {
    kernels::multiply(left.row_range(begin, end - begin), Op::transposed,
                      right.row_range(begin, end - begin), Op::plain,
                      {sums.data(), out.rows, out.columns, out.columns}, 1.0, 1.0);
  };
  const std::size_t size = out.values.size();
  out.values = regress::sum_blocks(left.rows, 4 * product_block(size), size, executor, add);
  return out;
}

void combine(ConstBlock vectors, ConstBlock weights, Block out, Executor& executor, double factor,
             double kept) {
  const std::size_t block = product_block(weights.rows * weights.columns);
  executor.for_blocks(vectors.rows, block, [&](std::size_t begin, std::size_t end) {
    kernels::multiply(vectors.row_range(begin, end - begin), Op::plain, weights, Op::plain,
                      out.row_range(begin, end - begin), factor, kept);
  });
}

// Cholesky's QR, repeated until a round finds the vectors well conditioned and far from `earlier`.
void orthonormalize(Block vectors, std::span<const Tall> earlier, Random& random,
                    Executor& executor) {
  constexpr int kMostRounds = 12;
  const std::size_t count = vectors.columns;
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<double> removed(count);
    for (const Tall& basis : earlier) {
      const Dense along = cross(basis, vectors, executor);
      combine(basis, along, vectors, executor, -1.0, 1.0);
      for (std::size_t index = 0; index < along.values.size(); ++index) {
        removed[index % count] += along.values[index] * along.values[index];
      }
    }
    Dense gram = cross(vectors, vectors, executor);
    const std::vector<double> lengths = equilibrate(gram);
    Dense inverse = inverse_factor(gram);
    const double growth = kernels::length(inverse.values) / std::sqrt(static_cast<double>(count));
    bool settled = growth < 4.0;
    for (std::size_t row = 0; row < count; ++row) {
      settled = settled && removed[row] < 64.0 * lengths[row] * lengths[row];
      for (double& value : inverse.row(row)) value /= lengths[row];
    }
    if (!settled && round > 0) perturb(vectors, lengths, random, executor);
    executor.for_blocks(vectors.rows, product_block(count * count), [&](auto begin, auto end) {
      const Block rows = vectors.row_range(begin, end - begin);
      kernels::multiply(Dense(rows), Op::plain, inverse, Op::plain, rows);
    });
    if (settled) return;
  }
  fail("{} vectors of length {} could not be made orthonormal", count, vectors.rows);
}

}  // namespace lowdist::lowrank
