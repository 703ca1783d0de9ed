#include <algorithm>

#include "core/fail.h"
#include "graph/adjacency.h"
#include "graph/checks.h"
#include "graph/connectivity_state.h"

namespace lowdist::graph {
namespace {

using SketchState = Connectivity::State;

/// An update is copied once, and sorted under both of its ends.
constexpr std::size_t kBytesPerUpdate = 48;

template <class T>
T value_for(std::span<const T> values, std::size_t index) {
  return values.empty() ? T{1} : values[values.size() == 1 ? 0 : index];
}

void check_updates(const EdgeUpdates& updates, std::size_t vertices) {
  const auto& [edges, counts, weights] = updates;
  for (const auto& [name, size] :
       {std::pair("counts", counts.size()), {"weights", weights.size()}}) {
    if (size > 1 && size != edges.size()) {
      fail("there are {} edges but {} {}", edges.size(), size, name);
    }
  }
  check_ends(edges, vertices, "edge");
  check_weights(edges, weights, "edge");
  for (std::size_t index = 0; index < counts.size(); ++index) {
    if (counts[index] < -kMaxEdgeCount || counts[index] > kMaxEdgeCount) {
      fail("edge {0}: a count must be from -{1} to {1}, but it is {2}", index, kMaxEdgeCount,
           counts[index]);
    }
  }
}

/// A loop gets a count of 0.
CountedEdge update_at(const EdgeUpdates& updates, std::size_t index) {
  const auto [from, to] = updates.edges[index];
  const std::int64_t count = from == to ? 0 : value_for(updates.counts, index);
  return counted_edge(static_cast<Id>(from), static_cast<Id>(to), count);
}

/// Makes updates one by one while the live forest is worth repairing, and returns how many.
std::size_t update_live(SketchState& state, const EdgeUpdates& updates, UpdateRun& updating) {
  std::unique_ptr<LiveForest> live = std::move(state.live);  // An exception leaves none.
  std::size_t next = 0;
  for (; next < updates.edges.size(); ++next) {
    if (!live || !live->worth_keeping(updates.edges.size() - next)) return next;
    poll_at(next, updating.executor);
    const CountedEdge edge = update_at(updates, next);
    EdgeLayer& layer = state.layer(state.classes.of(value_for(updates.weights, next)));
    const CutTables* tables = layer.tables();
    layer.add({&edge, 1}, updating);
    if (layer.tables() != tables || !live->follow(edge, layer)) live.reset();
  }
  state.live = std::move(live);
  return next;
}

void update_batch(SketchState& state, const EdgeUpdates& updates, std::size_t first,
                  std::span<CountedEdge> batch, UpdateRun& updating) {
  updating.executor.for_each(batch.size(), kLightBlock, [&](std::size_t index) {
    batch[index] = update_at(updates, first + index);
  });
  if (updates.weights.size() <= 1) {
    state.layer(state.classes.of(value_for(updates.weights, 0))).add(batch, updating);
    return;
  }
  std::map<std::uint64_t, std::vector<CountedEdge>> groups;
  for (std::size_t index = 0; index < batch.size(); ++index) {
    poll_at(index, updating.executor);
    groups[state.classes.of(updates.weights[first + index])].push_back(batch[index]);
  }
  for (const auto& [label, edges] : groups) state.layer(label).add(edges, updating);
}

/// Kruskal's algorithm on the classes. The edges come by ascending weight.
Graph span_layers(const SketchState& state, UnionFind& sets, Executor& executor) {
  Graph forest{static_cast<std::int64_t>(state.shape.vertices), {}, {}};
  for (double done = 0; const auto& [label, layer] : state.layers) {
    executor.stage("joining components", done++ / static_cast<double>(state.layers.size()));
    layer.grow_forest(sets, forest.edges, executor);
    forest.weights.resize(forest.edges.size(), state.classes.heaviest(label));
  }
  return forest;
}

Graph span_layers(SketchState& state, Executor& executor) {
  const std::scoped_lock lock(state.mutex);
  UnionFind sets(state.shape.vertices);
  return span_layers(state, sets, executor);
}

/// The sum of two values that are not negative, rounded towards `side`.
double add_towards(double a, double b, double side) {
  const double sum = a + b, excess = (sum - std::max(a, b)) - std::min(a, b);
  return (side > sum ? excess < 0.0 : excess > 0.0) ? std::nextafter(sum, side) : sum;
}

template <class T>
void check_same(std::string_view name, T own, T other) {
  if (own != other) {
    fail("sketches combine only if their {} is the same, but it is {} here and {} in the other",
         name, own, other);
  }
}

}  // namespace

Connectivity::Connectivity(std::int64_t vertices, const ConnectivityOptions& options) {
  if (!(State::kLeastEps <= options.eps && options.eps <= 1.0)) {
    fail("eps must be from {} to 1, but it is {}", State::kLeastEps, options.eps);
  }
  if (options.capacity && (*options.capacity < 0 || *options.capacity > State::kMostCapacity)) {
    fail("capacity must be from 0 to {}, but it is {}", State::kMostCapacity, *options.capacity);
  }
  TableShape shape(checked_vertex_count(vertices), options.seed, options.capacity);
  shape.capacity = std::min<std::size_t>(shape.capacity, State::kMostCapacity);
  state_.reset(new State{shape, options.eps});
}

Connectivity::Connectivity(Connectivity&&) noexcept = default;
Connectivity& Connectivity::operator=(Connectivity&&) noexcept = default;
Connectivity::~Connectivity() = default;

void Connectivity::update(const EdgeUpdates& updates, const RunOptions& run) {
  UpdateRun updating(run);
  check_updates(updates, state_->shape.vertices);
  const std::scoped_lock lock(state_->mutex);
  const std::size_t count = updates.edges.size();
  std::size_t next = update_live(*state_, updates, updating);
  const std::size_t longest = std::clamp(run.memory / kBytesPerUpdate, kLightBlock, kLongestBatch);
  Buffer<CountedEdge> batch(std::min(longest, count - next));
  for (; next < count; next += batch.size()) {
    updating.executor.stage("updating", static_cast<double>(next) / static_cast<double>(count));
    const auto room = batch.slice(0, std::min(batch.size(), count - next));
    update_batch(*state_, updates, next, room, updating);
  }
}

void Connectivity::add(const Connectivity& other, std::int64_t sign) {
  check_same("n", vertices(), other.vertices());
  check_same("seed", state_->shape.seed, other.state_->shape.seed);
  check_same("eps", state_->eps, other.state_->eps);
  check_same("capacity", state_->shape.capacity, other.state_->shape.capacity);
  const std::scoped_lock lock(state_->mutex, other.state_->mutex);
  state_->live.reset();
  const RunOptions run;
  UpdateRun updating(run);
  for (const auto& [label, layer] : other.state_->layers) {
    state_->layer(label).add(layer, sign, updating);
  }
}

void Connectivity::merge(const Connectivity& other) { add(other, 1); }
void Connectivity::subtract(const Connectivity& other) { add(other, -1); }

std::vector<std::int64_t> Connectivity::components(const RunOptions& run) const {
  Executor executor(run);
  const std::scoped_lock lock(state_->mutex);
  UnionFind sets(state_->shape.vertices);
  span_layers(*state_, sets, executor);
  return number_sets(sets, state_->shape.vertices);
}

Graph Connectivity::forest(const RunOptions& run) const {
  Executor executor(run);
  return span_layers(*state_, executor);
}

std::vector<std::uint8_t> Connectivity::connected(std::span<const Edge> pairs,
                                                  const RunOptions& run) const {
  const std::size_t count = state_->shape.vertices;
  check_ends(pairs, count, "pair");
  const std::scoped_lock lock(state_->mutex);
  if (!state_->live) {
    Executor executor(run);
    UnionFind sets(count);
    const Graph forest = span_layers(*state_, sets, executor);
    state_->live = std::make_unique<LiveForest>(state_->layers, forest.edges,
                                                number_sets(sets, count), executor);
  }
  std::vector<std::uint8_t> answers(pairs.size());
  std::ranges::transform(pairs, answers.begin(),
                         [&](Edge pair) { return state_->live->connected(pair); });
  return answers;
}

bool Connectivity::is_bipartite(const RunOptions& run) const {
  Executor executor(run);
  const std::scoped_lock lock(state_->mutex);
  // Each tree has one colouring. Item 2v stands for the side of v, and 2v + 1 for the other.
  std::vector<bool> sides(state_->shape.vertices);
  UnionFind same(2 * sides.size());
  for (const auto [from, to] : span_layers(*state_, executor).edges) {
    for (const Id side : {0, 1})
      same.join(same.find(2 * from + side), same.find(2 * to + 1 - side));
  }
  for (Id vertex = 0; vertex < sides.size(); ++vertex) {
    sides[vertex] = same.find(2 * vertex) < same.find(2 * vertex + 1);
  }
  return std::ranges::all_of(state_->layers,
                             [&](const auto& entry) { return entry.second.only_crosses(sides); });
}

WeightInterval Connectivity::tree_weight(const RunOptions& run) const {
  WeightInterval total;
  for (const double weight : forest(run).weights) {
    total.lower = add_towards(total.lower, state_->classes.floor_of(weight), 0.0);
    total.upper = add_towards(total.upper, weight, kInfinity);
  }
  return total;
}

std::int64_t Connectivity::vertices() const {
  return static_cast<std::int64_t>(state_->shape.vertices);
}

ConnectivityOptions Connectivity::options() const {
  return {state_->shape.seed, state_->eps, static_cast<std::int64_t>(state_->shape.capacity)};
}

bool Connectivity::exact() const {
  const std::scoped_lock lock(state_->mutex);
  return std::ranges::none_of(state_->layers,
                              [](const auto& entry) { return entry.second.tables() != nullptr; });
}

std::size_t Connectivity::bytes() const {
  const std::scoped_lock lock(state_->mutex);
  std::size_t total = 0;
  for (const auto& [label, layer] : state_->layers) total += layer.bytes();
  return total;
}

}  // namespace lowdist::graph
