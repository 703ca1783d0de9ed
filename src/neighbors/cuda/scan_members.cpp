#include <algorithm>
#include <bit>
#include <vector>

#include "core/buffer.h"
#include "neighbors/cuda/searches.h"
#include "neighbors/cuda/sifter.h"

namespace lowdist::cuda {
namespace {

using sketch::Range;

/// One shard's queries against all members. The visitor, on the processor, sets the reaches.
class Scan {
 public:
  Scan(Workshop& workshop, std::shared_ptr<const Shard> queries, std::span<const Id> places,
       const ScanRequest& request, neighbors::Visitor& visitor, Executor& executor)
      : workshop_(workshop),
        request_(request),
        visitor_(visitor),
        executor_(executor),
        reaches_(places.size()),
        device_reaches_(places.size()),
        sifter_(workshop, std::move(queries), places, device_reaches_.data()) {
    if (!is_labelled()) return;
    query_labels_ = DeviceArray<Id>(request.query_labels);
    likeliest_ = DeviceArray<Likeliest>(std::vector(places.size(), kNoneLikely));
    earlier_likeliest_ = DeviceArray<Likeliest>(places.size());
    shown_.assign(places.size(), kNoId);
  }

  void meet(const Shard& members) {
    first_member_ = members.first_point;
    const Sifter::Pace pace{
        .first_stage = kTileMembers, .growth = 4, .first_point = visitor_.first_member()};
    sifter_.meet(members, is_labelled() ? labels_for(members) : SiftLabels{}, pace,
                 [&](const Sifter::Piece& piece, double /*done*/) { work_on(piece); });
  }

  void finish() {
    if (!is_labelled()) return;
    const std::vector<Likeliest> likeliest = likeliest_.to_vector();
    const double to_key = (1.0 - 0x1p-20) / workshop_.frames().key_scale();
    executor_.for_each(likeliest.size(), kLightBlock, [&](std::size_t slot) {
      const double floor = std::bit_cast<float>(static_cast<std::uint32_t>(likeliest[slot] >> 32));
      // A query with a negative reach was left out, so nothing is known of it.
      visitor_.finish(request_.first_slot + slot, reaches_[slot] < 0.0 ? 0.0 : floor * to_key);
    });
  }

 private:
  [[nodiscard]] bool is_labelled() const { return !request_.member_labels.empty(); }

  SiftLabels labels_for(const Shard& members) {
    const auto labels = request_.member_labels.subspan(members.first_point, members.size());
    std::vector<Id> of_cells(members.starts.size() - 1, kNoId);
    for (std::size_t cell = 0; cell < of_cells.size(); ++cell) {
      const auto own = labels.first(members.starts[cell + 1]).subspan(members.starts[cell]);
      const bool is_mixed = std::ranges::adjacent_find(own, std::not_equal_to()) != own.end();
      if (!own.empty() && !is_mixed) of_cells[cell] = own[0];
    }
    member_labels_ = DeviceArray<Id>(labels);
    cell_labels_ = DeviceArray<Id>(of_cells);
    return {query_labels_.data(), member_labels_.data(), cell_labels_.data(), likeliest_.data()};
  }

  void work_on(const Sifter::Piece& piece) {
    const Range slots = sifter_.slots(piece);
    executor_.poll();
    update_reaches(slots);
    if (is_labelled()) {
      copy_bytes(earlier_likeliest_.data() + slots.begin, likeliest_.data() + slots.begin,
                 slots.size() * sizeof(Likeliest));
      const std::size_t few = 2 * slots.size() + 4 * kLightBlock;
      if (const auto count = sifter_.sift(piece, few)) return show(*count);
      // A flood, as when a query first meets another label. One member may cut its reach short.
      show_likeliest(slots);
      update_reaches(slots);
    }
    sifter_.drain(piece, executor_, [&](const Sifter::Piece& part, std::size_t count) {
      show(count);
      if (part.legs.end < piece.legs.end) update_reaches(sifter_.slots(part));
    });
  }

