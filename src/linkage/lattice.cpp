// On a lattice every point has many equally near neighbours, and a search must see them all to
// break the tie. But they lie at known steps, so Kruskal's algorithm can look them up, shortest
// first.
#include "linkage/lattice.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "core/union_find.h"
#include "linkage/boruvka.h"

namespace lowdist::lattice {
namespace {

constexpr std::size_t kMostCellsPerRow = 24;
/// For each row and column. Searching them would take as long as this many.
constexpr std::size_t kMostLookUps = 48;
constexpr int kLongestKey = 36;
/// Once no more than one in this many is outside the largest piece, searches can finish.
constexpr std::size_t kFewOutside = 8;

/// A place in the box, or a step in it, in two numberings. A step off one side of the box comes
/// back on the other as a cell. But `wide` has room for every difference, so it tells steps apart.
struct Place {
  [[nodiscard]] Place moved(const Place& stride, std::int64_t length) const {
    return {cell + length * stride.cell, wide + length * stride.wide};
  }

  std::int64_t cell = 0;
  std::int64_t wide = 0;
};

/// The rows' bounding box, with a cell for each lattice point.
struct Box {
  std::vector<double> low;
  std::vector<std::int64_t> sides;
  std::vector<Place> strides;
  Place size{1, 1};
};

std::optional<Box> box_around(const Rows& points, std::span<const Id> rows) {
  std::vector<double> values(points.dims);
  Box box{std::vector(points.dims, kInfinity), {}, {}};
  std::vector<double> high(points.dims, -kInfinity);
  for (const Id row : rows) {
    points.read(row, values.data());
    for (std::size_t dim = 0; dim < points.dims; ++dim) {
      const double value = values[dim];
      if (std::abs(value) > 0x1p52 ||
          value != static_cast<double>(static_cast<std::int64_t>(value)))
        return std::nullopt;
      box.low[dim] = std::min(box.low[dim], value);
      high[dim] = std::max(high[dim], value);
    }
  }
  for (std::size_t dim = 0; dim < points.dims; ++dim) {
    const double side = high[dim] - box.low[dim] + 1.0;
    if (side * static_cast<double>(box.size.cell) >
        static_cast<double>(kMostCellsPerRow * rows.size()))
      return std::nullopt;
    box.strides.push_back(box.size);
    box.size.cell *= box.sides.emplace_back(static_cast<std::int64_t>(side));
    box.size.wide *= 2 * box.sides.back() - 1;
  }
  return box;
}

/// Adds each step with this `key` in the columns from `first` on, after a `start` in earlier ones.
void list_steps(const Box& box, Norm norm, int key, std::size_t first, Place start,
                std::vector<Place>& steps, std::size_t most) {
  if (key == 0) return steps.push_back(start);
  for (std::size_t dim = first; dim < box.sides.size() && steps.size() <= most; ++dim) {
    for (int length = 1; length < box.sides[dim]; ++length) {
      const int rest = key - (norm == Norm::l2 ? length * length : length);
      if (rest < 0) break;
      for (const int signed_length : {length, -length}) {
        list_steps(box, norm, rest, dim + 1, start.moved(box.strides[dim], signed_length), steps,
                   most);
      }
    }
  }
}

class StepKruskal {
 public:
  StepKruskal(const neighbors::Space& space, std::span<const Id> rows, const Box& box,
              std::span<PackedEdge> edges, Executor& executor)
      : space_(space),
        rows_(rows),
        edges_(edges),
        executor_(executor),
        places_(rows.size()),
        occupants_(static_cast<std::size_t>(box.size.cell), kNoId),
        labels_(rows.size()),
        outside_(rows.size()),
        pieces_(rows.size()) {
    executor.for_each(rows.size(), kLightBlock, [&](std::size_t point) {
      places_[point] = space.points().visit(rows[point], [&](const auto* values) {
        Place place;
        for (std::size_t dim = 0; dim < box.low.size(); ++dim) {
          place =
              place.moved(box.strides[dim], static_cast<std::int64_t>(values[dim] - box.low[dim]));
        }
        return place;
      });
      occupants_[places_[point].cell] = labels_[point] = outside_[point] = static_cast<Id>(point);
    });
  }

  /// How many points are outside the largest piece.
  [[nodiscard]] std::size_t outside() const { return outside_.size(); }
  [[nodiscard]] std::size_t written() const { return written_; }

  /// Takes the edges with this key. All lighter ones must have been taken.
  void join(double key, std::span<const Place> steps) {
    std::vector<std::vector<std::uint64_t>> found(divide_up(outside(), kLightBlock / 16));
    executor_.for_blocks(outside(), kLightBlock / 16, [&](std::size_t begin, std::size_t end) {
      found[begin / (kLightBlock / 16)] = pairs_from({&outside_[begin], end - begin}, steps);
    });
    // Until some piece is the largest, the pairs come in order.
    if (largest_ != kNoId) {
      std::vector<std::uint64_t> all;
      for (const auto& some : found) all.insert(all.end(), some.begin(), some.end());
      kernels::sort(all);
      found = {std::move(all)};
    }
    for (const auto& pairs : found) take(key, pairs);
    relabel();
  }

