// A cell's centroid stands for its clients with an error of second order in the cell's size.
#include <algorithm>
#include <cmath>
#include <queue>

#include "core/sort_unique.h"
#include "facility/box_load.h"
#include "facility/pricing.h"
#include "facility/strategies.h"
#include "lowdist/knn.h"

namespace lowdist::facility {
namespace {

/// Splits clients in two at their centroid, always in the cell that costs most to serve from there.
class Cells {
 public:
  Cells(const Demand& demand, Executor& executor)
      : demand_(demand),
        executor_(executor),
        space_(demand.points, std::nullopt, demand.metric, executor),
        dims_(space_.points().dims),
        rows_(demand.clients()),
        values_(rows_.size() * (dims_ + 1)) {
    const double heaviest = std::ranges::max(demand.weights);
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      space_.points().read(rows_[index], client(index));
      client(index)[dims_] = std::max(demand.weights[rows_[index]] / heaviest, 0x1p-500);
    }
    cells_.push_back(measured(0, rows_.size()));
  }

  void split_into(std::size_t count) {
    while (cells_.size() < count && cells_.front().cost > 0.0) {
      executor_.poll();
      std::pop_heap(cells_.begin(), cells_.end());
      Cell& cell = cells_.back();
      const std::size_t middle = partition(cell);
      if (middle == cell.begin || middle == cell.end) {
        cell.cost = 0.0;
      } else {
        const Cell upper = measured(middle, cell.end);
        cell = measured(cell.begin, middle);
        std::push_heap(cells_.begin(), cells_.end());
        cells_.push_back(upper);
      }
      std::push_heap(cells_.begin(), cells_.end());
    }
  }

  [[nodiscard]] Places centroids() const {
    Places places(demand_.points.columns());
    for (const Cell& cell : cells_) add_place(places, cell.centroid, space_, demand_.metric);
    return places;
  }

  /// With each cell's total weight and mean ceiling.
  [[nodiscard]] Demand demand_at(const Places& centroids) const {
    Demand coarse = demand_.moved_to(centroids.view());
    for (const Cell& cell : cells_) {
      double weight = 0.0;
      double ceilings = 0.0;
      for (const Id row : rows_of(cell)) {
        weight += demand_.weights[row];
        ceilings += demand_.weights[row] * demand_.ceiling(row);
      }
      coarse.weights.push_back(weight);
      if (!demand_.ceilings.empty()) coarse.ceilings.push_back(ceilings / weight);
    }
    return coarse;
  }

  /// Each client takes its cell's radius, or its own ceiling if the cell is at its ceiling.
  [[nodiscard]] std::vector<double> spread(const Demand& coarse,
                                           std::span<const double> cell_radii) const {
    std::vector<double> radii(demand_.weights.size());
    for (std::size_t index = 0; index < cell_radii.size(); ++index) {
      const double part = cell_radii[index] / coarse.ceiling(index);
      const double radius = cell_radii[index] + inner_cost(index);
      for (const Id row : rows_of(cells_[index])) {
        const double ceiling = demand_.ceiling(row) * (1.0 - 0x1p-30);
        radii[row] = part > 0.98 ? part * ceiling : std::min(radius, ceiling);
      }
    }
    return radii;
  }

 private:
  struct Cell {
    friend bool operator<(const Cell& first, const Cell& second) {
      return first.cost < second.cost;
    }

    std::size_t begin;
    std::size_t end;
    double cost = 0.0;
    double variance = 0.0;
    std::size_t widest = 0;
    Coordinates centroid{};
  };

  /// A squared distance to a cell's clients passes that to its centroid by their variance.
  [[nodiscard]] double inner_cost(std::size_t index) const {
    return demand_.power == 2 ? std::ldexp(cells_[index].variance, -2 * space_.exponent()) : 0.0;
  }

  /// Its coordinates, and then its weight.
  double* client(std::size_t index) { return &values_[index * (dims_ + 1)]; }

  [[nodiscard]] std::span<const Id> rows_of(const Cell& cell) const {
    return std::span(rows_).subspan(cell.begin, cell.end - cell.begin);
  }

