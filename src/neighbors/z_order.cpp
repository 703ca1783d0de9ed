#include "neighbors/z_order.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <vector>

namespace lowdist::neighbors {
namespace {

constexpr std::size_t kMaxBits = 16;
constexpr std::size_t kCrowded = 192;
constexpr std::size_t kSampleRows = 256;
constexpr int kMaxDepth = 12;

using Cell = std::uint16_t;

/// Cells that are near cubes, over the box of a sample. Rows outside it join the cells at its edge.
class Grid {
 public:
  Grid(const Rows& rows, std::span<const Id> ids) : rows_(rows), axes_(rows.dims) {
    std::vector<double> values(rows.dims);
    for (std::size_t index = 0; index < ids.size(); index += divide_up(ids.size(), kSampleRows)) {
      rows.read(ids[index], values.data());
      for (std::size_t dim = 0; dim < rows.dims; ++dim) {
        axes_[dim].low = std::min(axes_[dim].low, values[dim]);
        axes_[dim].high = std::max(axes_[dim].high, values[dim]);
      }
    }
    bits_ = std::min<std::size_t>(std::bit_width(ids.size() / 8), kMaxBits);
    for (std::size_t bit = bits_; bit-- > 0;) {
      Axis& widest = *std::ranges::max_element(axes_, {}, &Axis::width);
      std::vector<Cell> halved;
      for (const Cell code : widest.codes)
        halved.insert(halved.end(), {code, static_cast<Cell>(code | 1U << bit)});
      widest.codes = std::move(halved);
    }
    for (Axis& axis : axes_) {
      axis.scale = 1.0 / std::max(axis.width(), 0x1p-500);
      axis.top = static_cast<double>(axis.codes.size() - 1);
    }
  }

  [[nodiscard]] std::size_t cells() const { return std::size_t{1} << bits_; }

  void locate(std::span<const Id> ids, Cell* cells) const {
    std::fill_n(cells, ids.size(), 0);
    rows_.visit(0, [&](const auto* first) {
      for (const Axis& axis : axes_) {
        const auto* column = first++;
        const double low = axis.low, scale = axis.scale, top = axis.top;
        for (std::size_t index = 0; index < ids.size(); ++index) {
          double place = (column[ids[index] * rows_.stride] - low) * scale;
          place = place > 0.0 ? place : 0.0;
          place = place < top ? place : top;
          cells[index] |= axis.codes[static_cast<Id>(place)];
        }
      }
    });
  }

 private:
  struct Axis {
    double low = kInfinity;
    double high = -kInfinity;
    double scale = 0.0;
    double top = 0.0;
    std::vector<Cell> codes = {0};  ///< Each slice's bits of the cell number.

    [[nodiscard]] double width() const { return (high - low) / static_cast<double>(codes.size()); }
  };

  const Rows& rows_;
  std::vector<Axis> axes_;
  std::size_t bits_;
};

/// Sorts `ids` by their cells into `sorted`, and returns the crowded stretches.
std::vector<std::span<Id>> sort_by_cell(std::span<const Id> ids, const Cell* cells,
                                        std::size_t cell_count, Id* sorted) {
  std::vector<Id> starts(cell_count + 1);
  for (std::size_t index = 0; index < ids.size(); ++index) ++starts[cells[index] + 1];
  std::vector<std::span<Id>> crowded;
  for (std::size_t cell = 0; cell < cell_count; ++cell) {
    const std::size_t size = starts[cell + 1];
    if (size > kCrowded && size < ids.size()) crowded.emplace_back(sorted + starts[cell], size);
    starts[cell + 1] += starts[cell];
  }
  for (std::size_t index = 0; index < ids.size(); ++index)
    sorted[starts[cells[index]]++] = ids[index];
  return crowded;
}

constexpr std::size_t kLocateBlock = 2048;

void refine(const Rows& rows, std::span<Id> ids, int depth, Executor& executor) {
  executor.poll();
  const Grid grid(rows, ids);
  const std::vector<Id> unsorted(ids.begin(), ids.end());
  std::vector<Cell> cells(ids.size());
  for (std::size_t first = 0; first < ids.size(); first += kLocateBlock) {
    grid.locate(ids.subspan(first, std::min(kLocateBlock, ids.size() - first)), &cells[first]);
  }
  for (const std::span<Id> crowd : sort_by_cell(unsorted, cells.data(), grid.cells(), ids.data())) {
    if (depth < kMaxDepth) refine(rows, crowd, depth + 1, executor);
  }
}

}  // namespace

Buffer<Id> z_order(const Rows& rows, Executor& executor) {
  Buffer<Id> ids(rows.count);
  std::iota(ids.begin(), ids.end(), 0);
  const Grid grid(rows, ids);
  Buffer<Cell> cells(rows.count);
  executor.for_blocks(rows.count, kLocateBlock, [&](std::size_t begin, std::size_t end) {
    grid.locate(ids.slice(begin, end - begin), &cells[begin]);
  });
  Buffer<Id> sorted(rows.count);
  const auto crowded = sort_by_cell(ids, cells.data(), grid.cells(), sorted.data());
  executor.for_each(crowded.size(), 1,
                    [&](std::size_t index) { refine(rows, crowded[index], 1, executor); });
  return sorted;
}

}  // namespace lowdist::neighbors
