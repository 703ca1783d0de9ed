// Solve-and-sketch on shifted quadtrees (Andoni, Nikolov, Onak and Yaroslavtsev 2014; Yaroslavtsev
// and Vadapalli 2018). Level by level, each cell joins the components that are within its limit and
// passes up a net of its points.
//
// The R repetitions share one random shift and are spaced evenly along the diagonal, with R odd and
// above the dimension. Two rows at a distance D under side / R are then parted by at most one
// repetition along each axis, so some repetition has them in one cell of that side. Take the lowest
// such level. The nets below it have moved each row by at most the *drift*, through edges no longer
// than the limit of the level below, so the rows merge by D + 2 drift. And D is at least side / R
// of the level below. That bound holds for every shift, not just with high probability.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/fail.h"
#include "distributed/cells.h"
#include "distributed/methods.h"

namespace lowdist::distributed {
namespace {

/// The data's box has this many bits of grid positions along its longest side.
constexpr int kRootBits = 48;
/// The smallest cells are this wide, which makes the rounding of positions negligible.
constexpr int kLeastCellBits = 22;
/// More than the error in a difference of two positions, and in the spacing of the shifts.
constexpr double kGridError = 8.0;
constexpr std::size_t kMostNetSide = 4096;
constexpr std::size_t kUsualNetSize = 4096;
constexpr std::size_t kMostColumns = 5;

/// A cell's repetition, and then its place along each axis.
using CellName = std::array<std::uint64_t, kMostColumns + 1>;

struct Grid {
  std::size_t dims = 0;
  std::size_t repetitions = 0;
  std::size_t net_side = 0;  ///< A net keeps one point in each of net_side^dims boxes.
  double unit = 1.0;         ///< The length of one step of the grid.
  std::array<double, kMostColumns> origin{};
  std::array<std::uint64_t, kMostColumns> shift{};

  [[nodiscard]] std::uint64_t position(const double* point, std::size_t axis,
                                       std::size_t repetition) const {
    return static_cast<std::uint64_t>((point[axis] - origin[axis]) / unit) + shift[axis] +
           (std::uint64_t{repetition} << kRootBits) / repetitions;
  }

  /// Cells have a side of 2^bits steps, but the root is one cell whatever the shift.
  [[nodiscard]] CellName cell(const double* point, std::size_t repetition, int bits) const {
    CellName name{repetition};
    for (std::size_t axis = 0; axis < dims && bits < kRootBits; ++axis) {
      name[axis + 1] = position(point, axis, repetition) >> bits;
    }
    return name;
  }

  [[nodiscard]] std::uint64_t net_box(const double* point, std::size_t repetition, int bits) const {
    std::uint64_t box = 0;
    for (std::size_t axis = 0; axis < dims; ++axis) {
      const std::uint64_t offset = position(point, axis, repetition) % (std::uint64_t{1} << bits);
      box = box * net_side + (offset * net_side >> bits);
    }
    return box;
  }
};

std::size_t part_of(const CellName& name, std::size_t parts) {
  std::uint64_t hash = 0;
  for (std::size_t axis = 1; axis < name.size(); ++axis) hash = mix_bits(hash + name[axis]);
  return (hash % parts + name[0]) % parts;
}

/// Points on their way to a cell. Tags number their components, if some are joined already.
struct Net {
  CellName cell;
  Block points;

  auto fields() { return std::tie(cell, points); }
};

struct SendToLeaves {
  Geometry geometry;
  Grid grid;
  int bits;
  std::size_t parts;
  bool ids_are_distinct;

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    if (block.empty()) return;
    const std::vector<double> points = coordinates(geometry.open(block, task.executor));
    std::map<CellName, std::vector<Id>> cells;
    for (std::size_t repetition = 0; repetition < grid.repetitions; ++repetition) {
      for (Id row = 0; row < block.size(); ++row) {
        cells[grid.cell(&points[row * grid.dims], repetition, bits)].push_back(row);
      }
    }
    std::vector<std::vector<Net>> nets(parts);
    for (const auto& [name, rows] : cells)
      nets[part_of(name, parts)].push_back({name, block.select(rows)});
    task.send_each(nets);
    if (!ids_are_distinct) send_ids(task, block, parts);
  }
};

/// An edge is sent to the home of its lower end. If its higher end lives elsewhere, both homes
/// hear.
struct Crossing {
  std::int64_t id;
  bool is_own;
};

struct SolveLevel {
  Geometry geometry;
  Grid grid;
  Cells homes;
  int bits;
  int parent_bits;
  double limit;  ///< A key.

