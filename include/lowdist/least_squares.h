#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "lowdist/matrix.h"
#include "lowdist/run.h"

namespace lowdist {

/// The factor of A is dense, with min(rows, columns) * columns values. This is the most it may
/// have.
inline constexpr std::size_t kMaxFactorValues = std::size_t{1} << 29;

/// How A is factored. Each factor is followed by refinement on A itself.
enum class LeastSquaresMethod {
  automatic,
  cholesky,  ///< Of A^T A, and only where that is proved well enough conditioned.
  sketch,    ///< QR of a sparse sign sketch, which then preconditions conjugate gradients.
  qr,        ///< Householder's, a block of rows at a time.
};

[[nodiscard]] LeastSquaresMethod parse_least_squares_method(std::string_view name);
[[nodiscard]] std::string_view least_squares_method_name(LeastSquaresMethod method);

struct LeastSquaresOptions {
  /// If positive, solves a sketch, for a cost within 1 + eps of the least, with 99% confidence.
  double eps = 0.0;
  /// A method that proves unsafe for the input gives way to the next in the list.
  LeastSquaresMethod method = LeastSquaresMethod::automatic;
  RunOptions run = {};
};

/// `x` treats a column that is a combination of others to within rounding as one exactly. Unless
/// that is proved, `lower_bound` and `probable_bound` are 0.
struct LeastSquares {
  std::vector<double> x;      ///< Row-major: a row for each column of A, a column for each of B.
  std::vector<double> costs;  ///< The norm of each column of A x - B.
  double cost = 0.0;          ///< The norm of `costs`.
  /// Proved, rounding included. It falls to 0 once condition * columns^2 nears 10^15, or with eps.
  double lower_bound = 0.0;
  /// The same for every change to the coefficients of the `independent` columns alone.
  double independent_bound = 0.0;
  double ratio = 1.0;  ///< Cost over bound, or 1 if exact.
  /// The bound is within 1e-9 of the cost, plus the rounding of one residual in double.
  bool exact = false;
  double probable_bound = 0.0;  ///< A lower bound with 99% confidence.
  /// Estimates, from above, the relative change to A that would make x the exact solution, once
  /// A's columns are scaled to equal norms. It is the largest over the columns of B.
  double backward_error = 0.0;
  std::vector<std::int64_t> independent;  ///< In ascending order. Their number is the rank.
  LeastSquaresMethod method = LeastSquaresMethod::automatic;  ///< The one that ran.
  std::size_t passes = 0;                                     ///< Over A, after factoring it.
};

/// Minimises |A x - b| for each column b of `targets`, and takes the shortest x if several tie.
///
/// It is backward stable at any conditioning, and copies only blocks of a tall A. Throws Error for
/// shapes that disagree or pass the limits, and for a value that is not finite.
[[nodiscard]] LeastSquares least_squares(const DataMatrix& matrix, const DataMatrix& targets,
                                         const LeastSquaresOptions& options = {});

/// What least squares needs of some rows of A and of one target, in space that does not grow with
/// their number: the R of their QR, and their Gram matrix for the bound. It is plain numbers, to be
/// sent between machines that run the same version.
struct RowSummary {
  std::vector<double> values;
};

[[nodiscard]] RowSummary summarize_rows(const DataMatrix& matrix, const DataMatrix& target,
                                        const RunOptions& run = {});
[[nodiscard]] RowSummary merge(const RowSummary& first, const RowSummary& second,
                               const RunOptions& run = {});

/// Backward stable too. Its bound needs A and the target together to be well conditioned, so it is
/// weak for a nearly perfect fit. With the rows gone, only a column of zeros is proved dependent.
[[nodiscard]] LeastSquares least_squares(const RowSummary& summary, const RunOptions& run = {});

/// Checks every claim by a QR of its own and residuals in extended precision. Throws Error on the
/// first that is false.
void verify(const LeastSquares& fit, const DataMatrix& matrix, const DataMatrix& targets,
            const RunOptions& run = {});

}  // namespace lowdist
