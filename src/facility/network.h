#pragma once

#include <bit>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "facility/model.h"
#include "facility/tiles.h"
#include "neighbors/index.h"
#include "neighbors/length_table.h"

namespace lowdist::facility {

/// Clients and sites in one index, each numbered so that near ones have near numbers. Client j is
/// lane j % kLanes of tile j / kLanes. It borrows its arguments.
class Network {
 public:
  Network(const Demand& demand, const Sites& sites, std::size_t typical_length,
          const Context& context);
  /// Of some of the sites of a network with a table, which it shares.
  Network(Network whole, std::span<const Id> site_rows);

  /// Stores every pair's key, and drops the index.
  void tabulate(const Sites& sites);

  [[nodiscard]] const Demand& demand() const { return demand_; }
  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] const neighbors::Space& space() const { return space_; }
  /// A line for each client and a column for each site. Null if the index serves.
  [[nodiscard]] const neighbors::LengthTable* table() const { return table_.get(); }
  [[nodiscard]] const neighbors::Index& index() const { return *index_; }
  [[nodiscard]] std::size_t sites() const { return site_rows_.size(); }
  [[nodiscard]] std::size_t clients() const { return client_rows_.size(); }
  [[nodiscard]] std::size_t tiles() const { return divide_up(clients(), kLanes); }
  [[nodiscard]] Id site_row(Id site) const { return site_rows_[site]; }
  [[nodiscard]] Id client_row(std::size_t client) const { return client_rows_[client]; }
  [[nodiscard]] double weight(std::size_t client) const { return weights_[client]; }

  /// Costs are in this unit, which keeps them within float's range, and are rounded down.
  [[nodiscard]] double unit() const { return unit_; }
  [[nodiscard]] double opening_cost(Id site) const { return opening_costs_[site]; }
  [[nodiscard]] const float* opening_costs() const { return opening_costs_.data(); }
  /// With the client's weight.
  [[nodiscard]] float ceiling(std::size_t client) const;

  /// What a unit of weight pays at a key, and a key beyond which it pays more than `cost`.
  [[nodiscard]] double cost_at(double key) const {
    return raised(space_.distance(key), demand_.power);
  }
  [[nodiscard]] double key_beyond(double cost) const;

  /// The load of each site, with no tiles and in the demand's own units. Radii are by row.
  [[nodiscard]] std::vector<double> loads(std::span<const double> radii) const;

 private:
  class LoadVisitor;

  void number_sites(const Sites& sites, std::vector<Id> rows);

  const Demand& demand_;
  Context context_;
  neighbors::Space space_;
  std::shared_ptr<const neighbors::Index> index_;
  std::shared_ptr<const neighbors::LengthTable> table_;
  std::vector<Id> site_rows_;
  std::vector<Id> client_rows_;
  std::vector<Id> guests_;
  std::vector<double> weights_;
  std::vector<float> opening_costs_;
  double unit_ = 1.0;
};

/// Sums for each site, to which parallel tasks add in an order that no thread count changes. The
/// work is cut into a few fixed *chunks*, each with sums of its own.
class SiteSums {
 public:
  SiteSums(std::size_t sites, std::size_t items, std::size_t least_chunk);

  /// Calls `add(item, sums)` for every item.
  template <class Add>
  void collect(Executor& executor, const Add& add) {
    executor.for_blocks(items_, chunk_, [&](std::size_t begin, std::size_t end) {
      double* sums = &sums_[begin / chunk_ * sites_];
      for (std::size_t item = begin; item < end; ++item) {
        if (item % 256 == 255) executor.poll();
        add(item, sums);
      }
    });
  }

  /// Promises that the items are these tiles, so that `take` can skip most chunks. Call it again
  /// when they have grown.
  void follow(std::span<const Tile> tiles);

  /// Returns a site's sum and clears it.
  double take(Id site) {
    double sum = 0.0;
    for (unsigned chunks = chunks_of_[site]; chunks != 0; chunks &= chunks - 1) {
      sum += std::exchange(sums_[std::countr_zero(chunks) * sites_ + site], 0.0);
    }
    return sum;
  }

 private:
  static constexpr std::size_t kMostChunks = 16;

  std::size_t sites_;
  std::size_t items_;
  std::size_t chunk_;
  Buffer<double> sums_;
  std::vector<std::uint16_t> chunks_of_;
  std::vector<std::size_t> rows_followed_;
};

}  // namespace lowdist::facility
