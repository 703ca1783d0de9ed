// The linear maps from which the sketches are put together. Each owns a stretch of the counters,
// and draws its hashes from the plan's seed and from where that stretch starts.
#pragma once

#include <vector>

#include "sketch/modular.h"
#include "stream/plan.h"

namespace lowdist::stream {

/// A hash that no other table of the plan has, for the table that has just taken its counters.
sketch::KeyHash table_hash(const Plan& plan, std::size_t number = 0);

/// The deviations on either side of a nearly normal estimate.
double normal_reach(double failure);

/// The greatest chance of failure in one of an odd number of rows at which most rows fail with no
/// more than the chance `failure`.
double row_failure(std::size_t rows, double failure);

/// CountSketch: each row adds a key's count, with a random sign, to one random sum.
class SignedRows {
 public:
  SignedRows(Plan& plan, std::size_t rows, std::size_t width);

  [[nodiscard]] std::size_t rows() const { return hashes_.size(); }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::span<const std::uint64_t> sums(const Counters& counters) const {
    return counters.sums.slice(first_, rows() * width_);
  }
  [[nodiscard]] std::span<std::uint64_t> sums(Counters& counters) const {
    return counters.sums.slice(first_, rows() * width_);
  }

  void add(Batch batch, std::span<std::uint64_t> sums) const;
  /// One row's estimate of a key's count.
  [[nodiscard]] std::int64_t read(std::span<const std::uint64_t> sums, std::size_t row,
                                  std::uint64_t key) const;
  [[nodiscard]] std::int64_t median(std::span<const std::uint64_t> sums, std::uint64_t key) const;
  /// Each row's sum of squares, once the terms are taken out.
  [[nodiscard]] std::vector<double> squares(const Counters& counters,
                                            std::span<const Term> terms) const;

 private:
  std::size_t width_;
  std::size_t first_;
  std::vector<sketch::KeyHash> hashes_;
};

/// The l2 norm, by Chebyshev's inequality on each row and the median of the rows.
class SquareSums : public SignedRows {
 public:
  SquareSums(Plan& plan, double eps, double failure);

  /// `squares` may be a weighted sum over tables of one size. `known` is a further sum of squares.
  [[nodiscard]] Estimate norm(std::vector<double> squares, double known = 0.0) const;

 private:
  SquareSums(Plan& plan, double spread, double failure, std::size_t rows);

  double spread_;  ///< The relative error of the median sum of squares.
};

/// The lp norm for a p other than 1 and 2, from the order statistics of sums of p-stable variables.
class StableSums {
 public:
  StableSums(Plan& plan, double p, double eps, double failure);

  [[nodiscard]] std::size_t cost() const { return size_ / 2; }
  void add(Batch batch, Counters& counters) const;
  [[nodiscard]] Estimate norm(std::span<const Wide> wide) const;

 private:
  double p_;
  double reach_;
  std::size_t size_;
  std::size_t first_;
  sketch::KeyHash hash_;
};

/// Counts keys by how many cells hold any, on levels that get ever fewer of them.
class Occupancy {
 public:
  enum class Of : std::uint8_t { nonzero_counts, odd_counts };

  Occupancy(Plan& plan, Of of, double eps, double failure);

  void add(Batch batch, Counters& counters) const;
  [[nodiscard]] Estimate count(const Counters& counters) const;

 private:
  Of of_;
  std::uint32_t modulus_;
  double failure_;
  double reach_;
  std::size_t width_;
  std::size_t first_;
  sketch::KeyHash hash_;
};

}  // namespace lowdist::stream
