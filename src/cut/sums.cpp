#include "cut/sums.h"

#include <algorithm>
#include <numeric>

#include "core/buffer.h"
#include "core/fail.h"
#include "kernels/key_table.h"

namespace lowdist::cut {
namespace {

using kernels::kTableRows;
using kernels::Line;

/// Lines in one table, which then stays in the first-level cache.
constexpr std::size_t kLines = 64;
constexpr std::size_t kStripPanels = 4;

/// Loads adjacent rows.
void load_rows(const Rows& rows, std::size_t first, std::size_t count, Line* columns) {
  kernels::Lanes<Id> ids;
  std::iota(ids.begin(), ids.end(), static_cast<Id>(first));
  kernels::load_columns(rows, {ids.data(), count}, columns);
}

/// Calls `function(first, distances)` for the points from `begin` to `end`, a table at a time.
template <class Function>
void for_distances(const Line* columns, const Rows& points, std::size_t begin, std::size_t end,
                   const Function& function) {
  std::array<Line, kLines> table;
  for (std::size_t first = begin; first < end; first += kLines) {
    const std::span<Line> lines(table.data(), std::min(kLines, end - first));
    kernels::key_table(columns, points, first, lines);
    kernels::take_roots(lines);
    function(first, lines);
  }
}

/// A few adjacent rows, and their sums over one block of points.
struct PanelSums {
  Line distances{};
  Line field{};
};

}  // namespace

Signs signs_of(std::span<const std::int64_t> labels, std::size_t rows) {
  if (labels.size() != rows) fail("there are {} labels, but X has {} rows", labels.size(), rows);
  Signs signs(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    if (labels[row] != 0 && labels[row] != 1) {
      fail("labels, row {}: {} is neither 0 nor 1", row, labels[row]);
    }
    signs[row] = labels[row] == 0 ? 1.0 : -1.0;
  }
  return signs;
}

Sums sums_over_pairs(const Rows& rows, const Signs& signs, Executor& executor) {
  Sums sums{std::vector<double>(rows.count), std::vector<double>(rows.count)};
  const std::vector<double> ones(kLines, 1.0);
  const std::size_t block = round_up(divide_up(std::size_t{1} << 16, rows.dims + 32), kLines);
  Buffer<Line> columns(kStripPanels * rows.dims);

  // A strip of rows meets the rows up to its end. The earlier ones get their share at once.
  for (std::size_t top = 0; top < rows.count; top += kStripPanels * kTableRows) {
    const std::size_t bottom = std::min(top + kStripPanels * kTableRows, rows.count);
    std::array<PanelSums, kStripPanels> factors;
    kernels::for_table_rows(top, bottom, [&](std::size_t first, std::size_t count) {
      const std::size_t panel = (first - top) / kTableRows;
      load_rows(rows, first, count, &columns[panel * rows.dims]);
      std::fill_n(factors[panel].distances.begin(), count, 1.0);
      std::copy_n(&signs[first], count, factors[panel].field.begin());
    });
    std::vector<std::array<PanelSums, kStripPanels>> parts(divide_up(bottom, block));
    executor.for_blocks(bottom, block, [&](std::size_t begin, std::size_t end) {
      for (std::size_t panel = 0; panel < divide_up(bottom - top, kTableRows); ++panel) {
        PanelSums& part = parts[begin / block][panel];
        for_distances(&columns[panel * rows.dims], rows, begin, end, [&](auto first, auto lines) {
          kernels::add_lines(lines, ones.data(), part.distances);
          kernels::add_lines(lines, &signs[first], part.field);
          if (first >= top) return;
          kernels::add_lanes(lines, factors[panel].distances, &sums.distances[first]);
          kernels::add_lanes(lines, factors[panel].field, &sums.field[first]);
        });
      }
    });
    for (const auto& part : parts) {
      for (std::size_t row = top; row < bottom; ++row) {
        const PanelSums& panel = part[(row - top) / kTableRows];
        sums.distances[row] += panel.distances[row % kTableRows];
        sums.field[row] += panel.field[row % kTableRows];
      }
    }
    const double done = static_cast<double>(bottom) / static_cast<double>(rows.count);
    executor.stage("summing the distances", done * done);
  }
  return sums;
}

void add_field(const Rows& rows, std::span<const Id> sources, std::span<const double> factors,
               std::vector<double>& field, Executor& executor) {
  Buffer<Line> columns(rows.dims);
  kernels::for_table_rows(0, sources.size(), [&](std::size_t start, std::size_t count) {
    kernels::load_columns(rows, sources.subspan(start, count), columns.data());
    Line lanes{};
    std::copy_n(&factors[start], count, lanes.begin());
    executor.for_blocks(rows.count, block_for(rows.dims + 32), [&](auto begin, auto end) {
      for_distances(columns.data(), rows, begin, end, [&](std::size_t first, auto lines) {
        kernels::add_lanes(lines, lanes, &field[first]);
      });
    });
  });
}

double sum_across(const Rows& rows, const Signs& signs, Executor& executor) {
  std::array<std::vector<Id>, 2> sides;
  for (Id row = 0; row < rows.count; ++row) sides[signs[row] > 0.0 ? 0 : 1].push_back(row);
  if (sides[0].size() < sides[1].size()) std::swap(sides[0], sides[1]);
  const auto& [many, few] = sides;
  const Buffer<double> copy = rows.gather(few);
  const Rows others(PointsView(copy.data(), few.size(), rows.dims));
  const std::vector<double> ones(kLines, 1.0);
  std::vector<double> parts(divide_up(many.size(), kTableRows));
  executor.stage("summing the distances");
  executor.for_tracked_blocks(many.size(), kTableRows, 1.0, [&](auto begin, auto end) {
    Buffer<Line> columns(rows.dims);
    kernels::load_columns(rows, {&many[begin], end - begin}, columns.data());
    Line sums{};
    for_distances(columns.data(), others, 0, few.size(), [&](std::size_t, auto lines) {
      executor.poll();
      kernels::add_lines(lines, ones.data(), sums);
    });
    parts[begin / kTableRows] = std::accumulate(sums.begin(), sums.begin() + (end - begin), 0.0);
  });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

double value_of(const Signs& signs, const Sums& sums) {
  double value = 0.0;
  for (std::size_t row = 0; row < signs.size(); ++row) {
    value += sums.distances[row] - signs[row] * sums.field[row];
  }
  return value / 4.0;
}

}  // namespace lowdist::cut
