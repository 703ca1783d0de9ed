// The nearest point sets under earth mover's distance: centroids, then slices, then the solver.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "core/point_sets.h"
#include "kernels/distance.h"
#include "lowdist/transport.h"
#include "neighbors/filter_verify.h"
#include "transport/masses.h"
#include "transport/rounds.h"
#include "transport/slices.h"

namespace lowdist {
namespace transport {
namespace {

/// Larger pairs of sets get the whole solver, which cannot stop at a cutoff.
constexpr std::size_t kTableWork = std::size_t{1} << 25;
constexpr std::size_t kSetTablePairs = std::size_t{1} << 19;
/// A bound is lowered by this factor, so that no rounding puts it above a computed distance.
constexpr double kShrink = 1.0 - 1e-9;

/// The sets or the queries, with their masses scaled to 1 and their centroids.
class Collection {
 public:
  Collection(const PointSetsView& sets, const Rows& points, Executor& executor)
      : sets_(sets),
        points_(points),
        shares_(points.count),
        centroids_(has_coordinates() ? sets.size() * points.dims : 0),
        errors_(sets.size()) {
    const std::size_t work = 1 + points.count / std::max<std::size_t>(sets.size(), 1) * points.dims;
    executor.for_blocks(sets.size(), block_for(work), [&](std::size_t begin, std::size_t end) {
      std::vector<double> point(points.dims);
      for (std::size_t set = begin; set < end; ++set) summarize(set, point);
    });
  }

  [[nodiscard]] bool has_coordinates() const { return points_.type != Rows::Type::bit_planes; }
  [[nodiscard]] const PointSetsView& sets() const { return sets_; }
  [[nodiscard]] WeightedRows operator[](std::size_t set) const {
    return {points_, sets_.first_row(set), shares_.slice(sets_.first_row(set), sets_.rows_in(set))};
  }
  /// As given, since whole numbers are then exact.
  [[nodiscard]] std::span<const double> masses(std::size_t set) const {
    return sets_.masses.empty() ? (*this)[set].masses : sets_.masses_of(set);
  }
  [[nodiscard]] Rows centroids() const {
    return Rows(PointsView(centroids_.data(), sets_.size(), points_.dims));
  }
  /// How far rounding may have moved a centroid, under any norm.
  [[nodiscard]] double error(std::size_t set) const { return errors_[set]; }

 private:
  void summarize(std::size_t set, std::vector<double>& point) {
    const std::size_t first = sets_.first_row(set);
    const std::span<double> shares = shares_.slice(first, sets_.rows_in(set));
    const std::span<const double> given = sets_.masses_of(set);
    const auto total = static_cast<double>(total_of(given));
    std::ranges::fill(shares, 1.0 / static_cast<double>(shares.size()));
    std::ranges::transform(given, shares.begin(), [&](double mass) { return mass / total; });
    if (!has_coordinates()) return;
    double size = 0.0;
    for (std::size_t row = 0; row < shares.size(); ++row) {
      points_.read(first + row, point.data());
      for (std::size_t dim = 0; dim < point.size(); ++dim) {
        centroids_[set * point.size() + dim] += shares[row] * point[dim];
        size += shares[row] * std::abs(point[dim]);
      }
    }
    errors_[set] = size * static_cast<double>(shares.size() + 8) * 0x1p-52;
  }

  const PointSetsView& sets_;
  const Rows& points_;
  Buffer<double> shares_;
  std::vector<double> centroids_;
  std::vector<double> errors_;
};

struct Costs {
  GroundCost ground;
  Norm norm;
  CostShape shape;
  long double unit;
};

class EmdQuery final : public neighbors::BoundedQuery {
 public:
  /// The query's masses count as `total`.
  EmdQuery(const Collection& sets, const Collection& queries, std::size_t query, long double total,
           const Costs& costs, Executor& executor)
      : sets_(sets),
        queries_(queries),
        query_(query),
        total_(total),
        costs_(costs),
        executor_(executor) {
    if (sets.has_coordinates()) slices_.emplace(costs.norm, queries[query]);
  }

  void lower_bounds(std::size_t first, std::span<double> bounds) override {
    if (!slices_) return std::fill(bounds.begin(), bounds.end(), 0.0);
    std::vector<Id> items(bounds.size());
    std::iota(items.begin(), items.end(), first);
    kernels::row_keys(costs_.norm, queries_.centroids(), query_, sets_.centroids(), items,
                      bounds.data());
    for (std::size_t item = first; double& bound : bounds) {
      const double length = costs_.norm == Norm::l2 ? std::sqrt(bound) : bound;
      bound = bound_from(length * kShrink - queries_.error(query_) - sets_.error(item++));
    }
  }

