// Earth mover's distance between two large inputs, through samples of their rows.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/arguments.h"
#include "core/fail.h"
#include "core/ratio.h"
#include "distributed/survey.h"
#include "lowdist/distributed_transport.h"
#include "lowdist/transport.h"

namespace lowdist::distributed {
namespace {

constexpr std::size_t kFirstLandmarks = 1000;
/// Up to here, a cell knows where its mass lies around its landmark.
constexpr std::size_t kMostOffsets = 8;
/// Far more than the rounding of any sum here, as a share of its terms.
constexpr double kRounding = 1e-9;

double mass_of(const Block& block, std::size_t row) {
  return block.tags.empty() ? 1.0 : block.tags[row];
}

/// A sum, and the sum of its terms' sizes.
struct Sum {
  double value = 0.0;
  double size = 0.0;

  void add(double term) {
    value += term;
    size += std::abs(term);
  }
};

template <class Step>
Sum sum_over(const Job& job, const Step& step) {
  Sum total;
  const Collected sums(job.cluster, apply_to_each(job.cluster, step, job.input));
  for (const Sum& sum : sums->all<Sum>()) total = {total.value + sum.value, total.size + sum.size};
  return total;
}

struct SumMasses {
  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    Sum sum;
    for (std::size_t row = 0; row < block.tags.size(); ++row) {
      const double mass = block.tags[row];
      if (!(mass >= 0.0 && std::isfinite(mass))) {
        fail("id {}: the mass is {}, but it must be a finite number, 0 or more", block.ids[row],
             std::isnan(mass) ? "null or NaN" : fmt::format("{}", mass));
      }
      sum.add(mass);
    }
    task.emit(sum);
  }
};

/// Tags a row with the size of the smallest sample that holds it. Half of a sample is drawn by
/// mass.
struct DrawRows {
  double rows;
  double total_mass;
  double most;
  std::uint64_t seed;

  void operator()(Task& task) const {
    auto block = task.inbox.one<Block>();
    std::vector<double> sizes;
    std::vector<Id> drawn;
    for (Id row = 0; row < block.size(); ++row) {
      const double draw = static_cast<double>(hash_of(seed, block.ids[row]) >> 11) * 0x1p-53;
      sizes.push_back(2.0 * draw / (mass_of(block, row) / total_mass + 1.0 / rows));
      if (sizes.back() <= 1.1 * most + 100.0 || rows <= most) drawn.push_back(row);
    }
    block.tags = std::move(sizes);
    if (!drawn.empty()) task.emit(block.select(drawn));
  }
};

/// Sums over the rows that are nearest to a landmark, each times its mass.
struct Cell {
  std::size_t landmark = 0;
  double mass = 0.0;
  double distance = 0.0;
  double square = 0.0;
  std::array<double, kMostOffsets> offset = {};

  void add(const Cell& other) {
    landmark = other.landmark;
    mass += other.mass;
    distance += other.distance;
    square += other.square;
    std::ranges::transform(offset, other.offset, offset.begin(), std::plus());
  }
};

struct TallyCells {
  Block landmarks;
  Metric metric{};
  std::size_t parts = 0;

  auto fields() { return std::tie(landmarks, metric, parts); }

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    if (block.empty()) return;
    const PointsView points = block.view();
    const PointsView sites = landmarks.view();
    const Neighbors nearest = knn(sites, points, 1, {metric, task.run});
    std::vector<Cell> cells(landmarks.size());
    for (std::size_t row = 0; row < block.size(); ++row) {
      const double mass = mass_of(block, row);
      const double distance = nearest.distances[row];
      Cell cell{static_cast<std::size_t>(nearest.rows[row]), mass, mass * distance,
                mass * distance * distance};
      for (std::size_t column = 0; column < std::min(block.columns, kMostOffsets); ++column) {
        cell.offset[column] = mass * (points(row, column) - sites(cell.landmark, column));
      }
      cells[cell.landmark].add(cell);
    }
    std::vector<std::vector<Cell>> lists(parts);
    for (const Cell& cell : cells) {
      if (cell.mass > 0.0) lists[cell.landmark % parts].push_back(cell);
    }
    task.send_each(lists);
  }
};

