// Cuts. Each part finds the components of its own edges, and the driver joins those that share a
// vertex.
#include <algorithm>
#include <limits>
#include <numeric>

#include "distributed/methods.h"
#include "linkage/tree_options.h"

namespace lowdist::distributed {
namespace {

constexpr std::int64_t kLastId = std::numeric_limits<std::int64_t>::max();
constexpr Link kBeforeAll{-1.0, 0.0, 0, 0};
constexpr Link kAfterAll{kInfinity, 0.0, 0, 0};

/// How many of a part's edges come no later than `last`.
std::size_t count_up_to(const Forest& forest, const Link& last) {
  return std::partition_point(forest.edges.begin(), forest.edges.end(),
                              [&](const LocalEdge& edge) { return !(last < forest.link(edge)); }) -
         forest.edges.begin();
}

/// An edge that stands for itself and the `stride - 1` of its part just above it.
struct Rung {
  Link link;
  std::size_t stride;
};

struct Window {
  std::size_t above;
  std::size_t stride;
};

/// Samples the edges after `floor`, up to and including `ceiling`.
struct SampleEdges {
  Link floor;
  Link ceiling;

  void operator()(Task& task) const {
    const auto forest = task.inbox.one<Forest>();
    const std::size_t first = count_up_to(forest, floor);
    const std::size_t end = count_up_to(forest, ceiling);
    const std::size_t stride = (end - first) / kLongestListed + 1;
    std::vector<Rung> rungs;
    for (std::size_t depth = stride; depth <= end - first; depth += stride) {
      rungs.push_back({forest.link(forest.edges[end - depth]), stride});
    }
    task.emit(Window{forest.edges.size() - end, stride});
    task.emit(rungs);
  }
};

/// The edges that have `rank - 1` and `rank` edges above them. Both must exist.
std::pair<Link, Link> edges_around(Cluster& cluster, const Tree& tree, std::size_t rank) {
  if (rank < tree.longest.size()) return {tree.longest[rank - 1], tree.longest[rank]};
  // Each pass narrows the window about 500 times.
  for (SampleEdges window{kBeforeAll, kAfterAll};;) {
    const Collected samples(cluster, apply(cluster, window, {tree.pieces}));
    std::vector<Rung> rungs = samples->joined<Rung>();
    std::ranges::sort(rungs, [](const Rung& x, const Rung& y) { return y.link < x.link; });
    std::size_t above = 0;
    std::size_t doubt = 0;
    for (const Window& part : samples->all<Window>()) {
      above += part.above;
      doubt += part.stride - 1;
    }
    if (doubt == 0) return {rungs[rank - 1 - above].link, rungs[rank - above].link};
    for (const Rung& rung : rungs) {
      above += rung.stride;  // From this to this plus the doubt, edges are no lower than the rung.
      if (above + doubt <= rank) window.ceiling = rung.link;
      if (above <= rank + 1) continue;
      window.floor = rung.link;
      break;
    }
  }
}

struct Component {
  std::int64_t least_id;
  std::int64_t own_rows;
};

/// A part's components under the edges up to `last`. Those with a shared vertex come first.
struct Components {
  Components(const Forest& forest, const Link& last) : of_vertex(forest.ids.size(), kNoId) {
    UnionFind sets(forest.ids.size());
    for (const LocalEdge& edge : std::span(forest.edges).first(count_up_to(forest, last))) {
      unite(sets, edge.low, edge.high);
    }
    std::vector<Id> of_root(forest.ids.size(), kNoId);
    for (const bool shared : {true, false}) {
      linked = list.size();
      for (Id vertex = 0; vertex < of_vertex.size(); ++vertex) {
        const Role role = forest.roles[vertex];
        if (role.shared != shared) continue;
        const Id root = sets.find(vertex);
        if (!role.own && sets.size(root) == 1) continue;
        if (of_root[root] == kNoId) {
          of_root[root] = static_cast<Id>(list.size());
          list.push_back({kLastId, 0});
        }
        Component& component = list[of_vertex[vertex] = of_root[root]];
        component.least_id = std::min(component.least_id, forest.ids[vertex]);
        component.own_rows += role.own ? 1 : 0;
      }
    }
  }

  std::vector<Id> of_vertex;  ///< kNoId for another part's vertex that has no edge here.
  std::vector<Component> list;
  std::size_t linked = 0;
};

struct ComponentReport {
  std::vector<Component> listed;  ///< The linked ones, or all.
  std::size_t unlisted = 0;
  std::vector<std::int64_t> shared_ids;
  std::vector<Id> shared_components;

  auto fields() { return std::tie(listed, unlisted, shared_ids, shared_components); }
};

struct ReportComponents {
  Link last;
  bool list_all;

