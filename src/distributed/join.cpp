// Chooses among the open edges: by Boruvka's rounds on the cluster while they are many, and then by
// Kruskal's algorithm on the driver.
#include <algorithm>
#include <unordered_map>

#include "distributed/forest.h"

namespace lowdist::distributed {
namespace {

/// Collecting, sorting and joining one open edge takes this much of the driver's memory.
constexpr std::size_t kDriverBytesPerEdge = 256;

struct OpenEdge {
  Link link;
  /// The components that it joins, each named by one of its ids.
  std::int64_t first;
  std::int64_t second;
  std::uint32_t part;
  Id rank;

  friend bool operator<(const OpenEdge& x, const OpenEdge& y) {
    return std::tie(x.link, x.part) < std::tie(y.link, y.part);
  }
};

struct OpenEdges {
  std::vector<OpenEdge> undecided;  ///< Ascending.
  std::vector<Id> rejected;         ///< Ranks in the part's forest.
  std::size_t forest_size = 0;

  auto fields() { return std::tie(undecided, rejected, forest_size); }
};

/// Removes from ascending edges those that close a cycle, and passes them to `reject`.
template <class Reject>
void kruskal(std::vector<OpenEdge>& edges, const Reject& reject) {
  Numbering number(2 * edges.size());
  UnionFind sets(2 * edges.size());
  std::erase_if(edges, [&](const OpenEdge& edge) {
    const bool closes = !unite(sets, number(edge.first), number(edge.second));
    if (closes) reject(edge);
    return closes;
  });
}

/// Components that draw tails join one that has drawn heads, so a round makes no chains.
struct Coin {
  std::uint64_t round;
  [[nodiscard]] bool heads(std::int64_t component) const {
    return hash_of(round, component) >> 63 != 0;
  }
};

/// Each part sends each component's least edge, turned so that the component is first, to the part
/// that decides for it.
struct OfferEdges {
  Coin coin;
  std::size_t parts;

  void operator()(Task& task) const {
    const std::vector<OpenEdge> edges = task.inbox.one<OpenEdges>().undecided;
    std::vector<std::vector<OpenEdge>> offers(parts);
    Numbering number(2 * edges.size());
    Id seen = 0;
    for (OpenEdge edge : edges) {
      for (int end = 0; end < 2; ++end, std::swap(edge.first, edge.second)) {
        if (number(edge.first) < seen) continue;
        ++seen;
        if (!coin.heads(edge.first)) offers[hash_of(0, edge.first) % parts].push_back(edge);
      }
    }
    task.send_each(offers);
  }
};

/// Tells every part that has made an offer for a component which edge it takes.
struct ChooseEdges {
  Coin coin;
  std::size_t parts;

  void operator()(Task& task) const {
    std::vector<OpenEdge> offers = task.inbox.joined<OpenEdge>();
    std::ranges::sort(offers, [](const OpenEdge& x, const OpenEdge& y) {
      return x.first != y.first ? x.first < y.first : x < y;
    });
    std::vector<std::vector<OpenEdge>> choices(parts);
    const OpenEdge* best = offers.data();
    for (const OpenEdge& offer : offers) {
      if (offer.first != best->first) best = &offer;
      if (coin.heads(best->second)) choices[offer.part].push_back(*best);
    }
    task.send_each(choices);
  }
};

struct ContractEdges {
  void operator()(Task& task) const {
    auto open = task.inbox.one<OpenEdges>();
    std::unordered_map<std::int64_t, OpenEdge> choices;
    for (const OpenEdge& choice : task.inbox.joined<OpenEdge>())
      choices.emplace(choice.first, choice);
    std::vector<OpenEdge> rest;
    for (OpenEdge edge : open.undecided) {
      bool taken = false;
      for (std::int64_t* end : {&edge.first, &edge.second}) {
        const auto choice = choices.find(*end);
        if (choice == choices.end()) continue;
        taken |= choice->second.part == edge.part && choice->second.rank == edge.rank;
        *end = choice->second.second;
      }
      if (!taken) rest.push_back(edge);
    }
    kruskal(rest, [&](const OpenEdge& edge) { open.rejected.push_back(edge.rank); });
    open.undecided = std::move(rest);
    task.emit(open);
  }
};

struct EdgeCounts {
  std::size_t undecided = 0;
  std::size_t accepted = 0;
};

struct ReportEdges {
  std::size_t most;

