#include <algorithm>
#include <vector>

#include "core/buffer.h"
#include "neighbors/cuda/searches.h"
#include "neighbors/cuda/sifter.h"

namespace lowdist::cuda {
namespace {

using neighbors::Neighbor;

/// The lists of a batch of queries, which stay on the GPU until they are complete.
class Lists {
 public:
  Lists(Workshop& workshop, std::size_t length, std::size_t most_slots)
      : workshop_(workshop),
        entries_(most_slots * length),
        reaches_(most_slots),
        chains_(most_slots),
        links_(workshop.capacity()),
        fetched_(entries_.size()),
        heaps_{entries_.data(), length, 0, reaches_.data(), chains_.data()} {}

  /// Calls `report` with the share of the work that is done.
  void fill(const std::shared_ptr<const Shard>& queries, sketch::Range places, Shards& members,
            std::size_t first_shard, Executor& executor,
            const std::function<void(double)>& report) {
    heaps_.slots = places.size();
    clear_heaps(heaps_);
    Sifter sifter(workshop_, queries, sketch::points_of(places), reaches_.data());
    for (std::size_t turn = 0; turn < members.count(); ++turn) {
      const auto shard = members.load((first_shard + turn) % members.count(), executor);
      const auto take = [&](const Sifter::Piece& /*part*/, std::size_t count) {
        add_to_heaps(heaps_, {sifter.with_keys(count), links_.data(), shard->rows.data(),
                              shard->first_point, shard == queries ? sifter.places() : nullptr});
      };
      sifter.meet(
          *shard, {}, {.first_stage = 2 * heaps_.length + 2, .growth = 2},
          [&](const Sifter::Piece& piece, double done) {
            report((static_cast<double>(turn) + done) / static_cast<double>(members.count()));
            sifter.drain(piece, executor, take);
          });
    }
  }

  void deliver(Id first_query, const NearestSink& sink, Executor& executor) {
    const std::size_t length = heaps_.length;
    entries_.read(fetched_.slice(0, heaps_.slots * length));
    executor.for_blocks(
        heaps_.slots, block_for(8 * length), [&](std::size_t begin, std::size_t end) {
          std::vector<Neighbor> list;
          for (std::size_t slot = begin; slot < end; ++slot) {
            list.clear();
            for (const auto& [key, point, row] : fetched_.slice(slot * length, length)) {
              if (point != kNoId) list.push_back({key, point, row});
            }
            std::sort(list.begin(), list.end());
            sink(static_cast<Id>(first_query + slot), list);
          }
        });
  }

 private:
  Workshop& workshop_;
  DeviceArray<Listed> entries_;
  DeviceArray<double> reaches_;
  DeviceArray<Id> chains_;
  DeviceArray<Id> links_;
  Buffer<Listed> fetched_;
  Heaps heaps_;
};

}  // namespace

void list_nearest(Workshop& workshop, Shards& queries, Shards& members, std::size_t length,
                  const NearestSink& sink, Executor& executor) {
  // With this many queries, a stage's survivors fit as a rule.
  const std::size_t batch =
      std::clamp<std::size_t>(workshop.capacity() / (4 * length + 32), 1, queries.points(0).size());
  Lists lists(workshop, length, batch);
  for (std::size_t index = 0; index < queries.count(); ++index) {
    const auto shard = queries.load(index, executor);
    for (std::size_t first = 0; first < shard->size(); first += batch) {
      const sketch::Range places{first, std::min(first + batch, shard->size())};
      const auto first_query = static_cast<Id>(shard->first_point + first);
      lists.fill(shard, places, members, index, executor, [&](double done) {
        const double listed = first_query + done * static_cast<double>(places.size());
        executor.stage("finding neighbours", listed / static_cast<double>(queries.size()));
      });
      lists.deliver(first_query, sink, executor);
    }
  }
}

}  // namespace lowdist::cuda
