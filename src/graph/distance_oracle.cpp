#include "lowdist/distance_oracle.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/file_format.h"
#include "graph/checks.h"
#include "graph/labels.h"
#include "graph/range_maxima.h"

namespace lowdist::graph {

struct DistanceOracle::Contents {
  OracleMethod method = OracleMethod::exact;
  double stretch = 1.0;
  double rounding = 0.0;
  std::string names = {};
  Labels labels = {};
  RangeMaxima ancestors = {};  ///< For trees alone.

  [[nodiscard]] std::size_t vertices() const { return labels.offsets.size() - 1; }

  /// Calls `meet` with the two lengths to each hub that both vertices have. The steps have no
  /// branches, since which list advances is unpredictable.
  template <class Meet>
  void for_shared_hubs(Edge pair, const Meet& meet) const {
    const Id* hubs = labels.items.data();
    const double* lengths = labels.lengths.data();
    std::size_t a = labels.offsets[pair.from], b = labels.offsets[pair.to];
    const std::size_t a_end = labels.offsets[pair.from + 1], b_end = labels.offsets[pair.to + 1];
    while (a < a_end && b < b_end) {
      const Id own = hubs[a], other = hubs[b];
      if (own == other) meet(lengths[a], lengths[b]);
      a += own <= other;
      b += other <= own;
    }
  }

  /// The last tree that has both vertices is one in which one of them is padded.
  [[nodiscard]] double tree_distance(Edge pair) const {
    const auto& offsets = labels.offsets;
    const std::size_t a = offsets[pair.from], b = offsets[pair.to];
    const std::size_t tree = std::min(offsets[pair.from + 1] - a, offsets[pair.to + 1] - b) - 1;
    const auto [begin, end] = std::minmax(labels.items[a + tree], labels.items[b + tree]);
    return ancestors.largest(begin, end);
  }

  [[nodiscard]] double upper(Edge pair) const {
    if (method == OracleMethod::mendel_naor) return tree_distance(pair);
    double best = kInfinity;
    for_shared_hubs(pair, [&](double a, double b) { best = std::min(best, a + b); });
    return best;
  }

  /// Bunches hold true distances, so the triangle inequality also bounds from below.
  [[nodiscard]] double lower(Edge pair, double estimate) const {
    if (estimate == kInfinity) return estimate;
    double bound = estimate * (1.0 - rounding) / stretch;
    if (stretch > 1.0) bound = std::nextafter(bound, 0.0);
    if (method != OracleMethod::thorup_zwick) return bound;
    for_shared_hubs(pair, [&](double a, double b) {
      bound = std::max(bound, std::abs(a - b) - rounding * (a + b));
    });
    return bound;
  }

  /// Calls `answer` with the position of each pair, whose labels are on their way into the cache.
  template <class Answer>
  void for_pairs(std::span<const Edge> pairs, const RunOptions& run, const Answer& answer) const {
    constexpr std::size_t kAhead = 4;
    check_ends(pairs, vertices(), "pair");
    Executor executor(run);
    executor.stage("querying");
    executor.for_tracked_blocks(pairs.size(), 2048, 1.0, [&](std::size_t begin, std::size_t end) {
      for (std::size_t index = begin; index < end; ++index) {
        if (index + kAhead < end && method != OracleMethod::mendel_naor) {
          prefetch_label(pairs[index + kAhead].from);
          prefetch_label(pairs[index + kAhead].to);
        }
        answer(index);
      }
    });
  }

