#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/rows.h"

namespace lowdist::kernels {

/// A *table* holds the squared distances from a few rows, one in each lane, to many points, one in
/// each line. It serves the jobs that need every pair, where a search has nothing to discard.
inline constexpr std::size_t kTableRows = 32;

template <class T>
struct alignas(64) Lanes : std::array<T, kTableRows> {};
using Line = Lanes<double>;

/// Calls `function(first, count)` for runs of at most kTableRows positions.
template <class Function>
void for_table_rows(std::size_t begin, std::size_t end, const Function& function) {
  for (std::size_t first = begin; first < end; first += kTableRows) {
    function(first, std::min(kTableRows, end - first));
  }
}

/// Writes one line for each column. Lanes past the last row repeat it.
void load_columns(const Rows& rows, std::span<const Id> ids, Line* columns);

/// Fills a line for each point from `first` on, from differences in double precision. The points
/// may have no multipliers. Keys after the first `lanes` may be zero.
void key_table(const Line* columns, const Rows& points, std::size_t first, std::span<Line> keys,
               std::size_t lanes = kTableRows);

/// The two least keys of each lane and their lines. Of equal keys, the earlier line comes first.
struct NearestTwo {
  Line key;
  Line line;
  Line second_key;   ///< Infinite if there is one line.
  Line second_line;  ///< Zero if there is one line.
};

NearestTwo nearest_two(std::span<const Line> keys);

/// Sets bit i of a line's mask if its distance in lane i is at most `reach[i] + margins[line]`.
/// Returns how many bits are set.
std::size_t mark_within(std::span<const Line> keys, const Line& reach, const double* margins,
                        std::uint32_t* masks);

/// Adds to each line's saving the weighted sum of what its keys fall short of `current`.
void add_savings(std::span<const Line> keys, const Line& current, const Line& weights,
                 double* savings);

/// Turns keys into distances.
void take_roots(std::span<Line> keys);

/// Adds the lines, each times its factor, to `lane_sums`.
void add_lines(std::span<const Line> lines, const double* factors, Line& lane_sums);

/// Adds each line's dot product with `factors` to its element of `line_sums`.
void add_lanes(std::span<const Line> lines, const Line& factors, double* line_sums);

struct Transfer {
  Id row;
  Id group;
  double weight;
};

/// Adds weight * (row - the group's anchor) to each transfer's group. `anchors` and `sums` have
/// one row for each group.
void add_offsets(const Rows& rows, std::span<const Transfer> transfers, const double* anchors,
                 double* sums);

}  // namespace lowdist::kernels