  void operator()(Task& task) const {
    const auto [edges, rejected, forest_size] = task.inbox.one<OpenEdges>();
    task.emit(EdgeCounts{edges.size(), forest_size - edges.size() - rejected.size()});
    if (edges.size() <= most) task.emit(edges);
  }
};

struct DropRejected {
  std::vector<std::vector<Id>> rejected;  ///< By the driver, for each part.

  auto fields() { return std::tie(rejected); }

  void operator()(Task& task) const {
    auto forest = task.inbox.one<Forest>();
    const auto mark = [&](std::span<const Id> ranks) {
      for (const Id rank : ranks) forest.edges[rank].low = kNoId;
    };
    mark(rejected[task.part]);
    for (const OpenEdges& open : task.inbox.all<OpenEdges>()) mark(open.rejected);
    std::erase_if(forest.edges, [](const LocalEdge& edge) { return edge.low == kNoId; });
    task.emit(forest);
  }
};

Data boruvka_round(Cluster& cluster, Data open, Coin coin, std::size_t parts) {
  const Data offers = cluster.shuffle(apply(cluster, OfferEdges{coin, parts}, {open}), parts);
  const Data choices = cluster.shuffle(apply(cluster, ChooseEdges{coin, parts}, {offers}), parts);
  return kept(cluster, apply(cluster, ContractEdges{}, {open, choices}));
}

/// `runs` gets the undecided edges of the parts that have at most `most`.
EdgeCounts fetch_edges(Cluster& cluster, Data open, std::size_t most,
                       std::vector<std::vector<OpenEdge>>& runs) {
  const Collected reports(cluster, apply(cluster, ReportEdges{most}, {open}));
  runs = reports->all<std::vector<OpenEdge>>();
  EdgeCounts counts;
  for (const EdgeCounts& part : reports->all<EdgeCounts>()) {
    counts.undecided += part.undecided;
    counts.accepted += part.accepted;
  }
  return counts;
}

std::vector<OpenEdge> merged(std::span<std::vector<OpenEdge>> runs) {
  if (runs.size() == 1) return std::move(runs[0]);
  const std::vector<OpenEdge> first = merged(runs.first(runs.size() / 2));
  const std::vector<OpenEdge> second = merged(runs.subspan(runs.size() / 2));
  std::vector<OpenEdge> both;
  both.reserve(first.size() + second.size());
  std::merge(first.begin(), first.end(), second.begin(), second.end(), std::back_inserter(both));
  return both;
}

}  // namespace

void emit_forest(Task& task, const Forest& forest) {
  OpenEdges open{{}, {}, forest.edges.size()};
  find_open_edges(forest, [&](Id rank, Id first, Id second) {
    open.undecided.push_back({forest.link(forest.edges[rank]), forest.ids[first],
                              forest.ids[second], static_cast<std::uint32_t>(task.part), rank});
  });
  task.emit(forest);
  task.emit(open);
}

Joined join_forests(Cluster& cluster, Data forests, std::size_t parts, const RunOptions& run) {
  const std::size_t budget = std::min(run.memory / kDriverBytesPerEdge, kMaxRows);
  Data open = kept(cluster, forests);
  std::vector<std::vector<OpenEdge>> runs;
  EdgeCounts counts = fetch_edges(cluster, open, 2 * budget / parts, runs);
  for (Coin coin{1}; counts.undecided > budget; ++coin.round) {
    const Data before = std::exchange(open, boruvka_round(cluster, open, coin, parts));
    counts = fetch_edges(cluster, open, 0, runs);
    if (before != forests) cluster.drop(before);
  }
  if (runs.size() < parts) fetch_edges(cluster, open, budget, runs);

  DropRejected drop{std::vector<std::vector<Id>>(parts)};
  std::vector<OpenEdge> edges = merged(runs);
  kruskal(edges, [&](const OpenEdge& edge) { drop.rejected[edge.part].push_back(edge.rank); });
  std::vector<Data> inputs = {forests};
  if (open != forests) inputs.push_back(open);
  return {apply(cluster, drop, inputs), counts.accepted + edges.size(), inputs};
}

}  // namespace lowdist::distributed
