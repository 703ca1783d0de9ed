// The traversal for many dimensions or few picks.
#include "neighbors/traversal.h"

#include <algorithm>
#include <vector>

#include "core/random.h"

namespace lowdist::neighbors {
namespace {

constexpr double kBarred = -1.0;

/// Works in rounds. Each sets a floor, and brings every row either up to date or below the floor,
/// in parallel. The few that stay above form a heap, which serves picks until it is empty.
class PoolTraversal final : public Traversal {
 public:
  explicit PoolTraversal(Balls& balls)
      : sweep_(balls.sweep()), executor_(balls.executor()), nearest_(balls.rows()) {
    executor_.for_each(nearest_.size(), kLightBlock, [&](std::size_t row) { nearest_[row] = {}; });
    const std::size_t pool = std::max(kLeastPool, nearest_.size() / 256);
    if (nearest_.size() <= 2 * pool) return;
    Random random(0, 0);
    sample_.resize(nearest_.size() * kSampleHits / pool);
    for (std::size_t index = 0; index < sample_.size(); ++index) {
      sample_[index] = static_cast<Id>(random.stratified(index, sample_.size(), nearest_.size()));
    }
  }

  void add(Id site) override { sweep_.add(sites_, site); }

  void bar(std::span<const Id> rows) override {
    for (const Id row : rows) nearest_[row].key = kBarred;
  }

  [[nodiscard]] std::optional<std::size_t> pairs() const override { return pairs_seen(nearest_); }

  NearRow farthest() override {
    for (;;) {
      while (!pool_.empty()) {
        if (is_fresh(pool_.front())) return pool_.front();
        refresh_top();
      }
      if (floor_ == kLeastFloor) return {0.0, kNoId};
      start_round();
    }
  }

 private:
  static constexpr std::size_t kLeastPool = 2048;
  static constexpr std::size_t kSampleHits = 16;
  static constexpr double kLeastFloor = std::numeric_limits<double>::denorm_min();

  static bool is_nearer(const NearRow& first, const NearRow& second) {
    return first.key < second.key || (first.key == second.key && first.row > second.row);
  }

  [[nodiscard]] bool is_fresh(const NearRow& entry) const {
    return nearest_[entry.row].seen == sites_.rows().size() && nearest_[entry.row].key == entry.key;
  }

  /// The kernel takes eight rows for the price of one.
  void refresh_top() {
    Id batch[8];
    std::size_t size = 0;
    for (; size < std::size(batch) && !pool_.empty(); pool_.pop_back()) {
      std::pop_heap(pool_.begin(), pool_.end(), is_nearer);
      batch[size++] = pool_.back().row;
    }
    sweep_.approach({batch, size}, sites_, floor_, nearest_.slice(0, nearest_.size()), executor_);
    for (const Id row : std::span(batch, size)) {
      if (nearest_[row].key < floor_) continue;
      pool_.push_back({nearest_[row].key, row});
      std::push_heap(pool_.begin(), pool_.end(), is_nearer);
    }
  }

  /// Returns those of `count` rows that are still above `floor` once they have seen every site.
  template <class RowAt>
  std::vector<NearRow> lower_to(double floor, std::size_t count, std::size_t block,
                                const RowAt& row_at) {
    std::vector<std::vector<NearRow>> parts(divide_up(count, block));
    executor_.for_blocks(count, block, [&](std::size_t begin, std::size_t end) {
      std::vector<Id> high(end - begin + 1);
      std::size_t size = 0;
      for (std::size_t index = begin; index < end; ++index) {
        high[size] = row_at(index);
        size += nearest_[high[size]].key >= floor ? 1 : 0;
      }
      for (std::size_t first = 0; first < size; first += sweep_.block()) {
        const std::span<const Id> batch(&high[first], std::min(sweep_.block(), size - first));
        sweep_.approach(batch, sites_, floor, nearest_.slice(0, nearest_.size()), executor_);
        for (const Id row : batch) {
          if (nearest_[row].key >= floor) parts[begin / block].push_back({nearest_[row].key, row});
        }
      }
    });
    std::vector<NearRow> all;
    for (const auto& part : parts) all.insert(all.end(), part.begin(), part.end());
    return all;
  }

  void start_round() {
    std::vector<NearRow> sample = lower_to(kLeastFloor, sample_.size(), sweep_.block(),
                                           [&](std::size_t index) { return sample_[index]; });
    floor_ = kLeastFloor;
    if (sample.size() > kSampleHits) {
      const auto cut = sample.end() - kSampleHits;
      std::nth_element(sample.begin(), cut, sample.end());
      floor_ = cut->key;
    }
    pool_ = lower_to(floor_, nearest_.size(), 16 * sweep_.block(),
                     [](std::size_t index) { return static_cast<Id>(index); });
    std::make_heap(pool_.begin(), pool_.end(), is_nearer);
  }

  const Sweep& sweep_;
  Executor& executor_;
  Sweep::Sites sites_;
  Buffer<Nearest> nearest_;
  std::vector<Id>
      sample_;  ///< Kept up to date, to tell what floor leaves a pool of the right size.
  std::vector<NearRow> pool_;
  double floor_ = kInfinity;
};

}  // namespace

std::unique_ptr<Traversal> start_traversal(Balls& balls, std::size_t picks) {
  if (balls.gpu() != nullptr) return balls.gpu()->start_traversal();
  // Buckets prune less with each dimension, and must first be built.
  constexpr std::size_t kLeastPicks[kMaxBucketDims + 1] = {0,   32,   32,   32,   64,
                                                           256, 1024, 4096, 16384};
  const Space& space = balls.space();
  const std::size_t dims = space.points().dims;
  if (space.norm() != Norm::hamming && dims <= kMaxBucketDims && picks >= kLeastPicks[dims]) {
    return traverse_buckets(space, balls.executor());
  }
  return std::make_unique<PoolTraversal>(balls);
}

}  // namespace lowdist::neighbors
