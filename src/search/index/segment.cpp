#include "search/index/segment.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <mutex>

#include "core/fail.h"
#include "kernels/dispatch.h"
#include "kernels/values.h"
#include "neighbors/neighbor_table.h"
#include "search/index/lifted_queries.h"
#include "sketch/cells.h"

namespace lowdist::search {
namespace {

using neighbors::Effort;
using neighbors::NeighborList;

/// The k that an index is tuned for.
constexpr std::size_t kUsualLength = 10;
/// Sums of products of such values cannot overflow.
constexpr double kLargestFactor = 1e100;

/// Shows a function each member within a fixed key of each query.
class FixedReach final : public neighbors::Visitor {
 public:
  using Found = std::function<void(std::size_t slot, Id point, double key)>;

  FixedReach(std::span<const double> keys, Found found) : keys_(keys), found_(std::move(found)) {}

  [[nodiscard]] neighbors::Reach reach(std::size_t slot) const override { return {keys_[slot]}; }
  void visit(std::size_t slot, Id point, double key) override {
    if (key <= keys_[slot]) found_(slot, point, key);
  }

 private:
  std::span<const double> keys_;
  Found found_;
};

void keep_best(std::vector<Match>& matches, std::size_t count) {
  std::sort(matches.begin(), matches.end());
  matches.resize(std::min(matches.size(), count));
}

}  // namespace

void MatchBudget::spend(std::size_t matches) {
  if ((spent_ += matches) <= limit_) return;
  fail("over {} rows are within the radius. Use a tighter radius or fewer queries, or raise limit",
       limit_);
}

void check_rows(PointsView rows, std::string_view name, const IndexOptions& options,
                Executor& executor) {
  kernels::choose_kernels();
  const double largest = kernels::check_values(rows, name, executor).largest;
  for (std::size_t cell = 0; options.inner_product && largest > kLargestFactor; ++cell) {
    const double value = rows(cell / rows.columns(), cell % rows.columns());
    if (std::abs(value) <= kLargestFactor) continue;
    fail("{}, row {}, column {}: {} is beyond {}, the limit for inner products", name,
         cell / rows.columns(), cell % rows.columns(), value, kLargestFactor);
  }
}

/// One batch of queries, as the guests of a segment's index.
class Segment::Visit {
 public:
  Visit(const Segment& segment, PointsView queries, Executor& executor)
      : segment_(segment), executor_(executor) {
    if (segment.options_.inner_product) {
      check_rows(queries, "queries", segment.options_, executor);
      queries = lifted_.emplace(queries, segment.points(), segment.length_, executor).view();
    }
    if ((space_ = segment.space_.with_queries(queries, executor))) {
      index_ = segment.index_->with_guests(space_->queries(), executor);
      return;
    }
    // These queries need the rows in another form, so they get an index of their own.
    space_.emplace(segment.points_.whole(), queries, segment.options_.metric, executor);
    index_ = neighbors::build_index(*space_, segment.distinct_.originals(), kUsualLength,
                                    segment.options_.run, executor);
  }

  [[nodiscard]] const neighbors::Index& index() const { return *index_; }

  Neighbors nearest(std::size_t k, double eps, std::optional<Effort> effort) {
    if (!index_->can_probe()) effort.reset();
    executor_.stage("searching");
    if (lifted_) return largest_products(k, effort);
    neighbors::NeighborTable table(*space_, *index_, segment_.distinct_, k);
    const std::size_t length = std::min(k, index_->members());
    // The margin covers the rounding of keys to distances. Beyond a million, nothing more is
    // gained.
    const double slack = std::min(space_->key_factor(1.0 + eps) * (1.0 - 0x1p-40), 1e6);
    if (slack > 1.0 && index_->gains_from_slack()) {
      index_->nearest({true, length, length, slack, true}, table.sink(), executor_);
    } else {
      neighbors::list_neighbors(*index_, length, effort, table.sink(), executor_);
    }
    return table.take();
  }

  MatchLists within(double most, MatchBudget& budget) {
    const std::vector<Id> guests =
        sketch::points_of({index_->members(), index_->members() + index_->guests()});
    std::vector<double> keys(guests.size(), lifted_ ? 0.0 : space_->largest_key_within(most));
    for (std::size_t slot = 0; lifted_ && slot < guests.size(); ++slot) {
      keys[slot] = key_for(guests[slot], most);
    }
    MatchLists lists(guests.size());
    FixedReach reach(keys, [&](std::size_t slot, Id point, double key) {
      const Id query = index_->row(guests[slot]);
      const Id row = index_->row(point);
      const double score = lifted_ ? -lifted_->product(query, row) : space_->distance(key);
      if (score > most) return;
      budget.spend(segment_.distinct_.copies(row));
      add_copies(lists[query], {score, row}, segment_.rows());
    });
    executor_.stage("searching");
    index_->scan(guests, reach, executor_);
    return lists;
  }

 private:
  /// A key within which lies every member whose negated product with a guest is at most `score`.
  [[nodiscard]] double key_for(Id guest, double score) const {
    return space_->key(lifted_->radius_for(index_->row(guest), -score));
  }

