// Works in rounds. Each screens all rows against the sites that are new, and takes the farthest
// rows as a pool. The pool alone then serves picks, until a row outside it could be the farthest.
#include "neighbors/cuda/gpu_traversal.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "neighbors/cuda/sifter.h"

namespace lowdist::cuda {
namespace {

class GpuTraversal final : public neighbors::Traversal {
 public:
  GpuTraversal(Workshop& workshop, const RowSource& source, Shards& all, std::size_t shard_size,
               Executor& executor)
      : workshop_(workshop),
        source_(source),
        all_(all),
        shard_size_(shard_size),
        executor_(executor),
        keys_(std::vector(all.size(), kInfinity)),
        numbers_(sketch::points_of({0, all.size()})),
        ranked_keys_(all.size()),
        ranked_rows_(all.size()),
        places_in_pool_(all.size(), kNoId) {}

  void add(Id site) override {
    new_sites_.push_back(site);
    if (!top_) return;
    if (places_in_pool_[site] == kNoId) return top_.reset();
    top_ = add_site(
        workshop_.frames().norm(),
        {pool_.view(), ranked_rows_.data(), ranked_keys_.data(), first_outside_.key, parts_.data()},
        places_in_pool_[site]);
  }

  void bar(std::span<const Id> rows) override {
    if (rows.empty()) return;
    std::vector<double> keys = keys_.to_vector();
    for (const Id row : rows) keys[row] = -1.0;
    keys_.write(keys);
    top_.reset();
  }

  neighbors::NearRow farthest() override {
    executor_.poll();
    if (!top_ || (first_outside_.beats(*top_) && first_outside_.key > 0.0)) start_round();
    return top_->key > 0.0 ? neighbors::NearRow{top_->key, top_->row}
                           : neighbors::NearRow{0.0, kNoId};
  }

 private:
  static constexpr std::size_t kLeastPool = 4096;

  void start_round() {
    pool_ = {};
    resize_pool();
    screen_new_sites();
    workshop_.sorter.rank(keys_.data(), numbers_.data(), all_.size(), ranked_keys_.data(),
                          ranked_rows_.data());
    const auto ranked = [&](std::size_t rank) {
      return Farthest{ranked_keys_.to_vector(rank, 1)[0], ranked_rows_.to_vector(rank, 1)[0]};
    };
    const std::size_t size = std::min({pool_size_, shard_size_, all_.size()});
    top_ = ranked(0);
    first_outside_ = size < all_.size() ? ranked(size) : Farthest{0.0, kNoId};
    for (const Id row : pool_rows_) places_in_pool_[row] = kNoId;
    pool_rows_ = ranked_rows_.to_vector(0, size);
    for (Id place = 0; place < size; ++place) places_in_pool_[pool_rows_[place]] = place;
    pool_ = source_.fetch(pool_rows_, executor_);
  }

  /// A round costs about as much as keys for all rows, and a pick as keys for the pool.
  void resize_pool() {
    if (pool_rows_.empty()) return;
    const std::size_t keys_in_picks = new_sites_.size() * pool_size_;
    if (keys_in_picks < all_.size()) pool_size_ *= 2;
    if (keys_in_picks > 8 * all_.size()) pool_size_ = std::max(pool_size_ / 2, kLeastPool);
  }

  void screen_new_sites() {
    if (new_sites_.empty()) return;
    Shards sites(workshop_, source_, new_sites_, shard_size_, Order::scrambled);
    for (std::size_t index = 0; index < all_.count(); ++index) {
      const sketch::Range rows = all_.points(index);
      double* keys = keys_.data() + rows.begin;
      if (!sifter_) {
        sifter_.emplace(workshop_, all_.load(index, executor_), sketch::points_of({0, rows.size()}),
                        keys);
      }
      const auto take = [&](const Sifter::Piece& /*part*/, std::size_t count) {
        lower_reaches(sifter_->with_keys(count), keys);
      };
      // A new site is nearest to a row about as often as each earlier one was.
      const Sifter::Pace pace{.first_stage = 2 * earlier_sites_ + 2, .growth = 3};
      for (std::size_t shard = 0; shard < sites.count(); ++shard) {
        sifter_->meet(*sites.load(shard, executor_), {}, pace,
                      [&](const Sifter::Piece& piece, double /*done*/) {
                        sifter_->drain(piece, executor_, take);
                      });
      }
      if (all_.count() > 1) sifter_.reset();
    }
    earlier_sites_ += new_sites_.size();
    new_sites_.clear();
  }

  Workshop& workshop_;
  const RowSource& source_;
  Shards& all_;
  std::size_t shard_size_;
  Executor& executor_;
  std::optional<Sifter> sifter_;

  std::size_t earlier_sites_ = 0;
  std::vector<Id> new_sites_;
  DeviceArray<double> keys_;  ///< To the earlier sites, by row; negative for a barred one.
  DeviceArray<Id> numbers_;
  /// The pool is the head of these two, and its keys include the new sites.
  DeviceArray<double> ranked_keys_;
  DeviceArray<Id> ranked_rows_;

  std::size_t pool_size_ = kLeastPool;
  std::vector<Id> pool_rows_;
  std::vector<Id> places_in_pool_;
  DeviceRows pool_;
  DeviceArray<Farthest> parts_{kPoolParts};
  std::optional<Farthest> top_;  ///< Of the pool, if that is up to date.
  Farthest first_outside_{};
};

}  // namespace

std::unique_ptr<neighbors::Traversal> traverse_on_gpu(Workshop& workshop, const RowSource& source,
                                                      Shards& all, std::size_t shard_size,
                                                      Executor& executor) {
  return std::make_unique<GpuTraversal>(workshop, source, all, shard_size, executor);
}

}  // namespace lowdist::cuda
