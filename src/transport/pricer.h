#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/buffer.h"
#include "core/executor.h"
#include "lowdist/transport.h"
#include "neighbors/index.h"
#include "transport/solution.h"

namespace lowdist::transport {

using neighbors::CostShape;
using neighbors::Offer;

/// Every cost, with a line for each node of one side. Lines are aligned, and are padded to whole
/// vectors with infinite costs.
struct CostTable {
  std::size_t lines = 0;
  std::size_t width = 0;
  Buffer<double> costs;

  [[nodiscard]] const double* line(std::size_t node) const { return &costs[node * width]; }
};

/// Knows the cost of every arc from a source to a sink. Each side numbers its own nodes.
class Pricer {
 public:
  virtual ~Pricer() = default;

  [[nodiscard]] virtual double cost(Id source, Id sink) const = 0;
  /// By source, if there is one.
  [[nodiscard]] virtual const CostTable* table() const { return nullptr; }

  /// For each node of `side`, an OfferList of the nodes of the other side, whose totals are their
  /// costs less their `potentials`. The lists last until the next call.
  virtual std::span<const Offer> cheapest(std::size_t side, std::span<const double> potentials,
                                          std::span<const double> limits, std::size_t length) = 0;
};

/// Two checked sets, each as the queries against the other, and the costs between them.
class Geometry {
 public:
  Geometry(PointsView first, PointsView second, Metric metric, CostShape shape, Executor& executor);

  /// The space in which `side` asks.
  [[nodiscard]] const neighbors::Space& space(std::size_t side) const { return spaces_[side]; }
  [[nodiscard]] const Rows& points(std::size_t side) const { return spaces_[side].queries(); }
  [[nodiscard]] Norm norm() const { return spaces_[0].norm(); }
  [[nodiscard]] CostShape shape() const { return shape_; }
  [[nodiscard]] double cost(Id first_row, Id second_row) const;

 private:
  Sides<neighbors::Space> spaces_;
  CostShape shape_;
};

[[nodiscard]] CostShape shape_of(GroundCost ground);

/// What a cost of 1 in `space` is in the input's terms. It may be beyond the range of a double.
[[nodiscard]] long double cost_unit(const neighbors::Space& space, GroundCost ground);

/// Throws Error if a cost or a potential is too large for a double.
[[nodiscard]] double finite_cost(long double value);

/// Prices the given rows, which are distinct, by a table if they are few and else by the proximity
/// layer. It borrows all its arguments.
std::unique_ptr<Pricer> make_pricer(const Geometry& geometry, Sides<std::span<const Id>> rows,
                                    const RunOptions& run, Executor& executor);

/// Holds every cost.
std::unique_ptr<Pricer> make_table_pricer(Norm norm, CostShape shape, Sides<Rows> points,
                                          Sides<std::span<const Id>> rows);

}  // namespace lowdist::transport
