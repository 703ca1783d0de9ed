// Sets of independent rows, one for each column. A fit through them is a vertex, and their dual
// values can absorb whatever keeps A' y from being zero.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/linear.h"
#include "regress/robust/frame.h"

namespace lowdist::robust {

/// The inverse of the chosen rows: a step along edge k raises the fit at the k-th by 1, and leaves
/// it at the others.
class Tableau {
 public:
  explicit Tableau(std::size_t rank);

  [[nodiscard]] const kernels::Dense& edges() const { return edges_; }
  [[nodiscard]] std::span<const Id> members() const { return members_; }
  [[nodiscard]] bool complete() const { return members_.size() == edges_.rows; }

  /// Takes the row if over a share `least` of it lies outside the span of those taken so far.
  void offer(Id member, std::span<const double> row, double least);
  void exchange(std::size_t position, Id member, std::span<const double> row);

 private:
  kernels::Dense edges_;
  std::vector<Id> members_;
};

/// Offers rows in the order of their keys, until the tableau is complete or they run out.
Tableau choose_rows(std::span<const double> keys, std::size_t rank, Executor& executor,
                    const std::function<void(Id member, std::span<double> row)>& read);

/// Independent rows of the whole matrix. Any `weights` make some rows likelier.
std::vector<Id> spanning_rows(const Frame& frame, std::uint64_t seed,
                              std::span<const double> weights = {});

/// Solves with the original values of some independent rows, in twice the precision.
class Basis {
 public:
  Basis(const Frame& frame, std::span<const Id> rows);

  /// The coefficients that fit these rows exactly, rounded.
  [[nodiscard]] Vector vertex() const;

  /// Given `imbalance` = A' dual from Frame::evaluate, moves the dual on these rows to cancel it,
  /// and sets the solution's basis and radius.
  void balance(std::span<const Twofold> imbalance, Solution& solution) const;

 private:
  /// values -= these rows times x.
  void subtract(std::span<const double> x, Vector& values) const;
  /// imbalance + these rows' transpose times `change`.
  [[nodiscard]] Vector remainder(std::span<const Twofold> imbalance, const Vector& change) const;
  /// A proved bound on the 1-norm of I - rows * inverse.
  [[nodiscard]] double defect() const;

  const Frame& frame_;
  std::vector<Id> rows_;
  std::size_t padded_;
  Buffer<double> panels_;
  kernels::Dense inverse_;  ///< The edges, as coefficients.
};

}  // namespace lowdist::robust