  void add_copies(std::vector<Match>& matches, Match match, std::size_t most) const {
    for (; most > 0 && match.row != kNoId; --most) {
      matches.push_back(match);
      match.row = segment_.distinct_.next_copy(match.row);
    }
  }

  /// Ranks each list by true products. Keys follow them only up to rounding, so an exact search
  /// then scans for each query whose list leaves a doubt.
  Neighbors largest_products(std::size_t k, const std::optional<Effort>& effort) {
    const std::size_t cells = index_->guests() * k;
    Neighbors table{k, result_vector<double>(cells), result_vector<std::int64_t>(cells)};
    const auto offer = [&](std::vector<Match>& best, Id guest, Id row) {
      add_copies(best, {-lifted_->product(index_->row(guest), row), row}, k);
      if (best.size() > 2 * k + 64) keep_best(best, k);
    };
    const auto write = [&](std::vector<Match>& best, Id guest) {
      keep_best(best, k);
      if (best.size() < k) neighbors::refuse_short_list();
      for (std::size_t cell = index_->row(guest) * k; const Match& match : best) {
        table.distances[cell] = match.score;
        table.rows[cell++] = match.row;
      }
    };

    std::mutex mutex;
    std::vector<Id> doubts;
    const auto take_list = [&](const NeighborList& list) {
      std::vector<Match> best;
      for (const neighbors::Neighbor& near : list.neighbors) offer(best, list.query, near.row);
      write(best, list.query);
      if (effort || key_for(list.query, best.back().score) < list.floor) return;
      const std::scoped_lock lock(mutex);
      doubts.push_back(list.query);
    };
    const std::size_t length = std::min(effort ? k : k + 1, index_->members());
    neighbors::list_neighbors(*index_, length, effort, take_list, executor_);

    std::ranges::sort(doubts);
    std::vector<double> keys(doubts.size());
    std::ranges::transform(doubts, keys.begin(), [&](Id guest) {
      return key_for(guest, table.distances[index_->row(guest) * k + k - 1]);
    });
    MatchLists lists(doubts.size());
    FixedReach reach(keys, [&](std::size_t slot, Id point, double) {
      offer(lists[slot], doubts[slot], index_->row(point));
    });
    index_->scan(doubts, reach, executor_);
    for (std::size_t slot = 0; slot < doubts.size(); ++slot) write(lists[slot], doubts[slot]);
    return table;
  }

  const Segment& segment_;
  Executor& executor_;
  std::optional<LiftedQueries> lifted_;
  std::optional<neighbors::Space> space_;
  std::unique_ptr<neighbors::Index> index_;
};

Segment::Segment(StoredPoints points, const IndexOptions& options, Executor& executor)
    : options_(options),
      points_(std::move(points)),
      space_(points_.whole(), std::nullopt, options.metric, executor),
      distinct_(space_.points(), executor) {
  distinct_.link_copies();
  if (options.inner_product) length_ = std::sqrt(largest_square(points_.whole(), executor));
}

Segment::Segment(std::span<const PointsView> parts, const IndexOptions& options, Executor& executor)
    : Segment(StoredPoints(parts, options.inner_product, executor), options, executor) {
  index_ = neighbors::build_lasting_index(space_, distinct_.originals(), kUsualLength, options.run,
                                          executor);
}

Segment::Segment(FileReader& file, std::size_t columns, const IndexOptions& options,
                 Executor& executor)
    : Segment(StoredPoints(file, columns, options.inner_product), options, executor) {
  index_ = neighbors::read_index(file, space_, distinct_.originals(), options.run);
}

void Segment::save(FileWriter& file) const {
  points_.save(file);
  index_->save(file);
}

Neighbors Segment::nearest(PointsView queries, std::size_t k, double eps,
                           const std::optional<Effort>& effort, Executor& executor) const {
  return Visit(*this, queries, executor).nearest(k, eps, effort);
}

MatchLists Segment::within(PointsView queries, double most, MatchBudget& budget,
                           Executor& executor) const {
  return Visit(*this, queries, executor).within(most, budget);
}

neighbors::Calibrated Segment::calibrate(PointsView queries, std::size_t k, double recall,
                                         Executor& executor) const {
  const neighbors::RecallGoal goal{k, recall, &distinct_};
  if (!index_->can_probe()) return {};
  if (queries.rows() > 0) {
    return neighbors::calibrate(Visit(*this, queries, executor).index(), {}, goal, executor);
  }
  if (!options_.inner_product) {
    return neighbors::calibrate_on_members(*index_, space_, goal, options_.run.seed, executor);
  }
  // As a query, a row is lifted differently.
  const std::vector<Id> members = neighbors::held_out_members(*index_, recall, options_.run.seed);
  if (members.empty()) return {};
  const Buffer<double> values = neighbors::values_of(*index_, Rows(points()), members, executor);
  const Visit visit(*this, {values.data(), members.size(), points().columns()}, executor);
  return neighbors::calibrate(visit.index(), members, goal, executor);
}

bool Segment::can_use(std::size_t k, Effort effort) const {
  return index_->can_probe() && k < index_->members() && effort.width >= 0.0 &&
         effort.checks >= k && effort.checks <= 2 * index_->members();
}

}  // namespace lowdist::search
