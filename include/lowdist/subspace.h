// Subspace embeddings: maps S with few rows such that |S A x| stays near |A x| for every x.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lowdist/matrix.h"
#include "lowdist/run.h"

namespace lowdist {

/// The first four keep Euclidean norms, and are the maps of `Projection` applied to the columns.
/// The last two keep l1 norms, to within a factor that is polynomial in the number of columns.
enum class SubspaceMethod {
  sparse,       ///< Adds each row of A, with random signs, to `sparsity` rows.
  countsketch,  ///< To one row. It needs about columns^2 rows to be safe for every A.
  gaussian,
  hadamard,
  cauchy,       ///< Independent Cauchy variables over the number of rows.
  exponential,  ///< CountSketch, once each row of A is divided by an exponential variable.
};

[[nodiscard]] SubspaceMethod parse_subspace_method(std::string_view name);

/// A random map that does not depend on A, nor, but for `hadamard`, on how many rows A has.
class SubspaceEmbedding {
 public:
  /// `sparsity` is for the sparse method, whose default is 8.
  explicit SubspaceEmbedding(std::int64_t rows, SubspaceMethod method = SubspaceMethod::sparse,
                             std::uint64_t seed = 0, std::optional<std::int64_t> sparsity = {});

  [[nodiscard]] std::size_t rows() const { return rows_; }

  /// S A, in column-major order. If A is the part of a taller matrix from `first_row` on, the
  /// parts' sketches add up to that of the whole. Throws Error for a value that is not finite.
  [[nodiscard]] std::vector<double> apply(const DataMatrix& matrix, std::uint64_t first_row = 0,
                                          const RunOptions& run = {}) const;

 private:
  std::size_t rows_;
  SubspaceMethod method_;
  std::uint64_t seed_;
  std::size_t sparsity_ = 1;
};

/// The rows with which a Gaussian map keeps all norms in a space of `columns` dimensions within
/// 1 +- `eps`, with probability `confidence`. The sparse and Hadamard maps follow it closely.
[[nodiscard]] std::int64_t embedding_rows(std::int64_t columns, double eps,
                                          double confidence = 0.99);

/// Each row's largest share of |A x|^2 over all x. They sum to the rank. Unless `exact`, a random
/// projection to 64 columns estimates them, to about 20% each.
[[nodiscard]] std::vector<double> leverage_scores(const DataMatrix& matrix, bool exact = true,
                                                  const RunOptions& run = {});

/// Their counterpart for the lp norm, with p from 1 to 3.5, to about 0.1% each.
[[nodiscard]] std::vector<double> lewis_weights(const DataMatrix& matrix, double p,
                                                const RunOptions& run = {});

/// Real rows of A. Times their weights, their |A x|_p^p is an unbiased estimate of the whole's.
struct RowSample {
  std::vector<std::int64_t> rows;  ///< In ascending order.
  std::vector<double> weights;
};

/// Keeps each row with a probability in proportion to its Lewis weight, which for p = 2 is its
/// leverage, but at most 1. It keeps `count` rows on average, or all that are not zero.
[[nodiscard]] RowSample sample_rows(const DataMatrix& matrix, std::int64_t count, double p = 2.0,
                                    const RunOptions& run = {});

}  // namespace lowdist
