#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/executor.h"
#include "search/strings/alphabet.h"

namespace lowdist::search {

/// No two strings are farther apart.
inline constexpr std::size_t kMaxEdits = 2 * kMaxStringLength;

/// Exact edit distances from one string to others.
class EditPattern {
 public:
  EditPattern(const Alphabet& alphabet, EditMetric metric, Executor& executor)
      : masks_(alphabet.size()), metric_(metric), executor_(executor) {}

  /// Borrows `text` until the next call has returned.
  void set(Text text);
  [[nodiscard]] Text text() const { return text_; }

  /// The distance, or any number above `cutoff` if the distance is. The band starts narrow and
  /// doubles, unless the distance is `likely_far`, near the cutoff or above.
  [[nodiscard]] std::size_t distance(Text other, std::size_t cutoff, bool likely_far = false);

 private:
  template <class Column>
  std::size_t distance_by(Text other, std::size_t cutoff, bool likely_far);

  Text text_;
  /// For each symbol, its rows in the strip at hand. A short text stays marked.
  std::vector<std::uint64_t> masks_;
  /// How the table's values change along the row between two strips.
  std::vector<std::uint8_t> slopes_;
  EditMetric metric_;
  Executor& executor_;
};

}  // namespace lowdist::search
