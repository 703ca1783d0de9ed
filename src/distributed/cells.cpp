#include "distributed/cells.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace lowdist::distributed {
namespace {

bool comes_before(const double* point, std::int64_t id, const double* other, std::int64_t other_id,
                  std::size_t axis, std::size_t dims) {
  if (point[axis] != other[axis]) return point[axis] < other[axis];
  const auto [own, its] = std::mismatch(point, point + dims, other);
  return own == point + dims ? id < other_id : *own < *its;
}

class Splitter {
 public:
  Splitter(const Block& sample, std::vector<double> points, Cells& cells)
      : sample_(sample), points_(std::move(points)), cells_(cells) {}

  void split(std::span<Id> rows, std::size_t first, std::size_t end) {
    if (end - first == 1 || rows.empty()) return;
    const std::size_t middle = (first + end) / 2;
    const std::size_t axis = cells_.axes[middle] = widest_axis(rows);
    std::ranges::sort(rows, [&](Id x, Id y) {
      return comes_before(point(x), sample_.ids[x], point(y), sample_.ids[y], axis, cells_.dims);
    });
    double wanted = 0.0;
    for (const Id row : rows) wanted += sample_.tags[row];
    wanted *= static_cast<double>(middle - first) / static_cast<double>(end - first);
    std::size_t low = 0;
    for (; low + 1 < rows.size() && wanted > sample_.tags[rows[low]] / 2.0; ++low) {
      wanted -= sample_.tags[rows[low]];
    }
    std::copy_n(point(rows[low]), cells_.dims, &cells_.pivots[middle * cells_.dims]);
    cells_.pivot_ids[middle] = sample_.ids[rows[low]];
    split(rows.first(low), first, middle);
    split(rows.subspan(low), middle, end);
  }

 private:
  [[nodiscard]] const double* point(Id row) const { return &points_[row * cells_.dims]; }

  /// The outer tenths are left out, so that outliers do not choose it.
  [[nodiscard]] std::size_t widest_axis(std::span<const Id> rows) const {
    std::vector<double> widths;
    std::vector<double> values(rows.size());
    for (std::size_t axis = 0; axis < cells_.dims; ++axis) {
      std::ranges::transform(rows, values.begin(), [&](Id row) { return point(row)[axis]; });
      const auto quantile = [&](std::size_t rank) {
        std::ranges::nth_element(values, values.begin() + rank);
        return values[rank];
      };
      widths.push_back(quantile(rows.size() - 1 - rows.size() / 10) - quantile(rows.size() / 10));
    }
    return std::ranges::max_element(widths) - widths.begin();
  }

  const Block& sample_;
  std::vector<double> points_;
  Cells& cells_;
};

struct SendToCells {
  Geometry geometry;
  Cells cells;
  bool ids_are_distinct;

  auto fields() { return std::tie(geometry, cells, ids_are_distinct); }

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    if (block.empty()) return;
    const std::vector<double> points = coordinates(geometry.open(block, task.executor));
    std::vector<std::vector<Id>> rows(cells.count);
    for (Id row = 0; row < block.size(); ++row) {
      rows[cells.locate(&points[row * cells.dims], block.ids[row])].push_back(row);
    }
    for (std::size_t cell = 0; cell < cells.count; ++cell) {
      if (!rows[cell].empty()) task.send(cell, block.select(rows[cell]));
    }
    if (!ids_are_distinct) send_ids(task, block, cells.count);
  }
};

struct SendAtRandom {
  std::uint64_t seed;
  std::size_t parts;

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    std::vector<Block> blocks(parts);
    for (Id row = 0; row < block.size(); ++row)
      blocks[hash_of(seed, block.ids[row]) % parts].add(block, row);
    task.send_each(blocks);
  }
};

}  // namespace

std::size_t Cells::locate(const double* point, std::int64_t id) const {
  std::size_t first = 0;
  for (std::size_t end = count; end - first > 1;) {
    const std::size_t middle = (first + end) / 2;
    const bool low =
        comes_before(point, id, &pivots[middle * dims], pivot_ids[middle], axes[middle], dims);
    end = low ? middle : end;
    first = low ? first : middle;
  }
  return first;
}

std::vector<std::size_t> Cells::within(Norm norm, const double* point, double reach) const {
  std::vector<std::size_t> found;
  std::array<double, kMostSpatialColumns> nearest{};  // The box's nearest point to `point`.
  std::copy_n(point, dims, nearest.begin());
  const auto visit = [&](const auto& self, std::size_t first, std::size_t end) -> void {
    if (key_between(norm, dims, point, point, nearest.data(), nearest.data()) >= reach) return;
    if (end - first == 1) return found.push_back(first);
    const std::size_t middle = (first + end) / 2;
    double& place = nearest[axes[middle]];
    const double before = place;
    const double pivot = pivots[middle * dims + axes[middle]];
    place = std::min(before, pivot);
    self(self, first, middle);
    place = std::max(before, pivot);
    self(self, middle, end);
    place = before;
  };
  visit(visit, 0, count);
  return found;
}

double Cells::depth(const double* point, std::size_t cell) const {
  double least = kInfinity;
  for (std::size_t first = 0, end = count; end - first > 1;) {
    const std::size_t middle = (first + end) / 2;
    least = std::min(least, std::abs(point[axes[middle]] - pivots[middle * dims + axes[middle]]));
    (cell < middle ? end : first) = middle;
  }
  return least;
}

Cells split_space(const Job& job, std::size_t count) {
  const Survey& survey = job.survey;
  const neighbors::Space space = survey.geometry.open(survey.sample, job.executor);
  const std::size_t dims = space.points().dims;
  Cells cells{count, dims, std::vector<std::size_t>(count), std::vector<double>(count * dims),
              std::vector<std::int64_t>(count)};
  std::vector<Id> rows(survey.sample.size());
  std::iota(rows.begin(), rows.end(), 0);
  Splitter(survey.sample, coordinates(space), cells).split(rows, 0, count);
  return cells;
}

Data send_to_cells(const Job& job, const Cells& cells) {
  const SendToCells step{job.survey.geometry, cells, job.survey.ids_are_distinct};
  return job.cluster.shuffle(apply_to_each(job.cluster, step, job.input), cells.count);
}

Data send_at_random(const Job& job, std::size_t parts) {
  return job.cluster.shuffle(
      apply_to_each(job.cluster, SendAtRandom{job.run.seed, parts}, job.input), parts);
}

}  // namespace lowdist::distributed