  double tighter_bound(Id item, double /*cutoff*/) override {
    return slices_ ? bound_from(slices_->bound(sets_[item])) : 0.0;
  }

  double distance(Id item, double cutoff) override {
    const Sides<WeightedRows> pair = {queries_[query_], sets_[item]};
    const Sides<std::span<const double>> masses = {queries_.masses(query_), sets_.masses(item)};
    const std::size_t pairs = masses[0].size() * masses[1].size();
    if (pairs > std::min(kSetTablePairs, kTableWork / pair[0].points.dims)) {
      const RunOptions run{.threads = 1, .progress = [&](auto...) { executor_.poll(); }};
      const Transport plan =
          emd(queries_.sets()[query_], sets_.sets()[item], {masses[0], masses[1], true},
              {.ground = costs_.ground, .run = run});
      return finite_cost(total_ * plan.cost);
    }

    const Sides<std::vector<Mass>> whole = whole_masses(masses);
    Nodes nodes;
    for (const std::size_t side : {kSources, kSinks}) {
      for (std::size_t row = 0; row < whole[side].size(); ++row) {
        if (whole[side][row] == 0) continue;
        nodes.rows[side].push_back(static_cast<Id>(pair[side].first + row));
        nodes.masses[side].push_back(whole[side][row]);
      }
    }
    const auto pricer =
        make_table_pricer(costs_.norm, costs_.shape, {pair[0].points, pair[1].points},
                          {nodes.rows[0], nodes.rows[1]});
    const Problem problem{*pricer, nodes.masses};
    const long double scale = total_ * costs_.unit;
    Goal goal{.cutoff = static_cast<double>(cutoff / scale / kShrink)};
    Solution best(nodes.masses);
    improve(problem, {}, goal, best, executor_);
    return best.bound > goal.cutoff ? kInfinity : finite_cost(scale * best.cost);
  }

 private:
  /// From a bound on the mean length of the moves. No cost is below a length, or its square.
  [[nodiscard]] double bound_from(double length) const {
    length = std::max(length, 0.0);
    const bool squared = costs_.norm == Norm::l2 && costs_.shape == CostShape::key;
    return static_cast<double>(total_ * costs_.unit * kShrink * length * (squared ? length : 1.0));
  }

  const Collection& sets_;
  const Collection& queries_;
  std::size_t query_;
  long double total_;
  const Costs& costs_;
  Executor& executor_;
  std::optional<Slices> slices_;
};

void check_totals(const Collection& others, std::string_view name, const Collection& sets) {
  if (others.sets().masses.empty() && sets.sets().masses.empty()) return;
  for (std::size_t set = 0; set < others.sets().size(); ++set) {
    if (totals_agree({sets.masses(0), others.masses(set)})) continue;
    fail(
        "the masses of {}[{}] total {:.15g} and those of sets[0] total {:.15g}, but a plan needs "
        "equal totals. To scale each to 1, ask to normalize",
        name, set, total_of(others.masses(set)), total_of(sets.masses(0)));
  }
}

}  // namespace
}  // namespace transport

Neighbors nearest_sets_by_emd(const PointSetsView& sets,
                              const std::optional<PointSetsView>& queries, std::int64_t k,
                              const NearestEmdOptions& options) {
  using namespace transport;
  Executor executor(options.run);
  check_point_sets(sets, "sets", executor);
  if (queries) check_point_sets(*queries, "queries", executor);
  const neighbors::BoundedSearch search{
      sets.size(), queries ? std::optional(queries->size()) : std::nullopt, k, "sets"};
  search.check();
  if (search.queries == 0) return {static_cast<std::size_t>(k), {}, {}};

  const neighbors::Space space(sets.points, queries ? std::optional(queries->points) : std::nullopt,
                               options.ground.metric, executor, {"sets", "queries"});
  const Costs costs{options.ground, space.norm(), shape_of(options.ground),
                    cost_unit(space, options.ground)};
  const Collection items(sets, space.points(), executor);
  std::optional<Collection> guests;
  if (queries) guests.emplace(*queries, space.queries(), executor);
  const Collection& askers = guests ? *guests : items;
  if (!options.normalize) {
    check_totals(items, "sets", items);
    if (guests) check_totals(*guests, "queries", items);
  }
  const auto make_query = [&](std::size_t query) {
    const bool is_unit = options.normalize || askers.sets().masses.empty();
    return std::make_unique<EmdQuery>(
        items, askers, query, is_unit ? 1.0L : total_of(askers.masses(query)), costs, executor);
  };
  return neighbors::nearest_by_bounds(search, make_query, executor);
}

}  // namespace lowdist
