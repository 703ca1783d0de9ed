#include <optional>

#include "neighbors/cuda/gpu_traversal.h"
#include "neighbors/cuda/searches.h"
#include "neighbors/gpu.h"

namespace lowdist::neighbors {
namespace {

using cuda::Order;

/// All rows share one frame, since sites come from everywhere and are too few to fill cells.
class OneFrameSweep final : public GpuSweep {
 public:
  OneFrameSweep(const Space& space, const std::optional<Rows>& resident, const RunOptions& options,
                Executor& executor)
      : scope_(resident ? cuda::gpu_holding(resident->data).value_or(0) : cuda::current_gpu()),
        executor_(executor),
        rows_(sketch::points_of({0, resident.value_or(space.points()).count})),
        workshop_({space.norm(), space.points(), std::span(rows_).first(space.points().count),
                   space.points().type, false, options.seed, executor},
                  space.points(), options.memory, kSurvivorsPerRow * rows_.size()),
        source_(resident ? cuda::RowSource::on_gpu(*resident)
                         : cuda::RowSource::on_host(space.points(), space.points().type)),
        // A scan among nearly all rows codes them a second time.
        shard_size_(workshop_.shard_size(source_, 2 * rows_.size())) {
    if (!resident && shard_size_ >= rows_.size()) {
      uploaded_ = source_.fetch(rows_, executor);
      source_ = cuda::RowSource::on_gpu(uploaded_.view().stored);
    }
    all_.emplace(shards_of(rows_, Order::given));
  }

  std::unique_ptr<Traversal> start_traversal() override {
    return cuda::traverse_on_gpu(workshop_, source_, *all_, shard_size_, executor_);
  }

  void scan(std::span<const Id> sites, Among among, Visitor& visitor) override {
    cuda::Shards queries = shards_of(sites, Order::given);
    cuda::Shards some = shards_of(among.value_or(std::span<const Id>()), Order::given);
    const std::vector<Id> points = sketch::points_of({0, sites.size()});
    cuda::scan_members(workshop_, queries, among ? some : *all_,
                       {.points = points, .names = among.value_or(rows_)}, visitor, executor_);
  }

  void nearest_sites(std::span<const Id> sites, Among among, std::span<Nearest> nearest) override {
    cuda::Shards members = shards_of(sites, Order::scrambled);
    cuda::Shards some = shards_of(among.value_or(std::span<const Id>()), Order::given);
    cuda::Shards& queries = among ? some : *all_;
    const auto note = [&](Id query, std::span<Neighbor> list) {
      nearest[queries.row(query)] = {list[0].key, members.position(list[0].point)};
    };
    if (queries.size() > 0) cuda::list_nearest(workshop_, queries, members, 1, note, executor_);
  }

 private:
  static constexpr std::size_t kSurvivorsPerRow = 36;

  cuda::Shards shards_of(std::span<const Id> rows, Order order) {
    return {workshop_, source_, rows, shard_size_, order};
  }

  cuda::GpuScope scope_;
  Executor& executor_;
  std::vector<Id> rows_;
  cuda::Workshop workshop_;
  cuda::RowSource source_;
  std::size_t shard_size_;
  cuda::DeviceRows uploaded_;
  std::optional<cuda::Shards> all_;
};

}  // namespace

std::unique_ptr<GpuSweep> start_gpu_sweep(const Space& space, const std::optional<Rows>& resident,
                                          const RunOptions& options, Executor& executor) {
  return std::make_unique<OneFrameSweep>(space, resident, options, executor);
}

}  // namespace lowdist::neighbors
