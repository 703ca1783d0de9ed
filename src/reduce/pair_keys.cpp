#include "reduce/pair_keys.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/dispatch.h"
#include "kernels/values.h"
#include "neighbors/space.h"

namespace lowdist::reduce {
namespace {

using kernels::Line;

class DenseKeys final : public PairKeys {
 public:
  DenseKeys(PointsView points, std::string_view name, Executor& executor)
      : space_(points, std::nullopt, Metric::euclidean, executor, {.points_name = name}) {}

  [[nodiscard]] std::size_t rows() const override { return space_.points().count; }
  [[nodiscard]] int exponent() const override { return space_.exponent(); }

  [[nodiscard]] double key(Id first, Id second) const override {
    return kernels::row_key(Norm::l2, space_.points(), first, space_.points(), second);
  }

  [[nodiscard]] Table table(std::span<const Id> lanes) const override {
    std::vector<Line> columns(space_.columns());
    kernels::load_columns(space_.points(), lanes, columns.data());
    return [this, columns = std::move(columns)](std::size_t first, std::span<Line> keys) {
      kernels::key_table(columns.data(), space_.points(), first, keys);
    };
  }

 private:
  neighbors::Space space_;
};

class SparseKeys final : public PairKeys {
 public:
  SparseKeys(const SparseView& points, std::string_view name, Executor& executor)
      : points_(points), entries_(points.values().rows()), squares_(points.rows(), 0.0) {
    kernels::choose_kernels();
    const double largest = kernels::check_values(points, name, executor).largest;
    if (largest > 0) exponent_ = kTopExponent - std::ilogb(largest);
    const std::vector<std::uint64_t> used = kernels::used_columns(points);
    used_columns_ = used.size();
    executor.for_each(points.rows(), 256, [&](std::size_t row) {
      for (std::size_t index = points.begin(row); index < points.end(row); ++index) {
        const auto place = std::lower_bound(used.begin(), used.end(), points.column(index));
        const double value = std::ldexp(points.value(index), exponent_);
        entries_[index] = {static_cast<std::size_t>(place - used.begin()), value};
        squares_[row] += value * value;
      }
    });
  }

  [[nodiscard]] std::size_t rows() const override { return points_.rows(); }
  [[nodiscard]] int exponent() const override { return exponent_; }

  [[nodiscard]] double key(Id first, Id second) const override {
    std::span<const Entry> left = row(first);
    std::span<const Entry> right = row(second);
    const auto next = [&](std::span<const Entry> rest) {
      return rest.empty() ? used_columns_ : rest.front().place;
    };
    const auto take = [&](std::span<const Entry>& rest, std::size_t place) {
      if (next(rest) != place) return 0.0;
      return std::exchange(rest, rest.subspan(1)).front().value;
    };
    double sum = 0.0;
    while (!left.empty() || !right.empty()) {
      const std::size_t place = std::min(next(left), next(right));
      const double gap = take(left, place) - take(right, place);
      sum += gap * gap;
    }
    return sum;
  }

  [[nodiscard]] Table table(std::span<const Id> lanes) const override {
    return [this, panel = transposed(lanes)](std::size_t first, std::span<Line> keys) {
      for (Line& line : keys) fill(panel, static_cast<Id>(first++), line);
    };
  }

 private:
  /// Leaves room to sum the squares of as many values as memory can hold.
  static constexpr int kTopExponent = 480;

  /// `place` numbers the columns in use or, in a panel, the lanes.
  struct Entry {
    std::size_t place;
    double value;
  };

  /// The entries of a few rows, column by column.
  struct Panel {
    std::vector<Id> lanes;
    std::vector<std::size_t> starts;
    std::vector<Entry> entries;
  };

  [[nodiscard]] std::span<const Entry> row(Id index) const {
    return entries_.slice(points_.begin(index), points_.end(index) - points_.begin(index));
  }

  [[nodiscard]] Panel transposed(std::span<const Id> lanes) const {
    Panel panel{{lanes.begin(), lanes.end()}, std::vector<std::size_t>(used_columns_ + 1), {}};
    for (const Id id : lanes) {
      for (const Entry& entry : row(id)) ++panel.starts[entry.place];
    }
    std::partial_sum(panel.starts.begin(), panel.starts.end(), panel.starts.begin());
    panel.entries.resize(panel.starts.back());
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      for (const auto [place, value] : row(lanes[lane])) {
        panel.entries[--panel.starts[place]] = {lane, value};
      }
    }
    return panel;
  }

  void fill(const Panel& panel, Id other, Line& line) const {
    line.fill(0.0);
    for (const auto [place, value] : row(other)) {
      for (std::size_t index = panel.starts[place]; index < panel.starts[place + 1]; ++index) {
        line[panel.entries[index].place] += panel.entries[index].value * value;
      }
    }
    for (std::size_t lane = 0; const Id id : panel.lanes) {
      const double squares = squares_[id] + squares_[other];
      const double by_product = squares - 2 * line[lane];
      // For close rows that form has cancelled.
      line[lane++] = by_product >= squares / 16 ? by_product : key(id, other);
    }
  }

  SparseView points_;
  Buffer<Entry> entries_;
  Buffer<double> squares_;
  std::size_t used_columns_ = 0;
  int exponent_ = 0;
};

}  // namespace

std::unique_ptr<PairKeys> pair_keys(const DenseOrSparse& rows, std::string_view name,
                                    Executor& executor) {
  if (const auto* dense = std::get_if<PointsView>(&rows)) {
    return std::make_unique<DenseKeys>(*dense, name, executor);
  }
  return std::make_unique<SparseKeys>(std::get<SparseView>(rows), name, executor);
}

}  // namespace lowdist::reduce