  void operator()(Task& task) const {
    const auto forest = task.inbox.one<Forest>();
    const Components components(forest, last);
    ComponentReport report{
        components.list, list_all ? 0 : components.list.size() - components.linked, {}, {}};
    report.listed.resize(report.listed.size() - report.unlisted);
    for (Id vertex = 0; vertex < forest.ids.size(); ++vertex) {
      if (!forest.roles[vertex].shared || components.of_vertex[vertex] == kNoId) continue;
      report.shared_ids.push_back(forest.ids[vertex]);
      report.shared_components.push_back(components.of_vertex[vertex]);
    }
    task.emit(report);
  }
};

struct ListLabels {
  Link last;
  std::vector<std::vector<Id>> listed;       ///< For each part, its listed components' labels.
  std::vector<std::int64_t> first_unlisted;  ///< For each part, where its other labels start.

  auto fields() { return std::tie(last, listed, first_unlisted); }

  void operator()(Task& task) const {
    const auto forest = task.inbox.one<Forest>();
    const Components components(forest, last);
    const std::vector<Id>& labels = listed[task.part];
    Columns table;
    for (Id vertex = 0; vertex < forest.ids.size(); ++vertex) {
      if (!forest.roles[vertex].own) continue;
      const Id component = components.of_vertex[vertex];
      table.first.push_back(forest.ids[vertex]);
      table.second.push_back(component < labels.size()
                                 ? std::int64_t{labels[component]}
                                 : first_unlisted[task.part] +
                                       (component - static_cast<Id>(labels.size())));
    }
    task.emit_table(table);
  }
};

/// Joins all parts' listed components, numbered part after part, through their shared vertices.
UnionFind link_components(const std::vector<ComponentReport>& reports, std::size_t count) {
  std::size_t shared = 0;
  for (const ComponentReport& report : reports) shared += report.shared_ids.size();
  UnionFind sets(count);
  Numbering number(shared);
  std::vector<Id> first_seen_in;
  Id offset = 0;
  for (const ComponentReport& report : reports) {
    for (std::size_t index = 0; index < report.shared_ids.size(); ++index) {
      const Id component = offset + report.shared_components[index];
      const Id vertex = number(report.shared_ids[index]);
      if (vertex == first_seen_in.size()) first_seen_in.push_back(component);
      unite(sets, component, first_seen_in[vertex]);
    }
    offset += static_cast<Id>(report.listed.size());
  }
  return sets;
}

Cut cut_after(Cluster& cluster, const Tree& tree, const Link& last, std::size_t clusters,
              std::size_t most_ordered) {
  const ReportComponents step{last, clusters <= most_ordered};
  const auto reports =
      Collected(cluster, apply(cluster, step, {tree.pieces}))->all<ComponentReport>();
  std::vector<Component> all;
  for (const ComponentReport& report : reports)
    all.insert(all.end(), report.listed.begin(), report.listed.end());
  UnionFind sets = link_components(reports, all.size());

  Cut cut;
  cut.clusters = clusters;
  std::vector<Id> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Id component) { return all[component].least_id; });
  std::vector<Id> labels(all.size(), kNoId);
  for (const Id component : order) {
    Id& label = labels[sets.find(component)];
    if (label == kNoId) {
      label = static_cast<Id>(cut.sizes.size());
      cut.sizes.push_back(0);
    }
    cut.sizes[label] += all[component].own_rows;
  }

  ListLabels list{last, {}, {static_cast<std::int64_t>(cut.sizes.size())}};
  Id component = 0;
  for (const ComponentReport& report : reports) {
    for (Id& label : list.listed.emplace_back(report.listed.size()))
      label = labels[sets.find(component++)];
    list.first_unlisted.push_back(list.first_unlisted.back() +
                                  static_cast<std::int64_t>(report.unlisted));
  }
  if (!step.list_all) cut.sizes.clear();
  cut.labels = apply(cluster, list, {tree.pieces});
  return cut;
}

}  // namespace

Cut cut_into(Cluster& cluster, const Tree& tree, std::int64_t clusters, std::size_t most_ordered) {
  check_cluster_count(clusters, tree.rows);
  const auto count = static_cast<std::size_t>(clusters);
  if (count == tree.rows) return cut_after(cluster, tree, kBeforeAll, count, most_ordered);
  const auto [first_left_out, last] =
      count == 1 ? std::pair(kAfterAll, tree.longest[0]) : edges_around(cluster, tree, count - 1);
  Cut cut = cut_after(cluster, tree, last, count, most_ordered);
  cut.tied = first_left_out.weight == last.weight;
  cut.height = last.weight;
  return cut;
}

Cut cut_at(Cluster& cluster, const Tree& tree, double distance, std::size_t most_ordered) {
  check_cut_distance(distance);
  const Link last{distance, kInfinity, kLastId, kLastId};
  auto above = static_cast<std::size_t>(
      std::ranges::count_if(tree.longest, [&](const Link& link) { return last < link; }));
  if (above == kLongestListed) {
    above = 0;
    const Collected samples(cluster, apply(cluster, SampleEdges{last, last}, {tree.pieces}));
    for (const Window& part : samples->all<Window>()) above += part.above;
  }
  return cut_after(cluster, tree, last, above + 1, most_ordered);
}

}  // namespace lowdist::distributed
