#include "neighbors/neighbor_table.h"

#include <algorithm>
#include <vector>

#include "core/fail.h"

namespace lowdist::neighbors {
namespace {

/// Lists the first `count` rows of the given originals and their copies, by key and then by row.
void expand_copies(std::span<const Neighbor> originals, const DistinctRows& distinct,
                   std::size_t count, std::vector<Neighbor>& rows) {
  for (const Neighbor& original : originals) {
    if (rows.size() >= count && original.key > rows.back().key) break;
    Id row = original.row;
    for (std::size_t taken = 0; taken < count && row != kNoId; ++taken) {
      rows.push_back({original.key, original.point, row});
      row = distinct.next_copy(row);
    }
  }
  std::sort(rows.begin(), rows.end());
}

}  // namespace

void refuse_short_list() { fail("the index is damaged: it cannot find its own rows"); }

NeighborTable::NeighborTable(const Space& space, const Index& index, const DistinctRows& distinct,
                             std::size_t k)
    : space_(space), index_(index), distinct_(distinct), guests_(index.guests() > 0) {
  const std::size_t cells = k * (guests_ ? index.guests() : space.points().count);
  table_ = {k, result_vector<double>(cells), result_vector<std::int64_t>(cells)};
}

void NeighborTable::write_list(const NeighborList& list) {
  const Id own_row = index_.row(list.query);
  if (!distinct_.has_copies()) return write(own_row, list.neighbors);
  thread_local std::vector<Neighbor> rows;
  rows.clear();
  const Neighbor own{0.0, list.query, own_row};
  if (!guests_) expand_copies({&own, 1}, distinct_, table_.k + 1, rows);
  expand_copies(list.neighbors, distinct_, table_.k + (guests_ ? 0 : 1), rows);
  for (Id row = own_row; row != kNoId; row = guests_ ? kNoId : distinct_.next_copy(row)) {
    write(row, rows);
  }
}

void NeighborTable::write(Id row, std::span<const Neighbor> list) {
  const std::size_t k = table_.k;
  if (list.size() < k) refuse_short_list();
  double* distances = &table_.distances[row * k];
  std::int64_t* rows = &table_.rows[row * k];
  std::size_t filled = 0;
  for (const Neighbor* neighbor = list.data(); filled < k; ++neighbor) {
    if (!guests_ && neighbor->row == row) continue;
    const double distance = distances[filled] = space_.distance(neighbor->key);
    // Different keys can round to one distance.
    std::size_t place = filled++;
    for (; place > 0 && distances[place - 1] == distance && rows[place - 1] > neighbor->row;
         --place) {
      rows[place] = rows[place - 1];
    }
    rows[place] = neighbor->row;
  }
}

}  // namespace lowdist::neighbors
