#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "lowdist/matrix.h"
#include "lowdist/run.h"
#include "lowdist/spanning_tree.h"

namespace lowdist {

inline constexpr std::size_t kMaxRobustColumns = 4096;
inline constexpr double kMaxLossPower = 64.0;

/// What a residual r costs.
struct Loss {
  enum class Kind {
    quantile,  ///< q r if r is positive, and else (q - 1) r.
    lp,        ///< |r|^p.
    huber,     ///< r^2 / 2 up to the threshold t, and t (|r| - t / 2) beyond it.
  };

  Kind kind = Kind::huber;
  /// q, strictly between 0 and 1; p, from 1 to kMaxLossPower; or t, above 0. Without one, q is 0.5,
  /// p is 1, and t is 1.345 robust standard deviations of the median regression's residuals.
  std::optional<double> parameter = std::nullopt;
  /// Minimise the loss's Orlicz norm instead of its sum: the least s for which the losses of r / s
  /// sum to 1, scaled so that a lone residual has its own size. For lp that is the lp norm. Huber's
  /// t then has no unit, and is 1.345 sqrt(2 / n) by default.
  bool orlicz = false;
};

struct RobustOptions {
  /// Stop after so many steps, with the bounds reached by then.
  std::size_t max_iterations = std::numeric_limits<std::size_t>::max();
  RunOptions run = {};
};

/// Coefficients, and a proof that no others cost much less.
///
/// Every y with A' y = 0 bounds the cost from below. `dual` is one, up to a correction of the size
/// of rounding on the rows of `basis`, which the bound allows for.
struct RobustFit {
  Loss loss;                      ///< With the parameter that was used.
  std::vector<double> x;          ///< One for each column of A, the intercept's last.
  std::vector<double> residuals;  ///< b - A x, computed in twice the precision.
  double cost = 0.0;
  /// No x costs less. It is 0 unless each `collinear` column is proved to be exactly so.
  double lower_bound = 0.0;
  double independent_bound = 0.0;  ///< No x that is 0 in the `collinear` columns costs less.
  double ratio = 1.0;              ///< Cost over bound; 1 if the fit is exact.
  /// The bound is within 1e-10 of the cost (for lp, of its p-th root), apart from what moving each
  /// coefficient by 2^-50 of itself could change.
  bool exact = false;
  std::size_t iterations = 0;
  std::vector<double> dual;
  /// As many independent rows as A has rank. An exact quantile or l1 fit passes through them.
  std::vector<std::int64_t> basis;
  /// The columns that earlier ones, or the intercept, explain to within rounding. Their x is 0.
  std::vector<std::int64_t> collinear;
  /// For each of those, a vector v with A v = 0 to within rounding and 1 in that column.
  std::vector<double> null_vectors;
};

/// Minimises the loss of b - A x. Quantile and l1 fits are vertices of their linear programs.
///
/// The answer is the same for every thread count. Throws Error for a value that is not finite, a
/// parameter out of range, over kMaxRobustColumns columns, or a sparse matrix whose rows near the
/// fit would not fit in `run.memory` once they are dense.
[[nodiscard]] RobustFit robust_regression(const DataMatrix& matrix, std::span<const double> target,
                                          Loss loss = {}, const RobustOptions& options = {});

/// The linear model that leaves a share `q` of the rows below it.
[[nodiscard]] inline RobustFit quantile_regression(const DataMatrix& matrix,
                                                   std::span<const double> target, double q = 0.5,
                                                   const RobustOptions& options = {}) {
  return robust_regression(matrix, target, {Loss::Kind::quantile, q}, options);
}

struct CollinearColumns {
  std::vector<std::int64_t> columns;
  std::vector<double> null_vectors;
  /// Those of `columns` that are not proved to be exact combinations of the others.
  std::vector<std::int64_t> unproved;
};

/// The columns that a RobustFit of this matrix would call collinear.
[[nodiscard]] CollinearColumns collinear_columns(const DataMatrix& matrix,
                                                 const RunOptions& run = {});

/// Checks the residuals, the cost, the rank and the witness. Throws Error on the first false claim.
void verify(const RobustFit& fit, const DataMatrix& matrix, std::span<const double> target,
            const VerifyOptions& options = {});

}  // namespace lowdist
