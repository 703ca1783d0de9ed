#include <chrono>
#include <mutex>
#include <stdexcept>

#include "neighbors/cuda/searches.h"
#include "neighbors/gpu.h"
#include "neighbors/list_prover.h"

namespace lowdist::neighbors {
namespace {

using cuda::RowSource;
using cuda::Shards;

/// The type in which the GPU holds both the points and the queries.
Rows::Type common_type(const Space& space) {
  const bool has_doubles = space.queries().count > 0 && space.queries().type == Rows::Type::float64;
  return has_doubles ? Rows::Type::float64 : space.points().type;
}

class GpuIndex final : public Index {
 public:
  GpuIndex(const Space& space, std::span<const Id> member_rows, const RunOptions& options,
           Executor& executor)
      : space_(space),
        workshop_({space.norm(), space.points(), member_rows, common_type(space), true,
                   options.seed, executor},
                  space.points(), options.memory,
                  member_rows.size() * std::max(member_rows.size(), space.queries().count)),
        members_(shards_of(space.points(), member_rows, member_rows.size())),
        guests_(shards_of(space.queries(), sketch::points_of({0, space.queries().count}),
                          member_rows.size())) {
    rows_ = placed_rows(members_, executor);
    guest_rows_ = placed_rows(guests_, executor);
    labels_ = own_labels_ = SharedArray(sketch::points_of({0, members()}));
  }

  [[nodiscard]] double key(Id first, Id second) const override {
    return kernels::row_key(space_.norm(), source(first), row(first), source(second), row(second));
  }

  [[nodiscard]] bool gains_from_slack() const override { return false; }
  void set_labels(std::span<const Id> labels, Executor& /*executor*/) override { labels_ = labels; }
  /// Cores only raise weights, so scans and floors that ignore them are still right.
  void set_cores(std::span<const double> /*cores*/, Executor& /*executor*/) override {}

  void scan(std::span<const Id> queries, Visitor& visitor, Executor& executor) const override {
    scan_from(queries, 0, visitor, executor);
  }

  [[nodiscard]] std::size_t batch_size() const override { return std::size_t{1} << 16; }

  void scan_batch(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                  Executor& executor) const override {
    std::unique_lock turn(mutex_, std::defer_lock);
    while (!turn.try_lock_for(std::chrono::milliseconds(20))) executor.poll();
    const cuda::GpuScope scope(gpu_);
    Executor serial({.threads = 1, .progress = [&](std::string_view, double) { executor.poll(); }});
    scan_from(queries, first_slot, visitor, serial);
  }

  void cheapest(const WeightedRequest&, std::span<Offer>, Executor&) const override {
    throw std::logic_error("an index on a GPU takes no weights");
  }

 private:
  Shards shards_of(const Rows& rows, std::span<const Id> ids, std::size_t member_count) {
    const auto source = RowSource::on_host(rows, common_type(space_));
    const std::size_t size = workshop_.shard_size(source, member_count + space_.queries().count);
    return {workshop_, source, ids, size, cuda::Order::scrambled};
  }

  static SharedArray<Id> placed_rows(Shards& shards, Executor& executor) {
    for (std::size_t shard = shards.count(); shard-- > 0;) {
      static_cast<void>(shards.load(shard, executor));
    }
    Buffer<Id> rows(shards.size());
    executor.for_each(rows.size(), kLightBlock,
                      [&](std::size_t point) { rows[point] = shards.row(static_cast<Id>(point)); });
    return SharedArray(std::move(rows));
  }

  [[nodiscard]] const Rows& source(Id point) const {
    return point < members() ? space_.points() : space_.queries();
  }

  bool shortlist(const ListRequest& request, ListProver& prover,
                 Executor& executor) const override {
    const auto first = static_cast<Id>(request.guests ? members() : 0);
    const auto submit = [&](Id query, std::span<Neighbor> list) {
      const bool is_full = list.size() == request.length;
      prover.submit(first + query, list,
                    is_full ? Reach{list.back().key, list.back().row} : Reach{});
    };
    cuda::list_nearest(workshop_, request.guests ? guests_ : members_, members_, request.length,
                       submit, executor);
    return true;
  }

  void scan_from(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                 Executor& executor) const {
    const auto scan_side = [&](Shards& side, std::span<const Id> asking, std::size_t first_point) {
      std::vector<Id> points(asking.size());
      std::vector<Id> labels(asking.size());
      for (std::size_t slot = 0; const Id query : asking) {
        points[slot] = static_cast<Id>(query - first_point);
        labels[slot++] = query < labels_.size() ? labels_[query] : query;
      }
      cuda::scan_members(workshop_, side, members_, {points, first_slot, labels, labels_}, visitor,
                         executor);
      first_slot += asking.size();
    };
    const auto first_guest = std::ranges::lower_bound(queries, members());
    scan_side(members_, {queries.begin(), first_guest}, 0);
    scan_side(guests_, {first_guest, queries.end()}, members());
  }

  const Space& space_;
  int gpu_ = cuda::current_gpu();
  mutable std::timed_mutex mutex_;
  mutable cuda::Workshop workshop_;
  mutable Shards members_;
  mutable Shards guests_;
  SharedArray<Id> own_labels_;
  std::span<const Id> labels_;
};

}  // namespace

std::unique_ptr<Index> build_gpu_index(const Space& space, std::span<const Id> member_rows,
                                       const RunOptions& options, Executor& executor) {
  return std::make_unique<GpuIndex>(space, member_rows, options, executor);
}

}  // namespace lowdist::neighbors
