#include <algorithm>
#include <bit>
#include <cmath>
#include <mutex>
#include <numeric>

#include "core/fail.h"
#include "core/shuffle.h"
#include "graph/checks.h"
#include "graph/frontier.h"
#include "kernels/dispatch.h"
#include "kernels/distance.h"

namespace lowdist::graph {
namespace {

constexpr std::size_t kMostForAllPairs = 20'000;
constexpr std::int64_t kDefaultSources = 200;

/// Maps vertices to their distances from sets, and measures the result.
class SetEmbedder {
 public:
  SetEmbedder(GraphView graph, Metric metric, const EmbeddingOptions& options)
      : options_(options), executor_(options.run), graph_(graph, "G", executor_) {
    for (const auto& [name, value] :
         {std::pair("dim", options.dim), {"sources", options.sources}}) {
      if (value && *value < 1) fail("{} must be at least 1, but it is {}", name, *value);
    }
    kernels::choose_kernels();
    result_.metric = metric;
    result_.components = graph_.components(executor_);
    const std::size_t count = graph_.vertices();
    std::vector<Id> sizes(count);
    for (const std::int64_t component : result_.components) places_.push_back(sizes[component]++);

    Random random(options.run.seed, ~std::uint64_t{0});
    sources_ = random_order(count, random);
    const auto wanted =
        options.sources.value_or(count > kMostForAllPairs ? kDefaultSources : count);
    sources_.resize(std::min<std::size_t>(count, wanted));
    result_.all_pairs = sources_.size() == count;
  }

  [[nodiscard]] std::size_t largest_component() const { return std::ranges::max(places_) + 1; }
  [[nodiscard]] bool measures_all_pairs() const { return result_.all_pairs; }
  Embedding take() { return std::move(result_); }

  /// The sets take turns at holding each vertex with chance `rate`, its square, and so on.
  void sample_sets(std::size_t dim, double rate, std::size_t levels, double scale) {
    fill(dim, scale, [&](std::size_t column, Frontier& frontier) {
      const double chance = std::pow(rate, static_cast<double>(1 + column % levels));
      Random random(options_.run.seed, column);
      for (Id vertex = 0; vertex < places_.size(); ++vertex) {
        if (random.uniform() < chance) frontier.offer(vertex, 0.0);
      }
    });
  }

  /// A set for each vertex of a component, which keeps every Chebyshev distance.
  void use_single_vertices() {
    fill(largest_component(), 1.0, [&](std::size_t column, Frontier& frontier) {
      for (Id vertex = 0; vertex < places_.size(); ++vertex) {
        if (places_[vertex] == column) frontier.offer(vertex, 0.0);
      }
    });
    result_.min_ratio = result_.max_ratio = 1.0;
    result_.all_pairs = true;
  }

  /// Returns false, and stops early, if a pair's ratio is below `needed`.
  bool measure(double needed = 0.0) {
    double least = kInfinity, largest = 0.0;
    std::mutex mutex;
    executor_.stage("measuring the distortion");
    executor_.for_tracked_blocks(sources_.size(), 1, 1.0, [&](std::size_t index, std::size_t) {
      if (load_shared(least) < needed) return;
      const auto compare = [&](Frontier& frontier) {
        const auto [low, high] = ratios_from(sources_[index], frontier);
        const std::scoped_lock lock(mutex);
        store_shared(least, std::min(least, low));
        largest = std::max(largest, high);
      };
      frontiers_.lend(compare, graph_, executor_);
    });
    result_.min_ratio = least == kInfinity ? 1.0 : least;
    result_.max_ratio = least == kInfinity ? 1.0 : largest;
    return least >= needed;
  }

