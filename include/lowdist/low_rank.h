#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "lowdist/matrix.h"
#include "lowdist/run.h"
#include "lowdist/spanning_tree.h"

namespace lowdist {

/// A Gram matrix, and so a lower bound, is refused if both sides of the matrix pass this.
inline constexpr std::size_t kMaxGramSide = 16384;

enum class LowRankMethod {
  automatic,
  gram,      ///< Eigenvectors of the smaller side's Gram matrix. It proves a lower bound.
  krylov,    ///< Block Krylov iteration from a random start.
  subspace,  ///< Subspace iteration. Slower, and accurate however fast the singular values fall.
};

/// From "auto", "gram", "krylov" or "subspace".
[[nodiscard]] LowRankMethod parse_low_rank_method(std::string_view name);
[[nodiscard]] std::string_view low_rank_method_name(LowRankMethod method);

struct LowRankOptions {
  /// Iterate until the error is estimated to be within 1 + eps of the least. Zero asks for the
  /// least error and a lower bound that proves it.
  double eps = 1e-4;
  bool center = false;  ///< Approximate the matrix less its column means, as PCA does.
  LowRankMethod method = LowRankMethod::automatic;
  RunOptions run = {};
};

/// The approximation left * diag(values) * right + mean. Matrices are row-major.
struct LowRank {
  std::vector<double> left;    ///< Rows x k, with orthonormal columns.
  std::vector<double> values;  ///< In descending order.
  std::vector<double>
      right;  ///< K x columns, with orthonormal rows whose largest entry is positive.
  std::vector<double> mean;  ///< Empty unless the columns were centred.
  double norm = 0.0;         ///< The Frobenius norm of the matrix less `mean`.
  double cost = 0.0;         ///< The Frobenius norm of what the approximation leaves.
  double lower_bound = 0.0;  ///< No k terms leave less. Zero if no Gram matrix was formed.
  double ratio = 1.0;        ///< Cost over bound; 1 if the cost is at most 1e-12 of the norm.
  bool exact = false;        ///< The ratio is at most 1 + 1e-6.
  LowRankMethod method = LowRankMethod::automatic;  ///< The last that ran.
};

/// The leading `rank` singular values and vectors, and the error that they leave.
///
/// Throws Error for a value that is not finite, or a rank past the smaller side.
[[nodiscard]] LowRank low_rank(const DataMatrix& matrix, std::int64_t rank,
                               const LowRankOptions& options = {});

/// Checks the factors, the error and the bound. Throws Error on the first claim that is false.
void verify(const LowRank& result, const DataMatrix& matrix, const VerifyOptions& options = {});

struct ProductOptions {
  /// With this probability, the error is at most eps times the product of the Frobenius norms.
  double confidence = 0.99;
  bool estimate_error = false;  ///< Costs another pass over both matrices.
  RunOptions run = {};
};

struct SketchedProduct {
  std::vector<double> values;   ///< Row-major.
  std::size_t rows_used = 0;    ///< All of them, if the product is exact.
  std::optional<double> error;  ///< An estimate of the error's Frobenius norm.
};

/// Estimates left^T right from a sample of the rows, which both must have as many of.
[[nodiscard]] SketchedProduct sketch_product(const DataMatrix& left, const DataMatrix& right,
                                             double eps, const ProductOptions& options = {});

}  // namespace lowdist
