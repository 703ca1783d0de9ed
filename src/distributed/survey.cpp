#include "distributed/survey.h"

#include <algorithm>

#include "core/fail.h"
#include "core/random.h"
#include "kernels/sort.h"

namespace lowdist::distributed {
namespace {

constexpr std::size_t kSamplesPerBlock = 1024;
constexpr std::size_t kLeastRowsPerSample = 16;
constexpr std::size_t kMostShares = 100000;

struct BlockSurvey {
  Survey survey;
  std::int64_t first_id = 0;
  std::int64_t last_id = 0;

  auto fields() { return std::tie(survey, first_id, last_id); }
};

struct IdToCheck {
  std::int64_t id;
};

void widen(std::vector<double>& corners, PointsView points) {
  const std::size_t columns = points.columns();
  if (corners.empty()) corners.assign(columns, kInfinity);
  corners.resize(2 * columns, -kInfinity);
  for (std::size_t column = 0; column < columns; ++column) {
    for (std::size_t row = 0; row < points.rows(); ++row) {
      corners[column] = std::min(corners[column], points(row, column));
      corners[columns + column] = std::max(corners[columns + column], points(row, column));
    }
  }
}

struct SurveyBlock {
  Metric metric;
  std::uint64_t seed;

  void operator()(Task& task) const {
    const auto block = task.inbox.one<Block>();
    if (block.empty()) return;
    const bool is_spatial = block.columns <= kMostSpatialColumns;
    const std::size_t samples =
        is_spatial ? std::min(divide_up(block.size(), kLeastRowsPerSample), kSamplesPerBlock) : 1;
    Survey survey{block.size(),
                  block.columns,
                  {metric},
                  {},
                  {},
                  std::ranges::adjacent_find(block.ids, std::greater_equal()) == block.ids.end()};
    survey.geometry.range = survey.geometry.open(block, task.executor).range();
    Random random(seed, static_cast<std::uint64_t>(block.ids.front()));
    for (std::size_t index = 0; index < samples; ++index) {
      survey.sample.add(block, random.stratified(index, samples, block.size()));
    }
    survey.sample.tags.assign(samples,
                              static_cast<double>(block.size()) / static_cast<double>(samples));
    if (is_spatial) widen(survey.corners, block.view());
    task.emit(BlockSurvey{std::move(survey), block.ids.front(), block.ids.back()});
  }
};

struct SendIds {
  std::size_t parts;
  void operator()(Task& task) const { send_ids(task, task.inbox.one<Block>(), parts); }
};

struct CheckIds {
  void operator()(Task& task) const { check_ids(task); }
};

Survey survey_input(Cluster& cluster, Data input, Metric metric, std::uint64_t seed) {
  auto blocks = Collected(cluster, apply_to_each(cluster, SurveyBlock{metric, seed}, input))
                    ->all<BlockSurvey>();
  if (blocks.empty()) fail("the data has no rows");
  std::ranges::stable_sort(blocks, {}, &BlockSurvey::first_id);
  Survey all = std::move(blocks[0].survey);
  for (std::size_t index = 1; index < blocks.size(); ++index) {
    const auto& [more, first_id, last_id] = blocks[index];
    if (more.columns != all.columns) {
      throw Error(ragged(blocks[0].first_id, all.columns, first_id, more.columns));
    }
    if (more.sample.is_float != all.sample.is_float) fail("the rows mix float32 and float64");
    all.rows += more.rows;
    all.ids_are_distinct &= more.ids_are_distinct && blocks[index - 1].last_id < first_id;
    all.geometry.range.largest = std::max(all.geometry.range.largest, more.geometry.range.largest);
    all.geometry.range.least = std::min(all.geometry.range.least, more.geometry.range.least);
    if (more.corners.empty()) continue;
    all.sample.add(more.sample);
    widen(all.corners, PointsView(more.corners.data(), 2, all.columns));
  }
  return all;
}

}  // namespace

Shape check_input(Cluster& cluster, Data input, const RunOptions& run) {
  const Survey survey = survey_input(cluster, input, Metric::euclidean, run.seed);
  return {survey.rows, survey.columns, survey.sample.is_float};
}

Job::Job(Cluster& engine, Data rows, Metric metric, std::size_t wanted_shares,
         const RunOptions& options, Executor& driver)
    : cluster(engine), input(rows), shares(wanted_shares), run(options), executor(driver) {
  if (shares > kMostShares)
    fail("partitions must be at most {}, but it is {}", kMostShares, shares);
  survey = survey_input(cluster, input, metric, run.seed);
}

std::size_t Job::capacity() const {
  // A task holds its rows as messages, as a block and in an index, beside lists and edges.
  const std::size_t bytes_per_row = 900 + 4 * survey.sample.values.size() / survey.sample.size();
  return std::max<std::size_t>(run.memory / bytes_per_row, 1024);
}

std::size_t Job::parts_for(std::size_t rows) const {
  if (shares > 0) return shares;
  // Eight cells keep any task far from all the rows. More than that must each be worth a task.
  const std::size_t slots = cluster.slots();
  const std::size_t parts = std::max({std::clamp<std::size_t>(rows / 8192, 2, 8),
                                      std::min(slots, rows / 65536), divide_up(rows, capacity())});
  return parts > slots ? round_up(parts, slots) : parts;
}

void check_ids(const Job& job) {
  if (job.survey.ids_are_distinct) return;
  const std::size_t parts = job.parts_for(job.survey.rows / 16);
  const Data ids =
      job.cluster.shuffle(apply_to_each(job.cluster, SendIds{parts}, job.input), parts);
  const Collected errors(job.cluster, apply(job.cluster, CheckIds{}, {ids}));
}

void send_ids(Task& task, const Block& block, std::size_t parts) {
  std::vector<std::vector<IdToCheck>> lists(parts);
  for (const std::int64_t id : block.ids) lists[hash_of(0, id) % parts].push_back({id});
  task.send_each(lists);
}

void check_ids(const Task& task) {
  std::vector<std::int64_t> ids;
  for (const IdToCheck sent : task.inbox.joined<IdToCheck>()) ids.push_back(sent.id);
  kernels::sort(std::span(reinterpret_cast<std::uint64_t*>(ids.data()), ids.size()));
  check_ids(ids);
}

void check_ids(std::span<const std::int64_t> ids) {
  const auto twin = std::ranges::adjacent_find(ids);
  if (twin != ids.end()) fail("id {} is repeated, but each row needs an id of its own", *twin);
}

}  // namespace lowdist::distributed