  void prefetch_label(std::size_t vertex) const {
    const std::size_t first = labels.offsets[vertex], count = labels.offsets[vertex + 1] - first;
    prefetch_bytes(labels.items.data() + first, count * sizeof(Id));
    prefetch_bytes(labels.lengths.data() + first, count * sizeof(double));
  }
};

namespace {

using OracleContents = DistanceOracle::Contents;

constexpr FileKind kOracleFile{"distance oracle", 1};
/// Bunches are the last resort, so they may pass `memory`, as far as this.
constexpr double kMostBunchBytes = 0x1p33;

OracleContents build_trees(const Adjacency& graph, double stretch, const RunOptions& run,
                           Executor& executor) {
  if (stretch < 3.0) fail("mendel-naor needs a stretch of at least 3, but it is {}", stretch);
  const auto trees = ramsey_trees(graph, stretch, run.memory / kEntryBytes, run.seed, executor);
  if (!trees) {
    fail("the trees for stretch {} need more than the {} bytes allowed. Raise stretch or memory",
         stretch, run.memory);
  }
  return {.method = OracleMethod::mendel_naor,
          .stretch = stretch,
          .labels = *trees,
          .ancestors = RangeMaxima(trees->lengths)};
}

OracleContents build_bunches(const Adjacency& graph, double stretch, const RunOptions& run,
                             Executor& executor) {
  const std::size_t levels = levels_for(stretch, graph.vertices());
  const auto k = static_cast<double>(levels), n = static_cast<double>(graph.vertices());
  std::vector<double> sizes(graph.vertices());
  for (const std::int64_t component : graph.components(executor)) ++sizes[component];
  double bytes = 0.0;
  for (const double size : sizes)
    bytes += kEntryBytes * size * std::min(size, k * std::pow(n, 1 / k));
  if (bytes > std::max(kMostBunchBytes, static_cast<double>(run.memory))) {
    fail("an oracle with stretch {} would take about {:.0f} GB. Raise stretch or memory", stretch,
         bytes / 1e9);
  }
  return {.method = OracleMethod::thorup_zwick,
          .stretch = 2 * k - 1,
          .labels = bunches(graph, levels, run.seed, executor)};
}

/// Exact labels take the square of their length to build, so they may be little longer than
/// bunches.
std::size_t entries_worth_trying(const Adjacency& graph, double stretch) {
  constexpr double kFewEntries = 0x1p19;
  const auto k = static_cast<double>(levels_for(stretch, graph.vertices()));
  const auto n = static_cast<double>(graph.vertices());
  return static_cast<std::size_t>(std::max(kFewEntries, 2 * n * k * std::pow(n, 1 / k)));
}

OracleContents build_oracle(const Adjacency& graph, const OracleOptions& options,
                            Executor& executor) {
  const RunOptions& run = options.run;
  if (options.method == OracleMethod::mendel_naor) {
    return build_trees(graph, options.stretch.value_or(128.0), run, executor);
  }
  const double stretch = options.stretch.value_or(3.0);
  if (options.method != OracleMethod::thorup_zwick) {
    const bool must_be_exact = options.method == OracleMethod::exact || stretch < 3.0;
    const std::size_t most = std::min(
        run.memory / kEntryBytes, must_be_exact ? SIZE_MAX : entries_worth_trying(graph, stretch));
    const auto labels = exact_labels(graph, most, run.seed, executor);
    if (labels) return {.labels = *labels};
    if (must_be_exact) {
      fail(
          "exact labels need more than the {} bytes allowed. Raise memory, or leave method open "
          "and allow a stretch of 3 or more",
          run.memory);
    }
  }
  return build_bunches(graph, stretch, run, executor);
}

FileWriter write_oracle(const OracleContents& contents) {
  FileWriter file(kOracleFile);
  file.put_integer(static_cast<std::uint64_t>(contents.method));
  file.put_real(contents.stretch);
  file.put_real(contents.rounding);
  file.put_array(contents.names);
  file.put_array(contents.labels.offsets);
  file.put_array(contents.labels.items);
  file.put_array(contents.labels.lengths);
  return file;
}

std::shared_ptr<const OracleContents> read_oracle(FileReader file) {
  OracleContents contents;
  contents.method = static_cast<OracleMethod>(file.integer(1, 3, "method"));
  contents.stretch = file.real();
  contents.rounding = file.real();
  file.require(1.0 <= contents.stretch && contents.stretch < kInfinity, "stretch");
  file.require(0.0 <= contents.rounding && contents.rounding < 1.0, "rounding error");
  const auto names = file.array<char>();
  contents.names.assign(names.begin(), names.end());

  auto& [offsets, items, lengths] = contents.labels;
  offsets = file.array<std::uint64_t>();
  file.require(offsets.size() >= 2 && offsets[0] == 0, "number of vertices");
  file.require(std::ranges::adjacent_find(offsets, std::greater_equal()) == offsets.end(), "label");
  const std::size_t entries = offsets[offsets.size() - 1];
  items = file.array<Id>(entries, "number of entries");
  lengths = file.array<double>(entries, "number of lengths");
  file.finish();
  file.require(std::ranges::all_of(lengths, [](double length) { return length >= 0; }), "length");
  if (contents.method == OracleMethod::mendel_naor) {
    file.require(std::ranges::max(items) < entries, "place in a tree");
    contents.ancestors = RangeMaxima(lengths);
  }
  return std::make_shared<const OracleContents>(std::move(contents));
}

}  // namespace

DistanceOracle::DistanceOracle(GraphView graph, const OracleOptions& options) {
  if (options.stretch) check_stretch(*options.stretch);
  Executor executor(options.run);
  const Adjacency adjacency(graph, "G", executor);
  Contents contents = build_oracle(adjacency, options, executor);
  contents.rounding = adjacency.rounding();
  contents.names = options.names;
  contents_ = std::make_shared<const Contents>(std::move(contents));
}

DistanceOracle::DistanceOracle(std::shared_ptr<const Contents> contents)
    : contents_(std::move(contents)) {}

DistanceOracle DistanceOracle::load(const std::filesystem::path& path, const RunOptions& run) {
  Executor executor(run);
  return DistanceOracle(read_oracle(FileReader(path, kOracleFile, executor)));
}

DistanceOracle DistanceOracle::from_bytes(std::span<const std::byte> bytes) {
  return DistanceOracle(read_oracle(FileReader(bytes, kOracleFile)));
}

void DistanceOracle::save(const std::filesystem::path& path, const RunOptions& run) const {
  Executor executor(run);
  write_oracle(*contents_).save(path, executor);
}

std::vector<std::byte> DistanceOracle::to_bytes() const {
  return write_oracle(*contents_).to_bytes();
}

double DistanceOracle::query(std::int64_t u, std::int64_t v) const {
  const Edge pair{u, v};
  check_ends({&pair, 1}, contents_->vertices(), "pair");
  return contents_->upper(pair);
}

std::vector<double> DistanceOracle::query(std::span<const Edge> pairs,
                                          const RunOptions& run) const {
  std::vector<double> found = result_vector<double>(pairs.size());
  contents_->for_pairs(pairs, run,
                       [&](std::size_t index) { found[index] = contents_->upper(pairs[index]); });
  return found;
}

DistanceBounds DistanceOracle::bounds(std::span<const Edge> pairs, const RunOptions& run) const {
  DistanceBounds found{result_vector<double>(pairs.size()), result_vector<double>(pairs.size())};
  contents_->for_pairs(pairs, run, [&](std::size_t index) {
    const double estimate = contents_->upper(pairs[index]);
    found.lower[index] = contents_->lower(pairs[index], estimate);
    found.upper[index] = estimate * (1.0 + contents_->rounding);
  });
  return found;
}

std::int64_t DistanceOracle::vertices() const {
  return static_cast<std::int64_t>(contents_->vertices());
}
OracleMethod DistanceOracle::method() const { return contents_->method; }
double DistanceOracle::stretch() const { return contents_->stretch; }
std::size_t DistanceOracle::bytes() const { return contents_->labels.items.size() * kEntryBytes; }
const std::string& DistanceOracle::names() const { return contents_->names; }

}  // namespace lowdist::graph
