#include "neighbors/balls.h"

#include <algorithm>
#include <numeric>

namespace lowdist::neighbors {
namespace {

// A kd-tree of all rows prunes balls up to this dimension, and costs as much as this many sweeps.
constexpr std::size_t kTreeDims = 5;
constexpr std::size_t kTreeSweeps = 1500;
/// A call this small is not worth waking a thread for.
constexpr std::size_t kTinyInput = 1 << 14;
/// The processor sweeps this many pairs times columns before a GPU has started.
constexpr std::size_t kSmallSweep = std::size_t{1} << 27;

/// The places of `sites`, in order of `rank(site)`.
template <class Rank>
std::vector<Id> places_by(std::span<const Id> sites, const Rank& rank) {
  std::vector<Id> places(sites.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::sort(places, {}, [&](Id place) { return rank(sites[place]); });
  return places;
}

/// Renames an index's slots and points as places and rows.
class Renaming final : public Visitor {
 public:
  Renaming(const Index& index, std::span<const Id> places, Visitor& inner)
      : index_(index), places_(places), inner_(inner) {}

  [[nodiscard]] Reach reach(std::size_t slot) const override { return inner_.reach(places_[slot]); }
  void visit(std::size_t slot, Id point, double key) override {
    inner_.visit(places_[slot], index_.row(point), key);
  }

 private:
  const Index& index_;
  std::span<const Id> places_;
  Visitor& inner_;
};

}  // namespace

Balls::Balls(PointsView points, Metric metric, const RunOptions& options, Executor& executor,
             Use use)
    : rows_(points.rows()),
      points_(on_host(points, options, executor,
                      use == Use::picking ? std::optional(metric) : std::nullopt)),
      metric_(metric),
      options_(options),
      executor_(executor),
      space_(points_.view, std::nullopt, metric, executor, points_.space_options) {
  if (points.rows() * points.columns() <= kTinyInput) executor.use_one_thread();
  if (runs_on_gpu(space_, options))
    gpu_ = start_gpu_sweep(space_, points_.resident, options, executor);
}

bool Balls::is_worth_gpu(std::size_t sites, Among among) const {
  if (!gpu_) return false;
  if (points_.resident || options_.search == Search::screen) return true;
  const std::size_t pairs = round_up(sites, kernels::kSiteStrip) * (among ? among->size() : rows());
  return pairs > kSmallSweep / space_.columns();
}

const Sweep& Balls::sweep() { return sweep_ ? *sweep_ : sweep_.emplace(space_, executor_); }

void Balls::scan_with(std::span<const Id> sites, Among among, Visitor& visitor) {
  if (is_worth_gpu(sites.size(), among)) return gpu_->scan(sites, among, visitor);
  const bool tree_serves =
      !among && space_.norm() != Norm::hamming && space_.points().dims <= kTreeDims;
  if (!tree_serves || (swept_sites_ += round_up(sites.size(), kernels::kSiteStrip)) < kTreeSweeps) {
    return sweep().scan(sites, among, visitor, executor_);
  }
  if (!tree_) {
    tree_points_.resize(rows());
    std::iota(tree_points_.begin(), tree_points_.end(), 0);
    tree_ = build_index(space_, tree_points_, 1, {.search = Search::tree}, executor_);
    for (Id point = 0; point < rows(); ++point) tree_points_[tree_->row(point)] = point;
  }
  const std::vector<Id> places = places_by(sites, [&](Id row) { return tree_points_[row]; });
  std::vector<Id> queries;
  for (const Id place : places) {
    queries.push_back(tree_points_[sites[place]]);
    visitor.visit(place, sites[place], 0.0);  // An index skips the query itself.
  }
  Renaming renaming(*tree_, places, visitor);
  tree_->scan(queries, renaming, executor_);
}

std::vector<std::vector<NearRow>> Balls::nearest_rows(std::span<const Id> sites,
                                                      const NearRowsRequest& request) {
  struct alignas(64) List {
    std::vector<NearRow> rows;
    NearRow last;
  };
  std::vector<List> lists(sites.size(), {{}, {request.ceiling, kNoId}});
  const auto trim = [&](List& list) {
    const auto last = list.rows.begin() + static_cast<std::ptrdiff_t>(request.count - 1);
    std::nth_element(list.rows.begin(), last, list.rows.end());
    list.last = last->key <= request.floor ? NearRow{-1.0, 0} : *last;
    list.rows.resize(request.count);
  };
  scan(
      sites, request.among, [&](std::size_t slot) { return lists[slot].last.key; },
      [&](std::size_t slot, Id row, double key) {
        List& list = lists[slot];
        if (list.last < NearRow{key, row}) return;
        list.rows.push_back({key, row});
        if (list.rows.size() == 2 * request.count) trim(list);
      });
  std::vector<std::vector<NearRow>> found(sites.size());
  executor_.for_each(sites.size(), block_for(16 * request.count), [&](std::size_t slot) {
    if (lists[slot].rows.size() > request.count) trim(lists[slot]);
    found[slot] = std::move(lists[slot].rows);
    std::sort(found[slot].begin(), found[slot].end());
  });
  return found;
}

void Balls::nearest_sites(std::span<const Id> sites, Among among, std::span<Nearest> nearest) {
  if (is_worth_gpu(sites.size(), among)) return gpu_->nearest_sites(sites, among, nearest);
  // An index of the sites takes a fixed time for each row, whether it is asked about or not.
  const std::size_t count = among ? among->size() : rows();
  const std::size_t index_pays_from = space_.norm() == Norm::hamming ? 64 : 2000;
  if (sites.size() * count > index_pays_from * rows())
    return nearest_sites_by_index(sites, nearest);

  const std::vector<Id> places = places_by(sites, [](Id row) { return row; });
  const Sweep& sweeper = sweep();
  Sweep::Sites ascending;
  for (const Id place : places) sweeper.add(ascending, sites[place]);
  executor_.for_blocks(count, 8 * sweeper.block(), [&](std::size_t begin, std::size_t end) {
    std::vector<Id> batch;
    for (; begin < end; begin += sweeper.block()) {
      batch.resize(std::min(sweeper.block(), end - begin));
      for (std::size_t index = 0; index < batch.size(); ++index) {
        batch[index] = among ? (*among)[begin + index] : static_cast<Id>(begin + index);
        nearest[batch[index]] = {};
      }
      sweeper.approach(batch, ascending, 0.0, nearest, executor_);
      for (const Id row : batch) nearest[row].site = places[nearest[row].site];
    }
  });
}

void Balls::nearest_sites_by_index(std::span<const Id> sites, std::span<Nearest> nearest) {
  if (!space_with_guests_)
    space_with_guests_.emplace(points_.view, points_.view, metric_, executor_);
  std::vector<Id> place_of(rows());
  for (Id place = 0; place < sites.size(); ++place) place_of[sites[place]] = place;
  const auto index = build_index(*space_with_guests_, sites, 1, options_, executor_);
  index->nearest(
      {.guests = true},
      [&](const NeighborList& list) {
        nearest[index->row(list.query)] = {list.neighbors[0].key, place_of[list.neighbors[0].row]};
      },
      executor_);
}

}  // namespace lowdist::neighbors
