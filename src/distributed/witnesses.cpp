#include "distributed/witnesses.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "neighbors/index.h"

namespace lowdist::distributed {
namespace {

/// The most that k permitted picks can carry, if every row of a group had that group's load.
std::int64_t heaviest_picks(std::span<const std::int64_t> loads, std::span<const Quota> quotas,
                            std::int64_t k) {
  std::vector<std::size_t> order(loads.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t group) { return loads[group]; });
  for (const Quota& quota : quotas) k -= quota.least;
  std::int64_t total = 0;
  for (const std::size_t group : order) {
    const std::int64_t extra = std::min(k, quotas[group].most - quotas[group].least);
    total += (quotas[group].least + extra) * loads[group];
    k -= extra;
  }
  return total;
}

/// Sorts by key, and drops each load that its group has reached before.
void keep_records(std::vector<Load>& found, std::size_t groups) {
  std::ranges::sort(found, {}, [](const Load& next) { return std::pair(next.key, -next.load); });
  std::vector<std::int64_t> records(groups);
  std::erase_if(found, [&](const Load& next) {
    return std::exchange(records[next.group], std::max(records[next.group], next.load)) >=
           next.load;
  });
}

/// The key at which picks could first carry a witness's weight. `found` ascends by key.
double refuted_below(const Witnesses& witnesses, std::size_t number, std::span<const Load> found) {
  const std::vector<std::int64_t>& weights = witnesses.sets[number].weights;
  const std::int64_t weight = std::reduce(weights.begin(), weights.end());
  std::vector<std::int64_t> loads(witnesses.quotas.size());
  for (const Load& next : found) {
    if (next.witness != number || next.load <= loads[next.group]) continue;
    loads[next.group] = next.load;
    if (heaviest_picks(loads, witnesses.quotas, witnesses.k) >= weight) return next.key;
  }
  return kInfinity;
}

/// Follows each group's record loads for one witness, as the rows of a block go by.
class LoadRecords final : public neighbors::Visitor {
 public:
  LoadRecords(const Witnesses& witnesses, std::size_t number, const neighbors::Index& index,
              double reach)
      : witnesses_(witnesses),
        number_(number),
        index_(index),
        widest_(reach),
        reach_(reach),
        reached_(witnesses.quotas.size()) {}

  [[nodiscard]] neighbors::Reach reach(std::size_t /*slot*/) const override { return {reach_}; }
  void visit(std::size_t slot, Id point, double key) override {
    if (key <= reach_)
      near_[slot].emplace_back(key, witnesses_.sets[number_].weights[index_.row(point)]);
  }

  /// Takes in the row that was scanned in `slot`.
  void add(std::size_t slot, std::size_t group) {
    Near& near = near_[slot];
    if (may_set_record(near, reached_[group])) {
      std::ranges::sort(near);
      std::int64_t load = 0;
      for (const auto& [key, weight] : near)
        found_.push_back({number_, group, load += weight, key});
      if (found_.size() > 2 * kept_) settle();
    }
    near.clear();
  }

  /// Once this block alone could carry the witness, farther keys cannot matter.
  std::span<const Load> settle() {
    keep_records(found_, reached_.size());
    reach_ = std::min(reach_, refuted_below(witnesses_, number_, found_));
    std::erase_if(found_, [&](const Load& next) { return next.key > reach_; });
    kept_ = std::max<std::size_t>(found_.size(), 1024);
    return found_;
  }

 private:
  static constexpr std::size_t kRings = 64;
  using Rings = std::array<std::int64_t, kRings>;
  using Near = std::vector<std::pair<double, std::int64_t>>;

  /// Spares most rows the sort: one sets no record if, out to each ring of keys, it has no more
  /// than an earlier row had inside that ring.
  bool may_set_record(const Near& near, Rings& reached) const {
    if (near.empty()) return false;
    Rings loads{};
    for (const auto& [key, weight] : near) {
      loads[key < widest_ ? static_cast<std::size_t>(key / widest_ * (kRings - 1)) : kRings - 1] +=
          weight;
    }
    std::partial_sum(loads.begin(), loads.end(), loads.begin());
    if (loads[0] == 0 &&
        std::equal(loads.begin() + 1, loads.end(), reached.begin(), std::less_equal()))
      return false;
    std::ranges::transform(reached, loads, reached.begin(), std::ranges::max);
    return true;
  }

  const Witnesses& witnesses_;
  std::size_t number_;
  const neighbors::Index& index_;
  double widest_;
  double reach_;
  std::vector<Rings> reached_;  ///< For each group.
  std::array<Near, neighbors::kScanBatch> near_;
  std::vector<Load> found_;
  std::size_t kept_ = 0;
};

}  // namespace

std::vector<Load> Witnesses::loads(const Geometry& geometry, const Block& block, Task& task) const {
  std::vector<Load> found;
  for (std::size_t number = 0; number < sets.size(); ++number) {
    const Block& rows = sets[number].rows;
    const neighbors::Space space = geometry.open(rows, task.executor, &block);
    std::vector<Id> ids(rows.size() + block.size());
    std::iota(ids.begin(), ids.end(), 0);
    const auto index = neighbors::build_index(space, std::span(ids).first(rows.size()), 1, task.run,
                                              task.executor);
    LoadRecords records(*this, number, *index, space.largest_key_within(most_radius));
    // Guests are numbered by place. Taking them in strides finds the records early.
    constexpr std::size_t kStride = 64 * neighbors::kScanBatch;
    for (std::size_t offset = 0; offset < kStride; offset += neighbors::kScanBatch) {
      for (std::size_t first = index->members() + offset; first < ids.size(); first += kStride) {
        const auto batch =
            std::span(ids).subspan(first, std::min(neighbors::kScanBatch, ids.size() - first));
        index->scan_batch(batch, 0, records, task.executor);
        for (std::size_t slot = 0; slot < batch.size(); ++slot)
          records.add(slot, block.group(index->row(batch[slot])));
      }
    }
    std::ranges::copy(records.settle(), std::back_inserter(found));
  }
  return found;
}

double Witnesses::bound(const Geometry& geometry, std::vector<Load> found,
                        Executor& executor) const {
  std::ranges::sort(found, {}, &Load::key);
  double best = 0.0;
  for (std::size_t number = 0; number < sets.size(); ++number) {
    const double key = refuted_below(*this, number, found);
    best =
        std::max(best, key == kInfinity ? most_radius
                                        : geometry.open(sets[number].rows, executor).distance(key));
  }
  return best;
}

}  // namespace lowdist::distributed
