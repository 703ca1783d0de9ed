#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "core/basics.h"
#include "lowdist/points.h"
#include "neighbors/space.h"

namespace lowdist::distributed {

/// Rows with their ids, in the precision that they came in.
struct Block {
  std::size_t columns = 0;
  bool is_float = false;
  std::vector<std::int64_t> ids;
  std::vector<char> values;
  std::vector<double> tags;  ///< None, or for each row its core, weight, group or label.

  auto fields() { return std::tie(columns, is_float, ids, values, tags); }

  [[nodiscard]] std::size_t size() const { return ids.size(); }
  [[nodiscard]] bool empty() const { return ids.empty(); }
  [[nodiscard]] PointsView view() const;
  /// Where tags are groups. Without tags, all rows are in the first.
  [[nodiscard]] std::size_t group(std::size_t row) const {
    return tags.empty() ? 0 : static_cast<std::size_t>(tags[row]);
  }

  /// Appends `count` rows of another block.
  void add(const Block& other, std::size_t first, std::size_t count = 1);
  void add(const Block& other) { add(other, 0, other.size()); }
  [[nodiscard]] Block select(std::span<const Id> rows) const;
};

/// All rows of the blocks in the order of their ids, so that ties break alike in every task.
Block merge_by_id(std::vector<Block> blocks);

/// The place of an id among ascending ones, which must hold it.
Id place_of(std::span<const std::int64_t> ids, std::int64_t id);

/// The message for two vectors of different lengths.
std::string ragged(std::int64_t id, std::size_t length, std::int64_t other_id,
                   std::size_t other_length);

/// What makes keys the same in every task.
struct Geometry {
  Metric metric = Metric::euclidean;
  kernels::Magnitudes range = {0.0, kInfinity, true};

  /// The space borrows the blocks. `points` must have rows. An Error names a row by its id.
  [[nodiscard]] neighbors::Space open(const Block& points, Executor& executor,
                                      const Block* queries = nullptr) const;
};

/// A space's points as doubles, row after row.
std::vector<double> coordinates(const neighbors::Space& space);

/// No key between two boxes, each given by its low and its high corner, is lower, rounding
/// included.
double key_between(Norm norm, std::size_t dims, const double* low, const double* high,
                   const double* other_low, const double* other_high);

/// A number that depends on the seed and the id alone.
std::uint64_t hash_of(std::uint64_t seed, std::int64_t id);

}  // namespace lowdist::distributed
