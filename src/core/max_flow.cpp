#include "core/max_flow.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace lowdist {

Id MaxFlow::add_node() {
  first_arcs_.push_back(kNoId);
  return static_cast<Id>(first_arcs_.size() - 1);
}

std::size_t MaxFlow::add_edge(Id from, Id to, std::int64_t capacity) {
  const auto arc = static_cast<Id>(arcs_.size());
  arcs_.push_back({to, std::exchange(first_arcs_[from], arc), capacity});
  arcs_.push_back({from, std::exchange(first_arcs_[to], arc + 1), 0});
  return arc / 2;
}

void MaxFlow::measure_depths(Id source) {
  depths_.assign(first_arcs_.size(), kNoId);
  depths_[source] = 0;
  std::vector<Id> queue = {source};
  for (std::size_t head = 0; head < queue.size(); ++head) {
    for (Id arc = first_arcs_[queue[head]]; arc != kNoId; arc = arcs_[arc].next) {
      if (arcs_[arc].room == 0 || is_reached(arcs_[arc].to)) continue;
      depths_[arcs_[arc].to] = depths_[queue[head]] + 1;
      queue.push_back(arcs_[arc].to);
    }
  }
}

std::int64_t MaxFlow::push_blocking(Id source, Id sink) {
  std::vector<Id> untried = first_arcs_;
  std::vector<Id> path;
  std::int64_t total = 0;
  for (;;) {
    const Id node = path.empty() ? source : arcs_[path.back()].to;
    if (node == sink) {
      std::int64_t amount = std::numeric_limits<std::int64_t>::max();
      for (const Id arc : path) amount = std::min(amount, arcs_[arc].room);
      for (const Id arc : path) {
        arcs_[arc].room -= amount;
        arcs_[arc ^ 1].room += amount;
      }
      total += amount;
      path.clear();
      continue;
    }
    Id& arc = untried[node];
    while (arc != kNoId && (arcs_[arc].room == 0 || depths_[arcs_[arc].to] != depths_[node] + 1)) {
      arc = arcs_[arc].next;
    }
    if (arc != kNoId) {
      path.push_back(arc);
    } else if (path.empty()) {
      return total;
    } else {
      depths_[node] = kNoId;
      path.pop_back();
    }
  }
}

std::int64_t MaxFlow::push(Id source, Id sink, Executor& executor) {
  std::int64_t total = 0;
  for (measure_depths(source); is_reached(sink); measure_depths(source)) {
    executor.poll();
    total += push_blocking(source, sink);
  }
  return total;
}

}  // namespace lowdist
