#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "lowdist/knn.h"
#include "lowdist/run.h"

namespace lowdist {

inline constexpr std::size_t kMaxStringLength = (std::size_t{1} << 24) - 1;

/// Which edits of one code point count, each as 1.
enum class EditMetric {
  levenshtein,  ///< Insertions, deletions and substitutions.
  indel,        ///< Insertions and deletions alone.
};

[[nodiscard]] EditMetric parse_edit_metric(std::string_view name);

/// Borrowed strings of Unicode code points, one after another. String i runs from `offsets[i]` up
/// to, but without, `offsets[i + 1]`. Nothing is normalised, and case matters.
///
/// `similar_pairs` and the other joins take them too.
struct StringsView {
  std::span<const std::int64_t> offsets;
  std::span<const std::uint32_t> code_points;

  [[nodiscard]] std::size_t size() const { return offsets.empty() ? 0 : offsets.size() - 1; }
  [[nodiscard]] std::span<const std::uint32_t> operator[](std::size_t row) const {
    return code_points.subspan(static_cast<std::size_t>(offsets[row]),
                               static_cast<std::size_t>(offsets[row + 1] - offsets[row]));
  }
};

struct EditOptions {
  EditMetric metric = EditMetric::levenshtein;
  RunOptions run = {};
};

/// Takes time in proportion to the length times the distance over 64.
[[nodiscard]] std::int64_t edit_distance(std::span<const std::uint32_t> first,
                                         std::span<const std::uint32_t> second,
                                         const EditOptions& options = {});

/// The exact k nearest of `strings` to each query. Without queries, each string is one, and is not
/// its own neighbour.
[[nodiscard]] Neighbors nearest_strings(StringsView strings, std::optional<StringsView> queries,
                                        std::int64_t k, const EditOptions& options = {});

}  // namespace lowdist