 private:
  /// A component that a set misses gets 0.
  template <class OfferSet>
  void fill(std::size_t dim, double scale, const OfferSet& offer_set) {
    const std::size_t count = places_.size();
    if (dim > options_.run.memory / sizeof(double) / count) {
      fail(
          "{} points of {} coordinates need more than the {} bytes allowed. Pass a smaller dim, "
          "or raise memory",
          count, dim, options_.run.memory);
    }
    result_.dim = dim;
    result_.vectors = result_vector<double>(count * dim);
    executor_.stage("embedding");
    executor_.for_tracked_blocks(dim, 8, 1.0, [&](std::size_t begin, std::size_t end) {
      const auto fill_columns = [&](Frontier& frontier) {
        for (std::size_t column = begin; column < end; ++column) {
          frontier.clear();
          offer_set(column, frontier);
          frontier.explore(graph_);
          for (Id vertex = 0; vertex < count; ++vertex) {
            const double distance = frontier.distance(vertex);
            if (distance < kInfinity) result_.vectors[vertex * dim + column] = scale * distance;
          }
        }
      };
      frontiers_.lend(fill_columns, graph_, executor_);
    });
  }

  std::pair<double, double> ratios_from(Id source, Frontier& frontier) const {
    frontier.clear();
    frontier.offer(source, 0.0);
    frontier.explore(graph_);
    std::vector<Id> targets;
    for (Id target = result_.all_pairs ? source : 0; target < places_.size(); ++target) {
      const double distance = frontier.distance(target);
      if (0.0 < distance && distance < kInfinity) targets.push_back(target);
    }
    const Norm norm = result_.metric == Metric::euclidean   ? Norm::l2
                      : result_.metric == Metric::manhattan ? Norm::l1
                                                            : Norm::linf;
    const Rows rows(PointsView(result_.vectors.data(), places_.size(), result_.dim));
    std::vector<double> keys(targets.size());
    kernels::row_keys(norm, rows, source, rows, targets, keys.data());
    double least = kInfinity, largest = 0.0;
    for (std::size_t index = 0; index < keys.size(); ++index) {
      const double apart = norm == Norm::l2 ? std::sqrt(keys[index]) : keys[index];
      const double ratio = apart / frontier.distance(targets[index]);
      least = std::min(least, ratio);
      largest = std::max(largest, ratio);
    }
    return {least, largest};
  }

  const EmbeddingOptions& options_;
  Executor executor_;
  Adjacency graph_;
  std::vector<Id> places_;  ///< Each vertex's number within its component.
  std::vector<Id> sources_;
  Workspaces<Frontier> frontiers_;
  Embedding result_;
};

}  // namespace

double Embedding::distortion() const { return min_ratio > 0.0 ? max_ratio / min_ratio : kInfinity; }

Embedding matousek(GraphView graph, double stretch, const EmbeddingOptions& options) {
  check_stretch(stretch);
  SetEmbedder embedder(graph, Metric::chebyshev, options);
  const std::size_t count = embedder.largest_component(), levels = levels_for(stretch, count);
  const auto n = static_cast<double>(count), k = static_cast<double>(levels);
  const double root = std::max(2.0, std::pow(n, 1.0 / k));

  // A set separates a pair with chance 1 / (12 root) or more, so the paper's count misses each with
  // chance n^-2 and this one with n^-3. Far fewer serve in practice, if measurement can prove it.
  const auto ample =
      levels * static_cast<std::size_t>(1.0 + 36.0 * root * std::log(graph.vertices));
  const bool searching = !options.dim && embedder.measures_all_pairs();
  for (std::size_t dim = options.dim.value_or(searching ? 16 : ample); dim < count; dim *= 2) {
    embedder.sample_sets(dim, 1.0 / root, levels, 1.0);
    if (embedder.measure(options.dim ? 0.0 : 1.0 / stretch)) return embedder.take();
  }
  embedder.use_single_vertices();
  return embedder.take();
}

Embedding bourgain(GraphView graph, Metric metric, const EmbeddingOptions& options) {
  if (metric != Metric::euclidean && metric != Metric::manhattan) {
    fail("metric must be euclidean or manhattan, but it is {}", metric_name(metric));
  }
  SetEmbedder embedder(graph, metric, options);
  const std::size_t levels = std::bit_width(embedder.largest_component());
  const std::size_t dim = options.dim.value_or(2 * levels * levels);
  const double share = 1.0 / static_cast<double>(dim);
  embedder.sample_sets(dim, 0.5, levels, metric == Metric::euclidean ? std::sqrt(share) : share);
  embedder.measure();
  return embedder.take();
}

}  // namespace lowdist::graph