  void update_reaches(Range slots) {
    executor_.for_each(slots.size(), kLightBlock, [&](std::size_t index) {
      const std::size_t slot = slots.begin + index;
      reaches_[slot] = visitor_.reach(request_.first_slot + slot).weight;
    });
    device_reaches_.write(reaches_.slice(slots.begin, slots.size()), slots.begin);
  }

  /// Shows each query the likeliest member that the last sift found for it, if any.
  void show_likeliest(Range slots) {
    const auto earlier = earlier_likeliest_.to_vector(slots.begin, slots.size());
    const auto now = likeliest_.to_vector(slots.begin, slots.size());
    std::vector<Pair> pairs;
    for (std::size_t index = 0; index < now.size(); ++index) {
      const auto place = static_cast<Id>(now[index]);
      if (now[index] != earlier[index] && place != kNoId) {
        pairs.push_back((slots.begin + index) << 32 | place);
      }
    }
    for (std::size_t first = 0; first < pairs.size(); first += workshop_.capacity()) {
      const std::size_t count = std::min(workshop_.capacity(), pairs.size() - first);
      workshop_.pairs.write(std::span(pairs).subspan(first, count));
      show(count);
    }
    for (const Pair pair : pairs) shown_[pair >> 32] = first_member_ + static_cast<Id>(pair);
  }

  /// Shows the visitor the workshop's first pairs.
  void show(std::size_t count) {
    if (count == 0) return;
    workshop_.sorter.sort(workshop_.pairs.data(), count);
    static_cast<void>(sifter_.with_keys(count));
    Buffer<Pair> pairs(count);
    Buffer<double> keys(count);
    workshop_.pairs.read(pairs);
    workshop_.keys.read(keys);
    // One thread serves all the pairs of a slot.
    const auto slot_start = [&](std::size_t index) -> std::size_t {
      return index == 0 ? 0
                        : std::ranges::upper_bound(pairs, pairs[index - 1] | kNoId) - pairs.begin();
    };
    executor_.for_blocks(count, kLightBlock, [&](std::size_t begin, std::size_t end) {
      end = slot_start(end);
      for (std::size_t index = slot_start(begin); index < end; ++index) {
        const std::size_t slot = pairs[index] >> 32;
        const Id point = first_member_ + static_cast<Id>(pairs[index]);
        if (keys[index] > reaches_[slot] || (is_labelled() && point == shown_[slot])) continue;
        visitor_.visit(request_.first_slot + slot,
                       request_.names.empty() ? point : request_.names[point], keys[index]);
      }
    });
  }

  Workshop& workshop_;
  const ScanRequest& request_;
  neighbors::Visitor& visitor_;
  Executor& executor_;
  Buffer<double> reaches_;
  DeviceArray<double> device_reaches_;
  Sifter sifter_;
  Id first_member_ = 0;

  DeviceArray<Id> query_labels_;
  DeviceArray<Id> member_labels_;
  DeviceArray<Id> cell_labels_;
  DeviceArray<Likeliest> likeliest_;
  DeviceArray<Likeliest> earlier_likeliest_;
  std::vector<Id> shown_;  ///< The member that each query was last shown ahead of its turn.
};

}  // namespace

void scan_members(Workshop& workshop, Shards& queries, Shards& members, const ScanRequest& request,
                  neighbors::Visitor& visitor, Executor& executor) {
  std::size_t done = 0;
  for (std::size_t index = 0; index < queries.count(); ++index) {
    const Range range = queries.points(index);
    std::vector<Id> places;
    for (const Id point : request.points.subspan(done)) {
      if (point >= range.end) break;
      places.push_back(static_cast<Id>(point - range.begin));
    }
    if (places.empty()) continue;
    ScanRequest part = request;
    part.first_slot += done;
    if (!part.query_labels.empty())
      part.query_labels = part.query_labels.subspan(done, places.size());
    done += places.size();

    Scan scan(workshop, queries.load(index, executor), places, part, visitor, executor);
    const std::size_t first_shard = &queries == &members ? index : 0;
    for (std::size_t turn = 0; turn < members.count(); ++turn) {
      const std::size_t shard = (first_shard + turn) % members.count();
      if (members.points(shard).end > visitor.first_member())
        scan.meet(*members.load(shard, executor));
    }
    scan.finish();
  }
}

}  // namespace lowdist::cuda