  auto fields() { return std::tie(geometry, grid, homes, bits, parent_bits, limit); }

  struct Outbox {
    std::vector<std::vector<Net>> nets;
    std::vector<std::vector<Link>> links;
    std::vector<std::vector<Crossing>> crossings;
  };

  void operator()(Task& task) const {
    check_ids(task);
    std::map<CellName, std::vector<Block>> cells;
    Effort effort;
    for (Net& net : task.inbox.joined<Net>()) {
      effort.points += net.points.size();
      cells[net.cell].push_back(std::move(net.points));
    }
    Outbox out;
    out.nets.resize(homes.count);
    out.links.resize(homes.count);
    out.crossings.resize(homes.count);
    for (auto& [name, children] : cells) solve(name[0], std::move(children), out, task);
    task.send_each(out.nets);
    task.send_each(out.links);
    task.send_each(out.crossings);
    task.emit(effort);
  }

  void solve(std::size_t repetition, std::vector<Block> children, Outbox& out, Task& task) const {
    double numbered = 0.0;
    for (Block& child : children) {
      for (std::size_t row = child.tags.size(); row < child.size(); ++row)
        child.tags.push_back(static_cast<double>(row));
      for (double& component : child.tags) component += numbered;
      numbered += static_cast<double>(child.size());
    }
    Block block = merge_by_id(std::move(children));
    const std::vector<double> components = std::exchange(block.tags, {});
    const std::vector<double> points = coordinates(geometry.open(block, task.executor));
    const auto point = [&](Id row) { return &points[row * grid.dims]; };

    UnionFind sets(block.size());
    const Forest tree = local_tree(block, geometry, 0.0, task);
    for (const LocalEdge& edge : tree.edges) {
      if (edge.weight > limit) break;
      if (!unite(sets, static_cast<Id>(components[edge.low]),
                 static_cast<Id>(components[edge.high])))
        continue;
      const Link link = tree.link(edge);
      const std::size_t home = homes.locate(point(edge.low), link.low);
      const std::size_t other = homes.locate(point(edge.high), link.high);
      out.links[home].push_back(link);
      if (other == home) continue;
      out.crossings[home].push_back({link.high, false});
      out.crossings[other].push_back({link.high, true});
    }
    if (bits == kRootBits) return;

    Net net{grid.cell(point(0), repetition, parent_bits), {}};
    Numbering box_number(block.size());
    Numbering component_number(block.size());
    for (Id row = 0; row < block.size(); ++row) {
      const auto box = static_cast<std::int64_t>(grid.net_box(point(row), repetition, bits));
      if (box_number(box) < net.points.size()) continue;
      net.points.add(block, row);
      net.points.tags.push_back(component_number(sets.find(static_cast<Id>(components[row]))));
    }
    out.nets[part_of(net.cell, homes.count)].push_back(std::move(net));
  }
};

struct SpanAtHome {
  double eps;

