#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "lowdist/matrix.h"
#include "regress/lowrank/tall.h"

namespace lowdist::lowrank {

/// bfloat16 products with float sums, float, and double.
enum class Precision { half, single, full };

/// A matrix in the form in which it is factored, M: less any column means, transposed if it is
/// wide, and scaled by a power of two so that no square overflows.
class Operand {
 public:
  virtual ~Operand() = default;

  /// M * vectors.
  [[nodiscard]] virtual Tall times(ConstBlock vectors, Executor& executor) const = 0;
  /// M^T * vectors.
  [[nodiscard]] virtual Tall transposed_times(ConstBlock vectors, Executor& executor) const = 0;
  /// M^T M * vectors, in a precision no coarser than `coarsest`.
  [[nodiscard]] virtual Tall round_trip(ConstBlock vectors, Precision precision,
                                        Executor& executor) const = 0;
  /// Writes rows of M, from `first` on, to rows of a Tall.
  virtual void read(std::size_t first, Block out) const = 0;

  std::size_t rows = 0;
  std::size_t columns = 0;
  Precision coarsest = Precision::full;
  bool sparse = false;
  bool transposed = false;
  double scale = 1.0;
  std::vector<double> mean;         ///< Of the input's columns, unscaled; or empty.
  double squares = 0.0;             ///< The sum of the squares of M's entries.
  std::vector<double> row_squares;  ///< Roughly. Empty for a sparse matrix.
};

std::vector<double> column_means(const DataMatrix& matrix, Executor& executor);

/// Each throws Error for a value that is not finite. The dense one borrows the matrix.
std::unique_ptr<Operand> dense_operand(const DataMatrix& matrix, bool transposed, bool center,
                                       Executor& executor);
std::unique_ptr<Operand> sparse_operand(const DataMatrix& matrix, bool transposed, bool center,
                                        Executor& executor);

/// The power of two that brings a size near 1.
double unit_scale(double size);

}  // namespace lowdist::lowrank
