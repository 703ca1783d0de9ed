// The table of Indyk and Motwani (1998): project, lay a grid, and give every cell near a row to it.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>

#include "core/fail.h"
#include "core/random.h"
#include "search/one_probe.h"
#include "sketch/cells.h"

namespace lowdist::lsh {
namespace {

using search::HashedItems;

/// Within this many cells of the origin, rounding moves a coordinate by much less than kBlur cells.
constexpr double kMostCells = 0x1p38;
constexpr double kBlur = 0x1p-10;

struct GridPlan {
  std::size_t dims;
  bool projects;
  bool guaranteed;
  double side;   ///< Of a cell, with the projection's own stretch.
  double reach;  ///< A row fills the cells within so many sides of it.
};

/// Without a projection, a cell's diagonal takes all of eps. With one that keeps a query's
/// distances within 1 +- d, the ball has radius 1 + d and the diagonal is d, where
/// (1 + 2 d) / (1 - d) = 1 + eps. Each distance fails that with a chance of exp(-dims d^2 / 2).
GridPlan plan_grid(const HashedItems& data, const TableOptions& options) {
  const double distortion = options.eps / (3.0 + options.eps);
  const double risks = static_cast<double>(data.size()) / (1.0 - options.confidence);
  const double needed = std::ceil(2.0 * std::log(risks) / (distortion * distortion));
  const auto columns = static_cast<double>(data.columns());
  const double dims = std::min(
      options.size == 0 ? std::max(needed, 1.0) : static_cast<double>(options.size), columns);
  const bool projects = dims < columns;
  const bool guaranteed = !projects || dims >= needed;
  const bool careful = projects && guaranteed;
  const double diagonal = (careful ? distortion : options.eps) / (1.0 + 4.0 * kBlur);
  const double root = std::sqrt(dims);
  return {static_cast<std::size_t>(dims), projects, guaranteed,
          options.radius * diagonal / (projects ? 1.0 : root),
          root * ((careful ? 1.0 + distortion : 1.0) / diagonal + kBlur)};
}

/// The logarithm of the mean number of unit cells that a ball meets, by Steiner's formula.
double log_cells_met(std::size_t dims, double reach) {
  const auto total = static_cast<double>(dims);
  std::vector<double> terms;
  for (std::size_t round = 0; round <= dims; ++round) {
    const auto j = static_cast<double>(round);
    const double choices =
        std::lgamma(total + 1.0) - std::lgamma(j + 1.0) - std::lgamma(total - j + 1.0);
    terms.push_back(choices + j * std::log(reach / std::numbers::inv_sqrtpi) -
                    std::lgamma(j / 2.0 + 1.0));
  }
  const double largest = std::ranges::max(terms);
  double sum = 0.0;
  for (const double term : terms) sum += std::exp(term - largest);
  return largest + std::log(sum);
}

std::uint64_t with_coordinate(std::uint64_t name, double coordinate) {
  return mix_bits(name + static_cast<std::uint64_t>(static_cast<std::int64_t>(coordinate)));
}

constexpr std::uint64_t kFirstName = 0x9E3779B97F4A7C15;

/// Calls `meet(name, key)` for each cell whose squared gap to a position is at most `room`. The key
/// is the squared distance to its centre.
template <class Meet>
void walk_cells(std::span<const double> position, double room, std::uint64_t name, double key,
                const Meet& meet) {
  if (position.empty()) return meet(name, key);
  const double here = position[0];
  const auto first = static_cast<std::int64_t>(std::floor(here - std::sqrt(room)));
  const auto last = static_cast<std::int64_t>(std::floor(here + std::sqrt(room)));
  for (std::int64_t cell = first; cell <= last; ++cell) {
    const double offset = std::abs(static_cast<double>(cell) + 0.5 - here);
    const double gap = std::max(offset - 0.5, 0.0);
    walk_cells(position.subspan(1), std::max(room - gap * gap, 0.0),
               with_coordinate(name, static_cast<double>(cell)), key + offset * offset, meet);
  }
}

class GridTable final : public OneProbeTable::Impl {
 public:
  GridTable(PointsView points, const TableOptions& options, Executor& executor)
      : Impl(points, options, executor), plan_(plan_grid(data, options)) {
    guaranteed = plan_.guaranteed;
    const double log_entries =
        std::log(static_cast<double>(data.size())) + log_cells_met(plan_.dims, plan_.reach);
    check_fits(log_entries, options);
    if (plan_.projects) {
      projection_.emplace(FamilyOptions{.family = Family::gaussian,
                                        .columns = static_cast<std::int64_t>(data.columns()),
                                        .hashes = static_cast<std::int64_t>(plan_.dims),
                                        .seed = options.run.seed});
    }
    // A random shift makes the mean number of cells hold for any data.
    Random random(options.run.seed, plan_.dims);
    origin_ = coordinates(data.rows(), {0, 1});
    for (std::size_t dim = 0; dim < plan_.dims; ++dim) shift_.push_back(random.uniform());
    fill(options, executor);
  }

