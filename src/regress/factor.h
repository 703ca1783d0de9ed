// A triangular factor R of A's independent columns, such that A R^-1 is nearly orthonormal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "lowdist/least_squares.h"
#include "regress/basis.h"
#include "regress/passes.h"

namespace lowdist::regress {

/// With this many signs for each row, a sketch keeps even a coherent space much as a Gaussian does.
inline constexpr std::size_t kSafeSparsity = 4;

/// What is proved of A, for every v that is zero off the independent columns. N is diag(norms).
struct Floor {
  double of_factor = 0.0;     ///< |A v| >= of_factor |R v|. Zero if nothing could be proved.
  double of_vector = 0.0;     ///< |A v| >= of_vector |N v|.
  std::vector<double> norms;  ///< No column of A is longer.
};

/// A few rows Y with |Y v| <= stretch |A v| for every v, once each column of Y is changed by up to
/// `error` times the norm of A's.
struct ProofRows {
  Dense columns;  ///< The transpose of Y.
  double stretch = 1.0;
  double error = 0.0;
};

struct Factor {
  LeastSquaresMethod method = LeastSquaresMethod::automatic;
  Basis basis;
  /// With 99% confidence, |R v| <= (1 + distortion) |A v|.
  double distortion = 0.0;
  /// What the method has at hand for `prove_floor`.
  std::optional<Floor> floor;
  std::optional<ProofRows> proof_rows;
};

struct FactorRequest {
  /// The first method to try. One that proves unsafe gives way to the next.
  LeastSquaresMethod method = LeastSquaresMethod::automatic;
  /// Zero leaves the choice to `factorize`.
  std::size_t sketch_rows = 0;
  /// Right-hand sides, one in each row, to carry along.
  ConstBlock targets = {};
  RunOptions run = {};
  std::size_t sparsity = kSafeSparsity;
};

/// Throws Error for a shape that `factorize` cannot take.
void check_factorable(const DataMatrix& matrix, Executor& executor);

/// Throws Error for a value that is not finite, or a column of extreme norm.
Factor factorize(const DataMatrix& matrix, const FactorRequest& request, Executor& executor);

/// Sums of squares in this range have lost nothing to underflow or overflow.
inline bool is_safe_square(double square) { return square > 1e-280 && square < 1e280; }

/// The transpose of the first `kept` rows of R, or all if they are fewer, in the QR of A beside
/// `targets`. `kept` is the number of A's columns, or one more.
Dense householder_columns(const DataMatrix& matrix, ConstBlock targets, std::size_t kept,
                          Executor& executor);

/// Whether a symmetric matrix, which errs by up to `error` in norm, is proved to stay positive
/// definite when `floor` comes off its diagonal. Both are relative to the diagonal.
bool is_above(Dense symmetric, double floor, double error, Executor& executor);

Floor prove_floor(const DataMatrix& matrix, const Factor& factor, std::uint64_t seed,
                  Executor& executor);

/// Adds up the outputs of a sketch, until few are left.
ProofRows fold_sketch(ConstBlock sketch_columns, std::size_t fullest_output);

}  // namespace lowdist::regress