  /// Joins the remaining pieces by Boruvka's rounds, in which the largest sits out.
  void search(const RunOptions& run) {
    const auto index = neighbors::build_index(space_, rows_, 1, run, executor_);
    std::vector<Id> label_of(space_.points().count);
    for (Id point = 0; point < rows_.size(); ++point) label_of[rows_[point]] = labels_[point];
    std::vector<Id> firsts(rows_.size(), kNoId);
    UnionFind pieces(rows_.size());
    boruvka::Candidates none(rows_.size(), 1, false);
    for (Id point = 0; point < rows_.size(); ++point) {
      none.store({point, {}, 0, 0.0});
      Id& first = firsts[label_of[index->row(point)]];
      first == kNoId ? void(first = point) : void(pieces.join(pieces.find(first), point));
    }
    boruvka::connect_pieces(*index, none, pieces, edges_, executor_);
  }

 private:
  /// Each is two points, the lower above, so that pairs sort by row.
  [[nodiscard]] std::vector<std::uint64_t> pairs_from(std::span<const Id> points,
                                                      std::span<const Place> steps) const {
    std::vector<std::uint64_t> pairs;
    for (const Id point : points) {
      const std::size_t first = pairs.size();
      const Place from = places_[point];
      for (const Place& step : steps) {
        const auto cell = static_cast<std::size_t>(from.cell + step.cell);
        const Id other = cell < occupants_.size() ? occupants_[cell] : kNoId;
        if (other == kNoId || labels_[other] == labels_[point]) continue;
        if (other < point && labels_[other] != largest_) continue;  // It finds this pair itself.
        if (places_[other].wide != from.wide + step.wide) continue;
        pairs.push_back(std::uint64_t{std::min(point, other)} << 32 | std::max(point, other));
      }
      kernels::sort(std::span(pairs).subspan(first));
    }
    return pairs;
  }

  void take(double key, std::span<const std::uint64_t> pairs) {
    for (std::size_t rank = 0; rank < pairs.size(); ++rank) {
      if (rank % kLightBlock == 0) executor_.poll();
      const auto low = static_cast<Id>(pairs[rank] >> 32);
      const auto high = static_cast<Id>(pairs[rank]);
      const Id first = pieces_.find(low);
      const Id second = pieces_.find(high);
      if (first == second) continue;
      pieces_.join(first, second);
      edges_[written_++] = pack_edge(key, rows_[low], rows_[high]);
    }
  }

  void relabel() {
    std::vector<Id> sizes(rows_.size());
    for (Id point = 0; point < rows_.size(); ++point) ++sizes[labels_[point] = pieces_.find(point)];
    largest_ = static_cast<Id>(std::ranges::max_element(sizes) - sizes.begin());
    outside_.clear();
    for (Id point = 0; point < rows_.size(); ++point) {
      if (labels_[point] != largest_) outside_.push_back(point);
    }
  }

  const neighbors::Space& space_;
  std::span<const Id> rows_;
  std::span<PackedEdge> edges_;
  Executor& executor_;
  Buffer<Place> places_;
  Buffer<Id> occupants_;
  Buffer<Id> labels_;
  std::vector<Id> outside_;
  UnionFind pieces_;
  Id largest_ = kNoId;
  std::size_t written_ = 0;
};

}  // namespace

bool connect_by_steps(const neighbors::Space& space, std::span<const Id> rows,
                      std::span<PackedEdge> edges, const RunOptions& run, Executor& executor) {
  if (space.norm() != Norm::l2 && space.norm() != Norm::l1) return false;
  if (space.points().multipliers != nullptr) return false;
  const std::optional<Box> box = box_around(space.points(), rows);
  if (!box) return false;

  executor.stage("joining clusters");
  StepKruskal kruskal(space, rows, *box, edges, executor);
  const auto columns = static_cast<std::size_t>(
      std::ranges::count_if(box->sides, [](std::int64_t side) { return side > 1; }));
  std::size_t affordable = kMostLookUps * columns * rows.size();
  for (int key = 1; key <= kLongestKey && kruskal.written() < edges.size(); ++key) {
    const std::size_t most = std::min(affordable / kruskal.outside(), rows.size());
    std::vector<Place> steps;
    list_steps(*box, space.norm(), key, 0, {}, steps, most);
    if (steps.size() > most) break;
    affordable -= steps.size() * kruskal.outside();
    if (!steps.empty()) kruskal.join(key, steps);
  }
  if (kruskal.written() == edges.size()) return true;
  if (kruskal.outside() > rows.size() / kFewOutside) return false;
  kruskal.search(run);
  return true;
}

}  // namespace lowdist::lattice
