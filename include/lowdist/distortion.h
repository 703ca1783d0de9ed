#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "lowdist/points.h"
#include "lowdist/run.h"
#include "lowdist/sparse.h"

namespace lowdist {

using DenseOrSparse = std::variant<PointsView, SparseView>;

/// Up to this many rows, every pair is checked unless the options say otherwise.
inline constexpr std::size_t kAllPairsRows = 20'000;

struct DistortionOptions {
  /// The report counts the pairs whose ratio leaves 1 +- eps.
  double eps = 0.1;
  std::optional<bool> all_pairs = std::nullopt;
  RunOptions run = {};
};

/// What a map did to Euclidean distances. A pair's *ratio* is its distance after over its distance
/// before. Pairs of equal rows have none, and if there are no others, every ratio reads 1.
struct Distortion {
  /// Every pair was checked. Otherwise the true extremes may lie farther out.
  bool exact = true;
  double min_ratio = 1.0;
  double max_ratio = 1.0;
  std::array<std::int64_t, 2> min_pair = {-1, -1};  ///< Rows, the lower first.
  std::array<std::int64_t, 2> max_pair = {-1, -1};

  /// Of all pairs if `exact`, and otherwise of independent random ones.
  std::int64_t pairs = 0;        ///< Those with a ratio.
  std::int64_t equal_pairs = 0;  ///< Those without.
  std::int64_t outside = 0;      ///< Those whose ratio leaves 1 +- eps.

  /// The ratios of 100,000 random pairs, or of all if there are no more, in ascending order.
  std::vector<double> ratios;

  /// For 256 random rows, or all if there are no more: the share of a row's ten nearest images
  /// that belong to its ten nearest rows, ties included.
  double recall = 1.0;
  /// The extreme ratios between those rows and their nearest, before or after. Random pairs are
  /// nearly all far apart, and say little about these.
  double min_neighbor_ratio = 1.0;
  double max_neighbor_ratio = 1.0;
};

/// Compares the distances among the rows of `points` with those among the same rows of `images`,
/// in double precision and linear memory. Throws Error if their numbers of rows differ.
[[nodiscard]] Distortion distortion(const DenseOrSparse& points, const DenseOrSparse& images,
                                    const DistortionOptions& options = {});

}  // namespace lowdist
