// Applies a random map to each row of a matrix.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/basics.h"
#include "core/executor.h"
#include "kernels/distance.h"
#include "lowdist/points.h"
#include "lowdist/sparse.h"

namespace lowdist::sketch {

/// Where the rows' images go.
template <class T>
struct Image {
  T* values;
  std::size_t dim;
  /// The first row whose image is not finite. Every input reaches some output, so looking here,
  /// while the image is in the cache, spares a pass over the input.
  Id bad_row = kNoId;

  [[nodiscard]] T* row(std::size_t index) const { return values + index * dim; }

  /// Call this once the rows are written.
  void inspect(std::size_t begin, std::size_t end) {
    if (kernels::magnitudes(row(begin), (end - begin) * dim).finite) return;
    while (kernels::magnitudes(row(begin), dim).finite) ++begin;
    lower_shared(bad_row, static_cast<Id>(begin));
  }
};

template <class T>
class RowMap {
 public:
  virtual ~RowMap() = default;
  /// `memory` caps the workspace.
  virtual void apply(PointsView points, Image<T>& image, std::size_t memory,
                     Executor& executor) const = 0;
  virtual void apply(const SparseView& points, Image<T>& image, std::size_t memory,
                     Executor& executor) const = 0;
};

template <class T>
std::unique_ptr<RowMap<T>> identity_row_map();

template <class T>
std::unique_ptr<RowMap<T>> hadamard_row_map(std::size_t columns, std::size_t dim,
                                            std::uint64_t seed);

template <class T>
std::unique_ptr<RowMap<T>> sparse_row_map(std::size_t dim, std::size_t sparsity,
                                          std::uint64_t seed);

/// Keeps its matrix if that is small, and otherwise draws it anew in each call, a part at a time.
template <class T>
std::unique_ptr<RowMap<T>> gaussian_row_map(std::size_t columns, std::size_t dim,
                                            std::uint64_t seed, std::size_t memory,
                                            Executor& executor);

/// Copies `count` columns of a row, from `first` on.
template <class T>
void read_row(PointsView points, std::size_t row, std::size_t first, std::size_t count, T* out) {
  points.visit(
      [&](const auto* data) { std::copy_n(data + row * points.stride() + first, count, out); });
}

/// Rows per task, if each costs `work` for each of its entries.
inline std::size_t sparse_block(const SparseView& points, std::size_t dim, std::size_t work) {
  return block_for(dim + work * points.values().rows() / std::max<std::size_t>(points.rows(), 1));
}

}  // namespace lowdist::sketch
