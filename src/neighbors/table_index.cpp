#include "neighbors/table_index.h"

#include <algorithm>
#include <vector>

#include "neighbors/list_prover.h"
#include "sketch/cells.h"

namespace lowdist::neighbors {
namespace {

LengthTable table_for(const Space& space, std::span<const Id> member_rows, Executor& executor) {
  const Rows& guests = space.queries();
  if (guests.count == 0) return {space, space.points(), member_rows, member_rows, true, executor};
  return {space, guests, sketch::points_of({0, guests.count}), member_rows, false, executor};
}

}  // namespace

TableIndex::TableIndex(const Space& space, std::span<const Id> member_rows, Executor& executor)
    : space_(space),
      first_query_(static_cast<Id>(space.queries().count == 0 ? 0 : member_rows.size())),
      table_(table_for(space, member_rows, executor)) {
  rows_ = SharedArray(std::vector(member_rows.begin(), member_rows.end()));
  guest_rows_ = SharedArray(sketch::points_of({0, space.queries().count}));
}

double TableIndex::key(Id first, Id second) const {
  return kernels::row_key(space_.norm(), source(first), row(first), source(second), row(second));
}

bool TableIndex::shortlist(const ListRequest& request, ListProver& prover,
                           Executor& executor) const {
  if (request.guests != (guests() > 0)) return false;
  const std::size_t length = std::max(request.length, request.proven);
  const auto list_block = [&](std::size_t begin, std::size_t end) {
    std::vector<Neighbor> list;
    for (std::size_t line = begin; line < end; ++line) {
      const auto query = static_cast<Id>(first_query_ + line);
      list.clear();
      table_.nearest(line, length + 2, kInfinity, [&](Id point, double bound) {
        if (point != query) list.push_back({bound, point, row(point)});
      });
      std::sort(list.begin(), list.end());
      const Reach floor = list.size() > length ? floor_under(list[length].key) : Reach{};
      list.resize(std::min(list.size(), length));
      for (Neighbor& neighbor : list) neighbor.key = key(query, neighbor.point);
      prover.submit(query, list, floor);
    }
  };
  executor.for_tracked_blocks(request.guests ? guests() : members(), kScanBatch, 1.0, list_block);
  return true;
}

void TableIndex::scan_batch(std::span<const Id> queries, std::size_t first_slot, Visitor& visitor,
                            Executor& executor) const {
  std::vector<std::pair<double, Id>> near;
  for (std::size_t slot = first_slot; const Id query : queries) {
    executor.poll();
    near.clear();
    double reach = visitor.reach(slot).weight;
    double floor = kInfinity;
    for (Id point = visitor.first_member(); point < members(); ++point) {
      if (label(point) == label(query)) continue;
      const double bound = query < first_query_ ? 0.0 : table_.key(query - first_query_, point);
      const double weight = weight_of(bound, cores_, query, point);
      floor = std::min(floor, weight);
      if (weight <= reach) near.emplace_back(weight, point);
    }
    // The likeliest goes first, so that the reach falls before the rest are tried.
    if (!near.empty()) std::iter_swap(near.begin(), std::ranges::min_element(near));
    for (const auto& [weight, point] : near) {
      if (weight > reach) continue;
      visitor.visit(slot, point, key(query, point));
      reach = visitor.reach(slot).weight;
    }
    visitor.finish(slot++, floor);
  }
}

void TableIndex::cheapest(const WeightedRequest& request, std::span<Offer> lists,
                          Executor& executor) const {
  executor.for_each(guests(), kScanBatch, [&](std::size_t guest) {
    OfferList list(request, lists, guest);
    for (Id point = 0; point < members(); ++point) {
      const double weight = request.weights[row(point)];
      const double least =
          request.shape == CostShape::key ? table_.key(guest, point) : table_.length(guest, point);
      if (least + weight >= list.limit()) continue;
      list.offer(cost_of(request.shape, key(static_cast<Id>(members() + guest), point)), weight,
                 row(point));
    }
  });
}

}  // namespace lowdist::neighbors
