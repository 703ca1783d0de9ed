#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "lowdist/metric.h"
#include "lowdist/point_sets.h"
#include "lowdist/run.h"
#include "lowdist/strings.h"

/// Maps from point sets and strings to vectors. A map is fixed by its options and its seed, so the
/// vectors of separate calls with the same options can be compared.
namespace lowdist::embed {

/// A call that could produce more values than this throws Error before it starts.
inline constexpr std::size_t kMaxValues = std::size_t{1} << 29;

/// Borrowed vectors. Vector i has the values from `offsets[i]` up to, but without, `offsets[i +
/// 1]`.
struct VectorsView {
  /// Manhattan, Chebyshev or Hamming, which here is a count of the values that differ.
  Metric metric = Metric::manhattan;
  std::span<const std::int64_t> offsets;
  /// For sparse vectors, the name of each value's coordinate, ascending within a vector. Most names
  /// are hashes, and every bound assumes that two of them do not collide.
  std::span<const std::uint64_t> features;
  std::span<const double> values;
};

/// One vector for each item. If two vectors are `d` apart, then on every draw their items are at
/// least `d - lower_slack` and at most `upper_factor * d + upper_slack` apart, where each slack is
/// the larger of the two items'. An infinite slack means that its side is not certain.
struct Embedding {
  Metric metric = Metric::manhattan;
  std::vector<std::int64_t> offsets = {0};
  std::vector<std::uint64_t> features = {};
  std::vector<double> values = {};
  /// The length of each vector if they are dense, and else 0.
  std::size_t columns = 0;
  double upper_factor = 1.0;
  std::vector<double> lower_slack = {};
  std::vector<double> upper_slack = {};

  [[nodiscard]] VectorsView view() const { return {metric, offsets, features, values}; }
};

/// The distances between all of the first and all of the second vectors, a row for each first.
[[nodiscard]] std::vector<double> distances(const VectorsView& first, const VectorsView& second,
                                            const RunOptions& run = {});

/// The region that a grid covers. A point outside it is an error.
struct Cube {
  std::vector<double> low;
  double width = 1.0;
};

/// The least cube that holds every set.
[[nodiscard]] Cube bounding_cube(const PointSetsView& sets, const RunOptions& run = {});

/// Earth mover's distance into l1, by shifted grids (Charikar 2002; Indyk and Thaper 2003). Each
/// set's masses are scaled to a total of 1, and points have Euclidean distance.
///
/// The upper side is certain. The mean over seeds is O(columns x levels) times the distance.
[[nodiscard]] Embedding emd(const PointSetsView& sets, const Cube& cube, std::size_t levels = 20,
                            const RunOptions& run = {});

/// Rows of `sets.points` that are spread over all of them. There are fewer only if the rows are.
[[nodiscard]] std::vector<std::int64_t> spread_landmarks(const PointSetsView& sets,
                                                         std::size_t count, Metric metric,
                                                         const RunOptions& run = {});

/// Hausdorff distance into l-infinity, as each set's distances to the landmarks. Both sides are
/// certain: the loss is at most twice the distance from the sets' points to their nearest
/// landmarks.
[[nodiscard]] Embedding hausdorff(const PointSetsView& sets, PointsView landmarks,
                                  Metric metric = Metric::euclidean, const RunOptions& run = {});

struct HausdorffGrids {
  Cube cube;
  double eps = 0.5;
  /// The least distance that matters.
  double resolution = 0.0;
  std::size_t hashes = 3;
  /// Larger sets weaken the probable side.
  std::size_t largest_set = 1;
};

/// Euclidean Hausdorff distance into l-infinity (Farach-Colton and Indyk 1999), for few columns.
///
/// The lower side is certain. A distance of at least the resolution keeps 1 - eps of its size, with
/// probability at least 1 - 4^-hashes.
[[nodiscard]] Embedding hausdorff(const PointSetsView& sets, const HausdorffGrids& grids,
                                  const RunOptions& run = {});

/// What counts as one step, besides an edit of one code point and a move of any substring.
struct BlockEdits {
  bool copies = false;  ///< Copying a substring, or deleting one that occurs elsewhere.
  bool reversals = false;
};

/// Block edit distance into l1, as the substrings in a parse of each string (Cormode and
/// Muthukrishnan 2002). The upper side is certain. Only reversals use the seed.
[[nodiscard]] Embedding block_edit(StringsView strings, BlockEdits edits = {},
                                   const RunOptions& run = {});

/// Levenshtein distance into l1 (Ostrovsky and Rabani 2005), for strings of up to `length` code
/// points, with `repeats` samples of each coordinate set. Neither side is certain.
[[nodiscard]] Embedding edit_l1(StringsView strings, std::size_t length, std::size_t repeats = 32,
                                const RunOptions& run = {});

/// Levenshtein distance into Hamming distance, by a random walk along each string of up to `length`
/// code points (Chakraborty, Goldenberg and Koucký 2016).
///
/// The upper side is certain. With constant probability, k edits give a distance of O(k^2).
[[nodiscard]] Embedding edit_hamming(StringsView strings, std::size_t length,
                                     const RunOptions& run = {});

}  // namespace lowdist::embed