  Cell measured(std::size_t begin, std::size_t end) {
    Cell cell{begin, end};
    double weight = 0.0;
    double widest_variance = 0.0;
    for (std::size_t dim = 0; dim < dims_; ++dim) {
      const double origin = client(begin)[dim];
      double sum = 0.0;
      double squares = 0.0;
      weight = 0.0;
      for (std::size_t index = begin; index < end; ++index) {
        const double shift = client(index)[dim] - origin;
        weight += client(index)[dims_];
        sum += client(index)[dims_] * shift;
        squares += client(index)[dims_] * shift * shift;
      }
      cell.centroid[dim] = origin + sum / weight;
      const double spread = std::max(squares / weight - std::pow(sum / weight, 2), 0.0);
      cell.variance += spread;
      if (spread > widest_variance) cell.widest = dim;
      widest_variance = std::max(widest_variance, spread);
    }
    cell.cost = weight * (demand_.power == 2 ? cell.variance : std::sqrt(cell.variance));
    return cell;
  }

  /// Swaps every client, so that there is no branch to mispredict.
  std::size_t partition(const Cell& cell) {
    std::size_t middle = cell.begin;
    for (std::size_t index = cell.begin; index < cell.end; ++index) {
      const bool is_below = client(index)[cell.widest] < cell.centroid[cell.widest];
      for (std::size_t dim = 0; dim <= dims_; ++dim)
        std::swap(client(index)[dim], client(middle)[dim]);
      std::swap(rows_[index], rows_[middle]);
      middle += is_below ? 1 : 0;
    }
    return middle;
  }

  const Demand& demand_;
  Executor& executor_;
  neighbors::Space space_;
  std::size_t dims_;
  std::vector<Id> rows_;
  Buffer<double> values_;
  std::vector<Cell> cells_;  ///< A heap.
};

/// The centroids themselves for centres anywhere, and else the site nearest to each.
Sites sites_near(const Demand& coarse, const Sites& sites, const Context& context) {
  if (sites.anywhere) return {coarse.points, coarse.clients(), sites.costs, true};
  Places places(coarse.points.columns());
  for (const Id row : sites.rows) places.add(sites.points, row);
  Sites near{sites.points, {}, sites.costs};
  for (const std::int64_t index :
       knn(places.view(), coarse.points, 1, {coarse.metric, context.run}).rows) {
    near.rows.push_back(sites.rows[static_cast<std::size_t>(index)]);
  }
  sort_unique(near.rows);
  return near;
}

}  // namespace

Solution solve_by_cells(const Demand& demand, const Sites& sites, double centers, std::size_t cells,
                        double eps, const Context& context) {
  Cells parts(demand, context.executor);
  const std::size_t clients = demand.clients().size();
  Solution best(demand.points.columns());
  // Of `eps`, what the cells' own problem may use up. Each failure leaves it less.
  double share = 0.7;
  for (Stall stall(1, eps); 2 * cells < clients; cells *= 4, share *= 0.6) {
    context.executor.stage("grouping rows");
    parts.split_into(cells);
    const Places centroids = parts.centroids();
    const Demand coarse = parts.demand_at(centroids);
    Solution solution =
        generate_sites(coarse, sites_near(coarse, sites, context), centers, share * eps, context);
    const double coarse_gap = solution.gap();
    const DualWitness& witness = solution.bound.witness;
    // Shrinking squared radii loses about twice the boxes' tolerance.
    const double tolerance = std::max(
        std::max({0.7 * (eps - coarse_gap), eps / 4.0, coarse_gap / 4.0}) / demand.power, 5e-5);
    Pricing pricing = price_by_boxes(demand, sites, parts.spread(coarse, witness.radii),
                                     witness.price, {tolerance, eps}, context);
    solution.bound = std::move(pricing.bound);
    finish(solution, demand, sites, std::max(eps, 1e-4), context);
    keep_better(best, std::move(solution));
    // Smaller cells cannot close the gap of the coarse problem itself, or that of the boxes.
    const bool may_gain =
        best.gap() > std::max(eps, 1.5 * coarse_gap) && pricing.tolerance == tolerance;
    if (!may_gain || stall.after(best.gap())) return best;
  }
  keep_better(best, generate_sites(demand, sites, centers, eps, context));
  return best;
}

}  // namespace lowdist::facility
