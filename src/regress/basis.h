// The numerical rank of a triangular factor, and the shortest of the solutions that it leaves.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "regress/passes.h"

namespace lowdist::regress {

/// The first `count` values of each listed row.
Dense leading_parts(ConstBlock columns, std::span<const Id> listed, std::size_t count);

/// A column is dependent if it lies within this share of its norm of the others' span.
double rank_tolerance(std::size_t columns);

struct Basis {
  [[nodiscard]] std::size_t rank() const { return independent.size(); }

  /// R^-T times the independent part of `gradient`.
  [[nodiscard]] std::vector<double> whiten(std::span<const double> gradient) const;
  /// R^-1 `step` in the independent columns, and zeros in the others.
  [[nodiscard]] std::vector<double> unwhiten(std::vector<double> step) const;
  /// Replaces a result of `unwhiten` by the shortest vector with the same product with A.
  void shorten(std::span<double> x) const;

  std::vector<double> norms;    ///< Of all the factor's columns, or 1 for a zero column.
  std::vector<Id> independent;  ///< In the order of R's columns.
  Dense upper;                  ///< R.
  /// The Frobenius norm of R's inverse once its columns are divided by `norms`, or 0 if not known.
  double inverse_norm = 0.0;
  /// For each target, a row that `unwhiten` takes to a first solution.
  Dense starts;

  std::vector<Id> dependent;
  Dense mixes;   ///< Each dependent column, as a row of coefficients of the independent ones.
  Dense metric;  ///< The triangular factor of I + mixes^T mixes.
};

/// `columns` has an upper trapezoid's `count` columns in its first rows, and then the targets'.
Basis reveal_basis(Dense columns, std::size_t count, Executor& executor);

}  // namespace lowdist::regress
