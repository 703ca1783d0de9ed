#include "graph/live_forest.h"

#include "core/fail.h"
#include "graph/adjacency.h"

namespace lowdist::graph {

void LiveForest::Neighbours::add(CountedEdge edge, const EdgeCounts& list) {
  if (links_.size() + 2 > kNoId) fail("connected takes 2^31 listed edges at most. Use components");
  for (const auto& [from, to] : {std::pair(edge.low, edge.high), {edge.high, edge.low}}) {
    links_.push_back({to, heads_[from], &list});
    heads_[from] = static_cast<Id>(links_.size() - 1);
  }
}

template <class Visit>
bool LiveForest::Neighbours::any(Id vertex, const Visit& visit) {
  for (Id* place = &heads_[vertex]; *place != kNoId;) {
    Link& link = links_[*place];
    if (link.list->count(counted_edge(vertex, link.to)) == 0) {
      *place = link.next;
    } else if (visit(link.to)) {
      return true;
    } else {
      place = &link.next;
    }
  }
  return false;
}

LiveForest::LiveForest(const EdgeLayers& layers, std::span<const Edge> forest,
                       std::vector<std::int64_t> labels, Executor& executor)
    : layers_(layers),
      labels_(std::move(labels)),
      next_label_(std::ssize(labels_)),
      in_forest_(labels_.size()),
      listed_(labels_.size()),
      in_side_(labels_.size()) {
  std::size_t step = 0;
  for (const auto [low, high] : forest) {
    poll_at(++step, executor);
    add_branch({static_cast<Id>(low), static_cast<Id>(high)});
  }
  for (const auto& [label, layer] : layers) {
    for (const CountedEdge& edge : layer.list().slots()) {
      poll_at(++step, executor);
      if (edge.count != 0) listed_.add(edge, layer.list());
    }
  }
  first_size_ = labels_.size() + in_forest_.size() + listed_.size();
}

bool LiveForest::worth_keeping(std::size_t updates) const {
  return work_ + 4 * updates <= first_size_ + 4 &&
         in_forest_.size() + listed_.size() <= 2 * first_size_;
}

void LiveForest::add_branch(CountedEdge edge) {
  branches_.add({edge.low, edge.high, 1});
  in_forest_.add(edge, branches_);
}

bool LiveForest::follow(CountedEdge edge, const EdgeLayer& layer) {
  work_ += 4;
  if (edge.count == 0) return true;
  const std::int64_t listed = layer.list().count(edge);
  if (listed < 0) return false;
  if (listed == edge.count) listed_.add(edge, layer.list());
  if (edge.count < 0 && listed == 0 && branches_.count(edge) != 0) {
    branches_.add({edge.low, edge.high, -1});
  } else if (labels_[edge.low] == labels_[edge.high]) {
    return true;
  }

  std::size_t steps = 8;
  while (!collect_tree(edge.low, steps) && !collect_tree(edge.high, steps)) steps *= 4;
  const std::optional<CountedEdge> out = edge_out_of_side();
  if (!out || out->count < 0) return false;
  if (out->count > 0) add_branch(*out);
  const std::int64_t label =
      out->count > 0 ? labels_[in_side_[out->low] ? out->high : out->low] : next_label_++;
  for (const Id member : side_) labels_[member] = label;
  return true;
}

bool LiveForest::collect_tree(Id vertex, std::size_t steps) {
  for (const Id member : side_) in_side_[member] = false;
  side_.clear();
  const std::size_t limit = work_ + steps;
  const auto reach = [&](Id next) {
    if (!in_side_[next]) side_.push_back(next);
    in_side_[next] = true;
    return ++work_ > limit;
  };
  reach(vertex);
  for (std::size_t place = 0; place < side_.size();) {
    if (in_forest_.any(side_[place++], reach)) return false;
  }
  return true;
}

std::optional<CountedEdge> LiveForest::edge_out_of_side() {
  std::vector<CountedEdge> found;
  for (const Id member : side_) {
    const auto leaves = [&](Id other) {
      ++work_;
      if (!in_side_[other]) found.push_back(counted_edge(member, other, 1));
      return !found.empty();
    };
    if (listed_.any(member, leaves)) return found[0];
  }
  const auto is_member = [&](Id vertex) -> bool { return in_side_[vertex]; };
  for (const auto& [label, layer] : layers_) {
    const CutTables* tables = layer.tables();
    if (tables == nullptr) continue;
    for (std::size_t round = 0; tables->sample_cut(side_, is_member, round, found);) {
      if (!found.empty()) return found[0];
      if (++round == tables->shape().rounds) return std::nullopt;
    }
  }
  return CountedEdge{};
}

}  // namespace lowdist::graph
