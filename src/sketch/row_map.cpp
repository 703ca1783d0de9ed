#include "sketch/row_map.h"

#include <type_traits>
#include <vector>

#include "core/buffer.h"
#include "kernels/strips.h"
#include "sketch/random_maps.h"

namespace lowdist::sketch {
namespace {

using kernels::kStrip;

template <class T>
void expand_row(PointsView points, std::size_t row, T* out) {
  read_row(points, row, 0, points.columns(), out);
}

template <class T>
void expand_row(const SparseView& points, std::size_t row, T* out) {
  std::fill_n(out, points.columns(), T{0});
  for (std::size_t entry = points.begin(row); entry < points.end(row); ++entry) {
    out[points.column(entry)] = static_cast<T>(points.value(entry));
  }
}

/// Calls `write(begin, end)` on blocks of rows, and inspects what it wrote.
template <class T, class Write>
void write_blocks(std::size_t rows, std::size_t block, Image<T>& image, Executor& executor,
                  const Write& write) {
  executor.for_tracked_blocks(rows, block, 1.0, [&](std::size_t begin, std::size_t end) {
    write(begin, end);
    image.inspect(begin, end);
  });
}

template <class T>
class IdentityRowMap final : public RowMap<T> {
 public:
  void apply(PointsView points, Image<T>& image, std::size_t, Executor& executor) const override {
    copy(points, image, executor);
  }

  void apply(const SparseView& points, Image<T>& image, std::size_t,
             Executor& executor) const override {
    copy(points, image, executor);
  }

 private:
  template <class View>
  static void copy(const View& points, Image<T>& image, Executor& executor) {
    write_blocks(points.rows(), block_for(image.dim), image, executor, [&](auto begin, auto end) {
      for (std::size_t row = begin; row < end; ++row) expand_row(points, row, image.row(row));
    });
  }
};

template <class T>
class HadamardRowMap final : public RowMap<T> {
 public:
  HadamardRowMap(std::size_t columns, std::size_t dim, std::uint64_t seed)
      : map_(columns, dim, seed) {}

  void apply(PointsView points, Image<T>& image, std::size_t, Executor& executor) const override {
    if (points.is_float() != std::is_same_v<T, float>) return expand(points, image, executor);
    const Rows rows(points);
    write_blocks(rows.count, block(), image, executor, [&](std::size_t begin, std::size_t end) {
      Buffer<T> scratch(map_.padded());
      for (std::size_t row = begin; row < end; ++row) {
        map_.apply(rows.row<T>(row), scratch.data(), image.row(row),
                   row + 1 < end ? rows.row<T>(row + 1) : nullptr);
      }
    });
  }

  void apply(const SparseView& points, Image<T>& image, std::size_t,
             Executor& executor) const override {
    expand(points, image, executor);
  }

 private:
  [[nodiscard]] std::size_t block() const { return 8 * block_for(map_.padded()); }

  template <class View>
  void expand(const View& points, Image<T>& image, Executor& executor) const {
    write_blocks(points.rows(), block(), image, executor, [&](std::size_t begin, std::size_t end) {
      Buffer<T> scratch(map_.padded());
      for (std::size_t row = begin; row < end; ++row) {
        expand_row(points, row, scratch.data());
        map_.apply(scratch.data(), scratch.data(), image.row(row));
      }
    });
  }

  SampledHadamard<T> map_;
};

template <class T>
class SparseRowMap final : public RowMap<T> {
 public:
  SparseRowMap(std::size_t dim, std::size_t sparsity, std::uint64_t seed)
      : map_(dim, sparsity, seed), scale_(static_cast<T>(map_.scale())) {}

  void apply(PointsView points, Image<T>& image, std::size_t, Executor& executor) const override {
    const std::size_t block = round_up(block_for(points.columns()), kStrip<T>);
    write_blocks(points.rows(), block, image, executor, [&](std::size_t begin, std::size_t end) {
      for (std::size_t first = begin; first < end; first += kStrip<T>) {
        side_by_side(points, first, std::min(kStrip<T>, end - first), image, executor);
      }
    });
  }

