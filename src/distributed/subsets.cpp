// The exact Hamming algorithm of Yaroslavtsev and Vadapalli (2018). Rows within distance t agree
// outside some t columns. So for t = 0, 1..., the rows are grouped by their values outside each
// such set, and each group offers Kruskal's algorithm the star around its lowest id.
#include <algorithm>
#include <bit>

#include "distributed/cells.h"
#include "distributed/methods.h"

namespace lowdist::distributed {
namespace {

/// Rows as doubles with zeros in the columns of `mask`, and then the mask itself.
Block masked(const Block& block, std::uint32_t mask) {
  const std::size_t columns = block.columns + 1;
  Block keys{
      columns, false, block.ids, std::vector<char>(block.size() * columns * sizeof(double)), {}};
  auto* out = reinterpret_cast<double*>(keys.values.data());
  const PointsView values = block.view();
  for (std::size_t row = 0; row < block.size(); ++row) {
    for (std::size_t column = 0; column < block.columns; ++column) {
      *out++ = (mask >> column & 1) != 0 ? 0.0 : values(row, column) + 0.0;  // -0 becomes 0.
    }
    *out++ = mask;
  }
  return keys;
}

/// Adds the star of each group of equal rows, and returns its hub. The ids must ascend.
Block add_stars(const Block& block, double weight, std::vector<Link>& links, Executor& executor) {
  if (block.empty()) return {};
  const neighbors::DistinctRows distinct(Rows(block.view()), executor);
  for (std::size_t row = 0; row < block.size(); ++row) {
    const Id hub = distinct.original_of(row);
    if (hub != row) links.push_back({weight, weight, block.ids[hub], block.ids[row]});
  }
  return block.select(distinct.originals());
}

std::vector<Link> links_of(const Forest& forest) {
  std::vector<Link> links;
  links.reserve(forest.edges.size());
  for (const LocalEdge& edge : forest.edges) links.push_back(forest.link(edge));
  return links;
}

/// The ids that a part owns.
struct Residents {
  std::vector<std::int64_t> ids;
  auto fields() { return std::tie(ids); }
};

/// Groups a part's own rows first, so that only one row of each group travels.
struct SendGroups {
  int distance;
  std::size_t parts;

  void operator()(Task& task) const {
    const Block block = merge_by_id(task.inbox.all<Block>());
    check_ids(block.ids);
    std::vector<Block> hubs(parts);
    std::vector<Link> links;
    for (std::uint32_t mask = 0; mask >> block.columns == 0; ++mask) {
      if (std::popcount(mask) != distance) continue;
      const Block keys = add_stars(masked(block, mask), distance, links, task.executor);
      const PointsView values = keys.view();
      for (std::size_t row = 0; row < keys.size(); ++row) {
        std::uint64_t hash = 0;
        for (std::size_t column = 0; column < keys.columns; ++column) {
          hash = mix_bits(hash + std::bit_cast<std::uint64_t>(values(row, column)));
        }
        hubs[hash % parts].add(keys, row);
      }
    }
    Forest forest;
    forest.span(std::move(links));
    task.send_each(hubs);
    task.emit(links_of(forest));
    task.emit(Residents{block.ids});
  }
};

/// Adds the stars to the forest of the lower distances.
struct JoinGroups {
  int distance;

  void operator()(Task& task) const {
    const auto before = task.inbox.one<Forest>();
    std::vector<Link> links = links_of(before);
    for (const Link& link : task.inbox.joined<Link>()) links.push_back(link);
    const Block keys = merge_by_id(task.inbox.all<Block>());
    add_stars(keys, distance, links, task.executor);
    const std::vector<std::int64_t> residents = task.inbox.one<Residents>().ids;
    Forest forest{residents,
                  {},
                  {},
                  {0.0, std::max({before.effort.points, keys.size(), residents.size()}), 0}};
    forest.span(std::move(links));
    forest.roles.assign(forest.ids.size(), {false, true});
    for (const std::int64_t id : residents) forest.roles[place_of(forest.ids, id)].own = true;
    emit_forest(task, forest);
  }
};

}  // namespace

Joined connect_by_subsets(const TreeJob& job) {
  Cluster& cluster = job.cluster;
  const std::size_t columns = job.survey.columns;
  // No distance has more subsets than this. Their keys need far less memory than an index.
  const std::size_t most_subsets = std::size_t{1} << (columns - 1);
  const std::size_t parts = job.parts_for(job.survey.rows * divide_up(most_subsets, 8));
  const Data rows = kept(cluster, send_at_random(job, parts));
  Joined joined;
  for (int distance = 0;
       distance <= static_cast<int>(columns) && joined.edges + 1 < job.survey.rows; ++distance) {
    job.executor.stage("grouping rows", distance / static_cast<double>(columns));
    std::vector<Data> inputs = {
        cluster.shuffle(apply(cluster, SendGroups{distance, parts}, {rows}), parts)};
    if (distance > 0) inputs.push_back(joined.forests);
    const Joined before = std::exchange(
        joined,
        join_forests(cluster, apply(cluster, JoinGroups{distance}, inputs), parts, job.run));
    for (const Data data : before.kept) cluster.drop(data);
  }
  cluster.drop(rows);
  return joined;
}

}  // namespace lowdist::distributed
