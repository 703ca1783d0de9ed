#include "kernels/factorizations.h"

#include <cblas.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/buffer.h"

// LAPACK's Fortran interface. Strings pass their lengths last.
extern "C" {
void dgeqrt3_(const int* m, const int* n, double* a, const int* lda, double* t, const int* ldt,
              int* info);
void dlarfb_(const char* side, const char* trans, const char* direct, const char* storev,
             const int* m, const int* n, const int* k, const double* v, const int* ldv,
             const double* t, const int* ldt, double* c, const int* ldc, double* work,
             const int* ldwork, std::size_t, std::size_t, std::size_t, std::size_t);
}

namespace lowdist::kernels {
namespace {

constexpr std::size_t kFactorBlock = 128;

/// A few columns, replaced by the reflectors that take them to a triangle.
class Reflectors {
 public:
  explicit Reflectors(Block columns) : columns_(columns), factor_(columns.rows * columns.rows) {
    const auto [height, width, stride] = shape(columns);
    int info = 0;
    dgeqrt3_(&height, &width, columns.data, &stride, factor_.data(), &width, &info);
  }

  void reflect(Block others) const {
    if (others.rows == 0) return;
    const auto [height, width, stride] = shape(columns_);
    const auto count = static_cast<int>(others.rows);
    Buffer<double> work(others.rows * columns_.rows);
    dlarfb_("L", "T", "F", "C", &height, &count, &width, columns_.data, &stride, factor_.data(),
            &width, others.data, &stride, work.data(), &count, 1, 1, 1, 1);
  }

  /// Leaves only the triangle.
  void erase() const {
    for (std::size_t column = 0; column < columns_.rows; ++column) {
      std::ranges::fill(columns_.row(column).subspan(column + 1), 0.0);
    }
  }

 private:
  static std::array<int, 3> shape(Block columns) {
    return {static_cast<int>(columns.columns), static_cast<int>(columns.rows),
            static_cast<int>(columns.stride)};
  }

  Block columns_;
  Buffer<double> factor_;
};

/// The square part of `matrix` from row and column `first` on.
template <class T>
BlockOf<T> corner(BlockOf<T> matrix, std::size_t first) {
  return matrix.row_range(first, matrix.rows - first).column_range(first, matrix.columns - first);
}

}  // namespace

bool cholesky(Block symmetric, Executor& executor) {
  for (std::size_t first = 0; first < symmetric.rows; first += kFactorBlock) {
    const std::size_t width = std::min(kFactorBlock, symmetric.rows - first);
    const Block head = corner(symmetric, first).row_range(0, width);
    const Block beside = head.column_range(width, head.columns - width);
    for (std::size_t row = 0; row < width; ++row)
      std::fill_n(&symmetric(first + row, 0), first, 0.0);
    if (!cholesky(head.column_range(0, width))) return false;
    executor.for_blocks(beside.columns, kFactorBlock, [&](std::size_t begin, std::size_t end) {
      const auto stride = static_cast<int>(head.stride);
      cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit,
                  static_cast<int>(width), static_cast<int>(end - begin), 1.0, head.data, stride,
                  &beside(0, begin), stride);
    });
    executor.for_blocks(beside.columns, kFactorBlock, [&](std::size_t begin, std::size_t end) {
      multiply(beside.column_range(begin, end - begin), Op::transposed,
               beside.column_range(begin, beside.columns - begin), Op::plain,
               corner(symmetric, first + width + begin).row_range(0, end - begin), -1.0, 1.0);
    });
  }
  return true;
}

void divide_by_upper(Block rows, ConstBlock upper, Executor& executor) {
  executor.for_blocks(rows.rows, kFactorBlock, [&](std::size_t begin, std::size_t end) {
    divide_by_upper(rows.row_range(begin, end - begin), upper);
  });
}

Dense upper_inverse(ConstBlock upper, Executor& executor) {
  Dense inverse(upper.rows, upper.rows);
  executor.for_blocks(upper.rows, kFactorBlock, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) inverse(row, row) = 1.0;
    divide_by_upper(corner(inverse.block(), begin).row_range(0, end - begin), corner(upper, begin));
  });
  return inverse;
}

void triangularize(Block columns, std::size_t count, Executor* executor) {
  count = std::min(count, columns.columns);
  if (count == 0) return;
  const std::size_t width = count > 512 ? 64 : 32;
  const auto panel = [&](std::size_t first) {
    return corner(columns, first).row_range(0, std::min(width, count - first));
  };
  Reflectors current(panel(0));
  for (std::size_t first = 0; first < count; first += width) {
    const std::size_t next = std::min(first + width, count);
    const Block rest = corner(columns, first).row_range(next - first, columns.rows - next);
    // The first task also factors the next panel, so that no thread waits for that.
    const std::size_t lead = std::min(width, rest.rows);
    const std::size_t share = 3 * width;
    std::optional<Reflectors> upcoming;
    const auto update = [&](std::size_t task) {
      if (task == 0) {
        current.reflect(rest.row_range(0, lead));
        if (next < count) upcoming.emplace(panel(next));
      } else {
        const std::size_t begin = lead + (task - 1) * share;
        current.reflect(rest.row_range(begin, std::min(share, rest.rows - begin)));
      }
    };
    const std::size_t tasks = 1 + divide_up(rest.rows - lead, share);
    if (executor != nullptr) {
      executor->for_each(tasks, 1, update);
    } else {
      for (std::size_t task = 0; task < tasks; ++task) update(task);
    }
    current.erase();
    if (upcoming) current = std::move(*upcoming);
  }
}

}  // namespace lowdist::kernels