  void operator()(Task& task) const {
    const std::vector<Crossing> crossings = task.inbox.joined<Crossing>();
    Forest forest;
    for (const Crossing& crossing : crossings) forest.ids.push_back(crossing.id);
    forest.span(task.inbox.joined<Link>());
    forest.roles.resize(forest.ids.size());
    for (const auto& [id, is_own] : crossings)
      forest.roles[place_of(forest.ids, id)] = {is_own, true};
    forest.effort.eps = eps;
    for (const Effort& level : task.inbox.all<Effort>()) {
      forest.effort.points = std::max(forest.effort.points, level.points);
    }
    emit_forest(task, forest);
  }
};

/// The length of the diagonal of a unit box.
double diagonal(Metric metric, std::size_t dims) {
  if (metric == Metric::chebyshev) return 1.0;
  return metric == Metric::manhattan ? static_cast<double>(dims)
                                     : std::sqrt(static_cast<double>(dims));
}

double power(std::size_t side, std::size_t dims) {
  return std::pow(static_cast<double>(side), static_cast<double>(dims));
}

std::size_t choose_net_side(const TreeJob& job, std::size_t repetitions) {
  const std::size_t dims = job.survey.columns;
  if (job.options.eps > 0.0) {
    // Sides at least double from level to level, so the drift is under twice the last net's.
    const double side = std::ceil(4.1 * static_cast<double>(repetitions) *
                                  diagonal(job.options.metric, dims) / job.options.eps);
    const double size = std::pow(side, static_cast<double>(dims));
    if (side > kMostNetSide || size > static_cast<double>(job.capacity())) {
      fail(
          R"(eps {} needs nets of {:.3g} points, which is too many for a task. Use method "auto", or give net_size)",
          job.options.eps, size);
    }
    return static_cast<std::size_t>(side);
  }
  const auto budget =
      static_cast<double>(job.options.net_size > 0 ? job.options.net_size : kUsualNetSize);
  std::size_t side = 1;
  while (side < kMostNetSide && power(side + 1, dims) <= budget) ++side;
  return side;
}

Grid make_grid(const TreeJob& job) {
  const std::size_t dims = job.survey.columns;
  if (dims > kMostColumns) {
    fail(R"(method "quadtree" takes at most {} columns, but the data has {}. Use "pairs")",
         kMostColumns, dims);
  }
  Grid grid{.dims = dims, .repetitions = (dims + 1) | 1};
  grid.net_side = choose_net_side(job, grid.repetitions);
  const std::vector<double> corners = coordinates({PointsView(job.survey.corners.data(), 2, dims),
                                                   std::nullopt,
                                                   job.options.metric,
                                                   job.executor,
                                                   {.whole = job.survey.geometry.range}});
  Random random(job.run.seed, 0);
  double extent = 0.0;
  for (std::size_t axis = 0; axis < dims; ++axis) {
    grid.origin[axis] = corners[axis];
    grid.shift[axis] = random.bits() >> (64 - kRootBits);
    extent = std::max(extent, corners[dims + axis] - corners[axis]);
  }
  if (extent > 0.0) grid.unit = std::ldexp(extent, -kRootBits);
  return grid;
}

/// The bits of each level's side, from the leaves to the root. Leaves are just small enough that
/// the sample puts at most a part's share of the rows in one.
std::vector<int> choose_levels(const TreeJob& job, const Grid& grid, std::size_t parts) {
  const neighbors::Space space = job.survey.geometry.open(job.survey.sample, job.executor);
  const neighbors::DistinctRows distinct(space.points(), job.executor);
  const std::vector<double> points = coordinates(space);
  const auto is_crowded = [&](int bits) {
    std::map<CellName, std::size_t> counts;
    const std::size_t share = divide_up(job.survey.sample.size(), parts);
    return std::ranges::any_of(distinct.originals(), [&](Id row) {
      return ++counts[grid.cell(&points[row * grid.dims], 0, bits)] > share;
    });
  };
  int leaf = kRootBits - 1;
  while (leaf > kLeastCellBits && is_crowded(leaf)) --leaf;
  // A cell has as many children as a task can take nets.
  int step = 1;
  while (step < kRootBits &&
         power(grid.net_side << (step + 1), grid.dims) <= static_cast<double>(job.capacity()))
    ++step;
  std::vector<int> levels;
  for (int bits = leaf; bits < kRootBits; bits += step) levels.push_back(bits);
  levels.push_back(kRootBits);
  return levels;
}

}  // namespace

Joined connect_by_quadtrees(const TreeJob& job) {
  Cluster& cluster = job.cluster;
  const Geometry& geometry = job.survey.geometry;
  job.executor.stage("passing nets up");
  const Grid grid = make_grid(job);
  const std::size_t parts = job.parts_for(job.survey.rows * grid.repetitions);
  const std::vector<int> levels = choose_levels(job, grid, parts);
  const Cells homes = split_space(job, parts);

  const SendToLeaves send{geometry, grid, levels[0], parts, job.survey.ids_are_distinct};
  Data arrivals = cluster.shuffle(apply_to_each(cluster, send, job.input), parts);
  std::vector<Data> outputs;
  double drift = 0.0;  // In steps of the grid, like the lengths below.
  double eps = 0.0;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const bool is_root = level + 1 == levels.size();
    const double side = std::ldexp(1.0, levels[level]);
    const double sure = side / static_cast<double>(grid.repetitions) - kGridError;
    const double radius = diagonal(geometry.metric, grid.dims) *
                          (side / static_cast<double>(grid.net_side) + kGridError);
    const double limit =
        is_root ? kInfinity : (std::max(sure + 2.0 * drift, radius) + kGridError) * grid.unit;
    const SolveLevel solve{geometry,
                           grid,
                           homes,
                           levels[level],
                           is_root ? kRootBits : levels[level + 1],
                           geometry.metric == Metric::euclidean ? limit * limit : limit};
    arrivals = outputs.emplace_back(cluster.shuffle(apply(cluster, solve, {arrivals}), parts));
    drift += radius;
    if (!is_root) eps = std::max(eps, 2.0 * (drift + kGridError) / sure);
  }
  return join_forests(cluster, apply(cluster, SpanAtHome{eps}, outputs), parts, job.run);
}

}  // namespace lowdist::distributed
