#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "neighbors/cuda/workshop.h"
#include "sketch/cells.h"

namespace lowdist::cuda {

/// How a cell's rows are placed.
enum class Order {
  given,
  /// So that any stretch is a fair sample, and reaches fall quickly even on sorted input.
  scrambled,
};

/// Rows on the GPU with their codes, grouped by cell.
struct Shard {
  Id first_point;          ///< The point at place 0.
  std::vector<Id> starts;  ///< Each cell's first place, and then the count.
  DeviceRows values;
  DeviceArray<Id> rows;
  DeviceArray<std::uint8_t> codes;
  DeviceArray<float> steps;
  DeviceArray<float> norms;
  DeviceArray<float> terms;
  DeviceArray<float> least_terms;
  CodesView view;

  [[nodiscard]] std::size_t size() const { return starts.back(); }
};

/// A list of rows, cut into shards that fit the GPU. A row's *point* is its shard's first position
/// in the list plus its place there.
class Shards {
 public:
  /// Borrows `workshop`. Loading a shard again gives it the same places.
  Shards(Workshop& workshop, const RowSource& source, std::span<const Id> rows,
         std::size_t shard_size, Order order);

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] std::size_t count() const { return loaded_.size(); }
  [[nodiscard]] sketch::Range points(std::size_t shard) const {
    return {shard * shard_size_, std::min((shard + 1) * shard_size_, size())};
  }

  /// The last shard stays loaded until another is needed.
  [[nodiscard]] std::shared_ptr<const Shard> load(std::size_t index, Executor& executor);

  // These two need the point's shard to have been loaded at some time.
  [[nodiscard]] Id position(Id point) const { return positions_[point]; }
  [[nodiscard]] Id row(Id point) const { return rows_[positions_[point]]; }

 private:
  [[nodiscard]] DeviceArray<std::uint64_t> place_rows(Shard& shard, Executor& executor);
  void code(Shard& shard, const DeviceArray<std::uint64_t>& assignments, Executor& executor) const;
  template <class Function>
  void for_slices(const Shard& shard, Executor& executor, const Function& function) const;

  Workshop& workshop_;
  RowSource source_;
  std::vector<Id> rows_;
  std::size_t shard_size_;
  Order order_;
  std::vector<Id> positions_;
  std::vector<std::weak_ptr<const Shard>> loaded_;
  std::shared_ptr<const Shard> last_;
};

}  // namespace lowdist::cuda