struct AddCells {
  std::size_t landmarks;

  void operator()(Task& task) const {
    std::vector<Cell> cells(landmarks);
    for (const Cell& cell : task.inbox.joined<Cell>()) cells[cell.landmark].add(cell);
    std::erase_if(cells, [](const Cell& cell) { return cell.mass == 0.0; });
    task.emit(cells);
  }
};

/// Sums the extension of the landmarks' potentials, which changes no faster than distance does.
struct SumPotentials {
  Block landmarks;
  std::vector<double> potentials;
  Metric metric{};

  auto fields() { return std::tie(landmarks, potentials, metric); }

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    if (block.empty()) return;
    Sum sum;
    for (std::size_t row = 0; const double value : extend_potentials(
                                  landmarks.view(), potentials, block.view(), {metric}, task.run)) {
      sum.add(mass_of(block, row++) * value);
    }
    task.emit(sum);
  }
};

/// One input, and its cells around the first landmarks of its sample.
class Side {
 public:
  Side(Cluster& cluster, Data input, const EmdOptions& options, Executor& executor)
      : job(cluster, input, options.metric, 0, options.run, executor) {
    const auto rows = static_cast<double>(job.survey.rows);
    const double total = options.has_masses ? sum_over(job, SumMasses{}).value : rows;
    if (!(total > 0.0 && std::isfinite(total))) {
      fail("the total mass is {}, but it must be positive and finite", total);
    }
    const DrawRows draw{rows, total, static_cast<double>(options.max_landmarks), options.run.seed};
    sample_ = merge_by_id(Collected(cluster, apply_to_each(cluster, draw, input))->all<Block>());
    // Only repeated ids can leave it empty.
    if (sample_.empty()) sample_ = job.survey.sample;
    order_.resize(sample_.size());
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](Id row) { return sample_.tags[row]; });
    scale = options.normalize || !options.has_masses ? 1.0 / total : 1.0;
  }

  void tally(std::size_t count) {
    landmarks = sample_.select(std::span(order_).first(std::min(count, order_.size())));
    const std::size_t parts = job.parts_for(job.survey.rows / 16);
    const TallyCells step{landmarks, job.survey.geometry.metric, parts};
    const Data sent = job.cluster.shuffle(apply_to_each(job.cluster, step, job.input), parts);
    const Collected sums(job.cluster, apply(job.cluster, AddCells{landmarks.size()}, {sent}));
    cells.assign(landmarks.size(), {});
    for (const Cell& cell : sums->joined<Cell>()) cells[cell.landmark] = cell;
  }

  [[nodiscard]] std::vector<double> masses() const {
    std::vector<double> masses;
    masses.reserve(cells.size());
    for (const Cell& cell : cells) masses.push_back(scale * cell.mass);
    return masses;
  }

  Job job;
  double scale = 1.0;  ///< From the rows' masses to those of the problem.
  Block landmarks;
  std::vector<Cell> cells;

 private:
  Block sample_;
  std::vector<Id> order_;
};

Side named_side(std::string_view name, Cluster& cluster, Data input, const EmdOptions& options,
                Executor& executor) {
  try {
    return {cluster, input, options, executor};
  } catch (const Error& error) {
    fail("{} (in {})", error.what(), name);
  }
}

/// Let each move pair its two cells' rows at random. Their mean Euclidean distance is at most the
/// root of their mean squared distance, which the cells' sums give.
double root_mean_square_cost(const Transport& plan, const std::array<Side, 2>& sides) {
  double cost = 0.0;
  for (std::size_t move = 0; move < plan.amounts.size(); ++move) {
    const Cell& from = sides[0].cells[static_cast<std::size_t>(plan.sources[move])];
    const Cell& to = sides[1].cells[static_cast<std::size_t>(plan.targets[move])];
    double square = (from.square / from.mass + to.square / to.mass) * (1.0 + kRounding);
    for (std::size_t column = 0; column < sides[0].landmarks.columns; ++column) {
      const double start = from.offset[column] / from.mass;
      const double end = to.offset[column] / to.mass;
      const double gap = sides[0].landmarks.view()(from.landmark, column) -
                         sides[1].landmarks.view()(to.landmark, column) + (start - end);
      square += gap * gap - start * start - end * end;
    }
    cost += plan.amounts[move] * std::sqrt(square);
  }
  return cost;
}