  [[nodiscard]] std::vector<Id> look_up(const HashedItems& queries,
                                        Executor& executor) const override {
    std::vector<Id> rows(queries.size(), kNoId);
    for_positions(queries, executor, [&](Id query, std::span<const double> position) {
      if (!is_on_grid(position, 2.0 * kMostCells)) return;
      std::uint64_t name = kFirstName;
      for (const double value : position) name = with_coordinate(name, std::floor(value));
      for (std::size_t slot = name % slots_.size(); slots_[slot].row != kNoId; slot = after(slot)) {
        if (slots_[slot].name != name) continue;
        rows[query] = slots_[slot].row;
        return;
      }
    });
    return rows;
  }

  [[nodiscard]] std::size_t bytes() const override { return slots_.size() * sizeof(Slot); }

 private:
  /// A cell is known by a 64-bit hash. It keeps the row that is nearest to its centre.
  struct Slot {
    std::uint64_t name = 0;
    float key = std::numeric_limits<float>::infinity();
    Id row = kNoId;
  };

  static constexpr double kSlotsPerCell = 1.5;

  static bool is_on_grid(std::span<const double> position, double limit) {
    return std::ranges::all_of(position, [=](double value) { return std::abs(value) < limit; });
  }

  [[nodiscard]] std::size_t after(std::size_t slot) const {
    return slot + 1 == slots_.size() ? 0 : slot + 1;
  }

  void check_fits(double log_cells, const TableOptions& options) const {
    check_table_fits(log_cells + std::log(kSlotsPerCell * sizeof(Slot)), options.run.memory,
                     fmt::format("{} dimensions", plan_.dims),
                     "Raise eps, or lower dim for a table without the guarantee");
  }

  [[nodiscard]] std::vector<double> coordinates(const Rows& rows, sketch::Range range) const {
    if (projection_) {
      const Buffer<double> projected = projection_->project(rows, sketch::points_of(range));
      return {projected.begin(), projected.begin() + range.size() * plan_.dims};
    }
    std::vector<double> values(range.size() * rows.dims);
    for (std::size_t row = range.begin; row < range.end; ++row) {
      rows.read(row, &values[(row - range.begin) * rows.dims]);
    }
    return values;
  }

  /// Calls `use(row, position)` from many threads, with the position in cells.
  template <class Use>
  void for_positions(const HashedItems& items, Executor& executor, const Use& use) const {
    executor.for_blocks(items.size(), block_for(64 + items.columns()), [&](auto begin, auto end) {
      std::vector<double> values = coordinates(items.rows(), {begin, end});
      for (std::size_t row = begin; row < end; ++row) {
        const std::span position(&values[(row - begin) * plan_.dims], plan_.dims);
        for (std::size_t dim = 0; dim < plan_.dims; ++dim) {
          position[dim] = (position[dim] - origin_[dim]) / plan_.side + shift_[dim];
        }
        use(static_cast<Id>(row), position);
      }
    });
  }

  void fill(const TableOptions& options, Executor& executor) {
    Buffer<double> positions(data.size() * plan_.dims);
    for_positions(data, executor, [&](Id row, std::span<const double> position) {
      std::ranges::copy(position, &positions[row * plan_.dims]);
    });
    if (!is_on_grid(positions, kMostCells)) {
      fail("X spans more than {} cells of the grid. Raise the radius, or remove outliers",
           kMostCells);
    }
    // The first pass counts the cells.
    std::size_t met = 0;
    const auto walk_rows = [&](const auto& meet) {
      for (Id row = 0; row < data.size(); ++row) {
        walk_cells(positions.slice(row * plan_.dims, plan_.dims), plan_.reach * plan_.reach,
                   kFirstName, 0.0, [&](std::uint64_t name, double key) {
                     if (++met % kLightBlock == 0) executor.poll();
                     meet(Slot{name, static_cast<float>(key), row});
                   });
      }
    };
    executor.stage("filling the table");
    walk_rows([](const Slot&) {});
    check_fits(std::log(static_cast<double>(met)), options);
    slots_ =
        Buffer<Slot>(static_cast<std::size_t>(kSlotsPerCell * static_cast<double>(met)) + 1, {});
    walk_rows([&](const Slot& cell) {
      std::size_t slot = cell.name % slots_.size();
      while (slots_[slot].row != kNoId && slots_[slot].name != cell.name) slot = after(slot);
      if (cell.key < slots_[slot].key) slots_[slot] = cell;
    });
  }

  GridPlan plan_;
  std::optional<sketch::Hashes> projection_;
  std::vector<double> origin_;
  std::vector<double> shift_;
  Buffer<Slot> slots_;
};

}  // namespace

OneProbeTable OneProbeTable::grid(PointsView points, const TableOptions& options) {
  if (options.distance != Distance::euclidean) fail("a grid table is for Euclidean distance");
  Executor executor(options.run);
  return OneProbeTable(std::make_shared<GridTable>(points, options, executor));
}

}  // namespace lowdist::lsh