  void apply(const SparseView& points, Image<T>& image, std::size_t,
             Executor& executor) const override {
    const std::size_t block = sparse_block(points, image.dim, map_.sparsity());
    write_blocks(points.rows(), block, image, executor, [&](std::size_t begin, std::size_t end) {
      std::vector<kernels::Target> targets(map_.sparsity());
      for (std::size_t row = begin; row < end; ++row) {
        T* sums = image.row(row);
        std::fill_n(sums, image.dim, T{0});
        for (std::size_t entry = points.begin(row); entry < points.end(row); ++entry) {
          const auto value = static_cast<T>(points.value(entry));
          const T signed_values[] = {value, -value};
          map_.column(points.column(entry), targets.data());
          for (const auto target : targets) sums[target.row()] += signed_values[target.bits & 1];
        }
        for (T& sum : std::span(sums, image.dim)) sum *= scale_;
      }
    });
  }

 private:
  /// Gives each row a lane of the strips, so that one hash and one vector addition serve them all.
  void side_by_side(PointsView points, std::size_t first_row, std::size_t rows, Image<T>& image,
                    Executor& executor) const {
    constexpr std::size_t kColumns = 64;
    const std::size_t each = map_.sparsity();
    Buffer<T> sums(image.dim * kStrip<T>, T{0});
    Buffer<T> strips(kColumns * kStrip<T>, T{0});
    Buffer<kernels::Target> targets(kColumns * each);
    for (std::size_t first = 0; first < points.columns(); first += kColumns) {
      if (first % (64 * kColumns) == 0) executor.poll();
      const std::size_t count = std::min(kColumns, points.columns() - first);
      points.visit([&](const auto* data) {
        for (std::size_t lane = 0; lane < rows; ++lane) {
          const auto* values = data + (first_row + lane) * points.stride() + first;
          if (first + 2 * kColumns <= points.columns()) {
            prefetch_bytes(values + kColumns, kColumns * sizeof(*data));
          }
          for (std::size_t column = 0; column < count; ++column) {
            strips[column * kStrip<T> + lane] = static_cast<T>(values[column]);
          }
        }
      });
      for (std::size_t column = 0; column < count; ++column) {
        map_.column(first + column, &targets[column * each]);
      }
      kernels::scatter(kernels::StripScatter<T>{strips.data(), targets.slice(0, count * each), each,
                                                sums.data()});
    }
    for (std::size_t lane = 0; lane < rows; ++lane) {
      T* out = image.row(first_row + lane);
      for (std::size_t dim = 0; dim < image.dim; ++dim) {
        out[dim] = sums[dim * kStrip<T> + lane] * scale_;
      }
    }
  }

  SparseSigns map_;
  T scale_;
};

}  // namespace

template <class T>
std::unique_ptr<RowMap<T>> identity_row_map() {
  return std::make_unique<IdentityRowMap<T>>();
}

template <class T>
std::unique_ptr<RowMap<T>> hadamard_row_map(std::size_t columns, std::size_t dim,
                                            std::uint64_t seed) {
  return std::make_unique<HadamardRowMap<T>>(columns, dim, seed);
}

template <class T>
std::unique_ptr<RowMap<T>> sparse_row_map(std::size_t dim, std::size_t sparsity,
                                          std::uint64_t seed) {
  return std::make_unique<SparseRowMap<T>>(dim, sparsity, seed);
}

template std::unique_ptr<RowMap<float>> identity_row_map();
template std::unique_ptr<RowMap<double>> identity_row_map();
template std::unique_ptr<RowMap<float>> hadamard_row_map(std::size_t, std::size_t, std::uint64_t);
template std::unique_ptr<RowMap<double>> hadamard_row_map(std::size_t, std::size_t, std::uint64_t);
template std::unique_ptr<RowMap<float>> sparse_row_map(std::size_t, std::size_t, std::uint64_t);
template std::unique_ptr<RowMap<double>> sparse_row_map(std::size_t, std::size_t, std::uint64_t);

}  // namespace lowdist::sketch