EmdInterval bound_by_cells(const std::array<Side, 2>& sides, const EmdOptions& options) {
  const std::array masses = {sides[0].masses(), sides[1].masses()};
  const Transport plan =
      lowdist::emd(sides[0].landmarks.view(), sides[1].landmarks.view(), {masses[0], masses[1]},
                   {.ground = {options.metric}, .eps = options.eps / 4.0, .run = options.run});
  const auto total = [](const auto& values) { return std::reduce(values.begin(), values.end()); };
  // The second side's masses may have been scaled a little, to meet the first's.
  const std::array scales = {sides[0].scale,
                             sides[1].scale * (total(plan.masses[1]) / total(masses[1]))};
  double moved = 0.0;
  for (const std::size_t side : {0, 1}) {
    for (const Cell& cell : sides[side].cells) moved += scales[side] * cell.distance;
  }
  EmdInterval result{plan.lower_bound, plan.cost + moved};
  if (moved > 0.0) {
    // Beyond these sizes, squares lose their digits.
    const auto is_moderate = [](double value) { return value > 1e-50 && value < 1e50; };
    if (options.metric == Metric::euclidean && sides[0].landmarks.columns <= kMostOffsets &&
        is_moderate(result.cost) && is_moderate(total(masses[0]) / scales[0]) &&
        is_moderate(total(masses[1]) / scales[1])) {
      result.cost = std::min(result.cost, root_mean_square_cost(plan, sides));
    }
    result.cost *= 1.0 + kRounding;
    const SumPotentials step{sides[1].landmarks, plan.potentials[1], options.metric};
    const Sum first = sum_over(sides[0].job, step);
    const Sum second = sum_over(sides[1].job, step);
    const double terms = scales[0] * first.size + scales[1] * second.size + result.cost;
    result.lower_bound =
        std::max({0.0, plan.lower_bound - moved - kRounding * terms,
                  scales[0] * first.value - scales[1] * second.value - kRounding * terms});
  }
  result.ratio = ratio_of(result.cost, result.lower_bound);
  result.exact = result.ratio <= 1.0 + kExactTransportGap;
  result.landmarks = {masses[0].size(), masses[1].size()};
  return result;
}

}  // namespace

EmdInterval emd(Cluster& cluster, Data first, Data second, const EmdOptions& options) {
  if (options.metric == Metric::cosine) {
    fail("the bounds need the triangle inequality, which cosine distance lacks");
  }
  check_eps(options.eps);
  const std::size_t most = options.max_landmarks;
  if (most < 1 || most > kMaxRows) {
    fail("max_landmarks must be from 1 to {}, but it is {}", kMaxRows, most);
  }
  Executor executor(options.run);
  std::array sides = {named_side("A", cluster, first, options, executor),
                      named_side("B", cluster, second, options, executor)};
  if (sides[0].job.survey.columns != sides[1].job.survey.columns) {
    fail("A has {} columns and B has {}, but they must match", sides[0].job.survey.columns,
         sides[1].job.survey.columns);
  }
  const std::size_t rows = std::max(sides[0].job.survey.rows, sides[1].job.survey.rows);
  for (std::size_t count = rows <= most ? most : kFirstLandmarks;; count *= 4) {
    for (Side& side : sides) side.tally(std::min(count, most));
    const EmdInterval result = bound_by_cells(sides, options);
    if (result.ratio <= 1.0 + options.eps || count >= most) return result;
  }
}

}  // namespace lowdist::distributed
