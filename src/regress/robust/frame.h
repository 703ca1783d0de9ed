#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "lowdist/matrix.h"
#include "regress/robust/columns.h"
#include "regress/robust/panel.h"

namespace lowdist::robust {

using Vector = std::vector<double>;

/// Calls `add(first, sums)` with the first row of each panel, and returns the totals of `size`
/// sums. The work for a row is about `width` operations.
Vector sum_panels(std::size_t rows, std::size_t width, std::size_t size, Executor& executor,
                  const std::function<void(std::size_t first, std::span<double> sums)>& add);

/// Solves normal equations, given the upper triangle. Directions that are lost in rounding are
/// damped.
class NormalEquations {
 public:
  NormalEquations(std::span<const double> gram, std::size_t rank, Executor& executor);
  [[nodiscard]] Vector solve(std::span<const double> right_side) const;

 private:
  kernels::Dense factor_;
};

/// The median size of some of the values that are not zero, or 0 if all are.
double typical_size(std::size_t count, const std::function<double(std::size_t)>& value);

/// A regression problem, seen in coordinates in which its columns are nearly orthonormal.
///
/// Solvers take *steps* in those coordinates, so conditioning and units do not concern them. What
/// is reported or proved comes from the original values. Coefficients `x` follow `columns().kept`.
/// Arrays with an entry for each row are filled up with zeros to whole panels.
class Frame {
 public:
  Frame(const DataMatrix& matrix, std::span<const double> target, Executor& executor);

  [[nodiscard]] std::size_t rows() const { return target_.size(); }
  [[nodiscard]] std::size_t padded_rows() const { return round_up(rows(), kPanelRows); }
  [[nodiscard]] std::size_t rank() const { return columns_.kept.size(); }
  [[nodiscard]] const DataMatrix& matrix() const { return matrix_; }
  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] std::span<const double> target() const { return target_; }
  [[nodiscard]] Executor& executor() const { return executor_; }
  /// The rows' lengths in these coordinates: the roots of their leverage scores.
  [[nodiscard]] std::span<const double> lengths() const { return lengths_; }
  /// Each kept column's absolute sum.
  [[nodiscard]] std::span<const double> magnitudes() const { return magnitudes_; }

  /// Writes up to a panel of rows, with their original values.
  void read(std::span<const Id> rows, double* panel) const;
  /// Turns original values into these coordinates.
  void convert(double* panel) const;
  /// Shows `add` each panel of original values, which it may overwrite. Otherwise as `sum_panels`.
  using PanelSum = std::function<void(std::size_t first, double* panel, std::span<double> sums)>;
  Vector pass(std::size_t size, const PanelSum& add) const;  // NOLINT(*-nodiscard)

  /// Writes one panel's b - A x.
  void residuals(std::size_t first, const double* panel, std::span<const double> x,
                 double* out) const;
  /// Writes all of b - A x. Unless `dual` is empty, it also returns A' dual.
  std::vector<Twofold> evaluate(std::span<const double> x, std::span<double> out,
                                std::span<const double> dual = {}) const;

  /// Writes what a shift of the coefficients adds to the residuals.
  void respond(std::span<const double> shift, std::span<double> out) const;

  /// Adds a step to the coefficients.
  void move(std::span<double> x, std::span<const double> step, double length = 1.0) const;
  /// Converts a sum of original rows.
  [[nodiscard]] Vector converted(std::span<const double> sum) const;
  /// How far the residuals can move in all when each coefficient moves by 2^-50 of itself.
  [[nodiscard]] double rounding(std::span<const double> x) const;

 private:
  void read_panel(std::size_t first, double* panel) const;

  const DataMatrix& matrix_;
  std::span<const double> target_;
  Executor& executor_;
  Columns columns_;
  Buffer<double> lengths_;
  Vector magnitudes_;
};

/// Where a solver ends.
struct Solution {
  explicit Solution(const Frame& frame)
      : x(frame.rank()),
        residuals(result_vector<double>(frame.padded_rows())),
        dual(result_vector<double>(frame.padded_rows())) {}

  Vector x;
  Vector residuals;
  Vector dual;
  std::vector<Id> basis;
  /// A vector y with A' y = 0 exactly differs from `dual` only on the basis, by at most this.
  double radius = kInfinity;
  std::size_t iterations = 0;
};

}  // namespace lowdist::robust
